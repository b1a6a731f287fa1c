"""Train Stable-Baselines3's PPO to place subgoals. It needs `pip install stable-baselines3`."""

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

model = PPO("MlpPolicy", gymnasium.make("fire_sim:fire_sim/Subgoal-v0"), gamma=1.0, seed=0)
test_fires = Monitor(gymnasium.make("fire_sim/Subgoal-v0", stream="test"))
for steps in 0, 20_000:
    model.learn(steps)
    test_fires.reset(seed=0)
    reward, _ = evaluate_policy(model, test_fires, n_eval_episodes=100)
    print(f"mean reward after {steps:,} steps: {reward:.2f}")
