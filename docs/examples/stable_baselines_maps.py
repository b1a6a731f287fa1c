"""Train Stable-Baselines3's `CnnPolicy` on the maps. It needs `pip install stable-baselines3`."""

import gymnasium
from stable_baselines3 import PPO

env = gymnasium.make("fire_sim:fire_sim/Direct-v0", scenario="gale", observation="maps")
model = PPO("CnnPolicy", env, gamma=1.0, n_steps=128, n_epochs=2, seed=0)
model.learn(384)  # enough to see it run; a good policy takes far more
print(f"{model.num_timesteps} steps on maps of shape {model.observation_space.shape}")
