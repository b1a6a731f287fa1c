"""Stable-Baselines3's PPO as a learner in a study. It needs `pip install stable-baselines3`."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from esp_fire import evaluate
from esp_fire.control import FunctionController
from fire_sim import Place, Scenario, View
from fire_sim.envs import DirectEnv

ENV_COUNT, ROLLOUT_STEPS, CURVE_POINT_COUNT = 8, 256, 4
VALIDATION_FIRE_COUNT = 50
"""The same number that `ppo.toml` sets for ESP."""


def learn(scenario: Scenario, seed: int, budget: int) -> Iterator[tuple[int, FunctionController]]:
    """Train on the direct task's features, in whole rollouts, until `budget` episodes have ended.

    The hyperparameters are not tuned. They differ from the library's defaults in having no discount
    (the reward is undiscounted), less initial noise, and fewer, larger batches. Inputs are scaled
    to about 1, as for ESP. Each yield is the episode count and the best policy so far on the
    validation fires.
    """
    torch.set_num_threads(1)
    envs = make_vec_env(lambda: DirectEnv(scenario=scenario), ENV_COUNT)
    model = PPO(
        "MlpPolicy",
        envs,
        gamma=1.0,
        n_steps=ROLLOUT_STEPS,
        batch_size=ROLLOUT_STEPS,
        policy_kwargs={"log_std_init": -1.0},
        seed=ENV_COUNT
        * seed,  # each environment takes the next seed, and no two runs may share one
    )
    scored_policies: list[tuple[float, FunctionController]] = []
    point_count = 0
    while point_count < CURVE_POINT_COUNT:
        model.learn(ENV_COUNT * ROLLOUT_STEPS, reset_num_timesteps=False)
        episode_count = sum(map(len, envs.env_method("get_episode_lengths")))
        if (due_point_count := CURVE_POINT_COUNT * episode_count // budget) > point_count:
            point_count, policy = due_point_count, _snapshot_policy(model)
            result = evaluate(policy, scenario, VALIDATION_FIRE_COUNT, seed, stream="validation")
            scored_policies.append((result.mean_reward, policy))
            yield (
                episode_count + len(scored_policies) * VALIDATION_FIRE_COUNT,
                max(scored_policies, key=itemgetter(0))[1],
            )


def _snapshot_policy(model: PPO) -> FunctionController:
    """Return a deterministic copy of the policy of `model`, unaffected by further training."""
    policy = PPO("MlpPolicy", model.env).policy
    policy.load_state_dict(model.policy.state_dict())

    def select_action(view: View) -> Place:
        inputs = np.array([*view.inputs.values()], np.float32)
        return Place(*policy.predict(inputs, deterministic=True)[0])

    return FunctionController(select_action, "direct")
