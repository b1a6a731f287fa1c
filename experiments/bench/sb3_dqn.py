"""Print the updates per CPU-second of Stable-Baselines3's DQN. Run it where that is installed."""

import itertools
import sys
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN

WARM_UP_STEPS, TIMED_STEPS, EPISODE_STEPS = 300, 3000, 80


class PrecomputedEnv(gymnasium.Env[Any, Any]):
    """An environment that cycles through fixed observations, so that no simulation is timed."""

    def __init__(self, input_count: int) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 1, (input_count,))
        self.action_space = gymnasium.spaces.Discrete(4)
        observations = np.random.default_rng(0).integers(2, size=(EPISODE_STEPS, input_count))
        self._observations = itertools.cycle(enumerate(observations.astype(np.float32)))

    def reset(self, **_: Any) -> Any:
        return next(self._observations)[1], {}

    def step(self, action: Any) -> Any:
        step_index, observation = next(self._observations)
        return observation, -1.0, step_index == EPISODE_STEPS - 1, False, {}


def measure_update_rate(input_count: int, hidden_size: int, batch_size: int) -> float:
    """Return the updates per CPU-second of a DQN with one hidden layer, on one thread."""
    torch.set_num_threads(1)
    model = DQN(
        "MlpPolicy",
        PrecomputedEnv(input_count),
        policy_kwargs={"net_arch": [hidden_size], "activation_fn": torch.nn.Sigmoid},
        batch_size=batch_size,
        learning_starts=batch_size,
        buffer_size=20_000,
        target_update_interval=20,
        train_freq=1,
        device="cpu",
    )
    model.learn(WARM_UP_STEPS)
    start_time = time.process_time()
    model.learn(TIMED_STEPS, reset_num_timesteps=False)
    return TIMED_STEPS / (time.process_time() - start_time)


if __name__ == "__main__":
    print(measure_update_rate(*map(int, sys.argv[1:])))
