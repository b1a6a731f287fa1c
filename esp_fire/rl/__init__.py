"""Q-learning and SARSA, plain or dueling, with experience replay and a target network."""
