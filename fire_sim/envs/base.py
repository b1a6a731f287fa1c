"""The base classes of the Gymnasium environments. A single environment is a vector of length 1."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from fire_sim.core.threads import ThreadPool
from fire_sim.core.validation import InputError, require_known, require_memory
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, kernel
from fire_sim.render.cells import episode_frame
from fire_sim.scenarios.initial_conditions import BYTES_PER_CELL
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario

type Info = dict[str, Any]

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 8}
MAX_ENVS = 65_536
_BYTES_PER_ENV = 100_000


class BaseVectorEnv(VectorEnv[Array, Any, Array], ABC):
    """Steps all episodes in compiled code. The step after an episode's end resets it.

    A subclass sets `results`, `single_observation_space` and `single_action_space`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    option_names: tuple[str, ...]
    """The keys that `reset` accepts in `options`, in addition to `reset_mask`."""
    single_observation_space: spaces.Box
    results: Array
    """A record for each episode's last step: reward, terminated, truncated and the info values.

    Its last field is `loss`, which is valid only if `terminated`.
    """

    def __init__(
        self,
        scenario: Scenario | Mixture,
        num_envs: int,
        render_mode: str | None,
        max_episode_steps: int | None,
        threads: int,
    ) -> None:
        if render_mode is not None:
            require_known("render_mode", str(render_mode), METADATA["render_modes"])
        if not (isinstance(num_envs, int | np.integer) and 1 <= num_envs <= MAX_ENVS):
            raise InputError(f"num_envs must be from 1 to {MAX_ENVS:,}, got {num_envs!r}")
        if not (
            max_episode_steps is None
            or (isinstance(max_episode_steps, int | np.integer) and max_episode_steps >= 1)
        ):
            raise InputError(
                f"max_episode_steps must be a positive integer or None, got {max_episode_steps!r}"
            )
        self.scenario, self.mixture = scenario, Mixture.from_scenario(scenario)
        cell_count = max(math.prod(item.landscape.shape) for item in self.mixture.components)
        bytes_per_env = _BYTES_PER_ENV + BYTES_PER_CELL * cell_count
        require_memory(num_envs * bytes_per_env, f"{num_envs} environments")
        self.num_envs, self.render_mode = num_envs, render_mode
        self.max_episode_steps, self._step_counts = max_episode_steps, np.zeros(num_envs, np.int64)
        self._pool, self._has_reset = ThreadPool(threads), False

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        """The batched space. It is lazy because a single environment never needs its bounds."""
        return batch_space(self.single_observation_space, self.num_envs)

    @cached_property
    def action_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        """The batched space. It is lazy because batching seeds it, and copies would share that."""
        return batch_space(self.single_action_space, self.num_envs)

    @cached_property
    def info_names(self) -> tuple[str, ...]:
        """The names of the fields of `results` after reward, terminated and truncated."""
        return (self.results.dtype.names or ())[3:]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        options = dict(options or {})  # Wrappers read `reset_mask` from the original afterwards.
        for name in options:
            require_known("option", str(name), (*self.option_names, "reset_mask"))
        mask = self._validate_reset_mask(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        super().reset(seed=seed)
        return self.reset_episodes(self.np_random, options, mask), self._create_info(mask)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        self.require_reset("step")
        observations = self.step_episodes(self.np_random, np.asarray(actions))
        results, info = self.results, self._create_info(np.ones(self.num_envs, bool))
        terminated, truncated = results["terminated"].copy(), results["truncated"].copy()
        return observations, results["reward"].copy(), terminated, truncated, info

    def render(self) -> Any:
        return self.render_mode and tuple(map(self.render_episode, range(self.num_envs)))

    def reset_episodes(
        self, rng: np.random.Generator, options: Mapping[str, Any] | None, mask: Array | None = None
    ) -> Array:
        """Reset the episodes in `mask`, by default all, with `rng`, and return all observations."""
        for name in options or ():
            require_known("option", str(name), self.option_names)
        indices = np.arange(self.num_envs) if mask is None else mask.nonzero()[0]
        self._has_reset, self._step_counts[indices] = False, 0
        self.results["terminated"][indices], self.results["truncated"][indices] = True, False
        observations = self._start_episodes(rng, indices, **options or {})
        self._has_reset = True
        return observations

    def step_episodes(self, rng: np.random.Generator, actions: Array) -> Array:
        """Apply `actions`, update `results` and return the observations. Resets draw from `rng`."""
        actions = self._parse_actions(actions)
        if self.max_episode_steps is None:
            return self._advance_episodes(rng, actions)
        self.results["terminated"] |= self.results["truncated"]
        self._step_counts = np.where(self.results["terminated"], 0, self._step_counts + 1)
        observations = self._advance_episodes(rng, actions)
        self.results["truncated"] = self._step_counts >= self.max_episode_steps
        return observations

    def get_single_result(self) -> tuple[float, bool, bool, Info]:
        """Return (reward, terminated, truncated, info) of the last step of the only episode."""
        result: Any = self.results.item()
        reward, terminated, truncated, *info_values = result
        info = dict(zip(self.info_names, info_values, strict=False))
        if not terminated:
            del info["loss"]
        return reward, terminated, truncated, info

    @abstractmethod
    def get_episode(self, index: int) -> Episode:
        """Return episode `index` in its current state."""

    def render_episode(self, index: int) -> Array | None:
        """Return an RGB frame of episode `index`, or None if `render_mode` is None."""
        if self.render_mode is None:
            return None
        self.require_reset("render")
        episode = self.get_episode(index)
        return episode_frame(episode.incident, episode)

    def require_reset(self, method_name: str) -> None:
        """Raise an `InputError` that names `method_name`, unless the last reset succeeded."""
        if not self._has_reset:
            raise InputError(f"call reset before {method_name}")

    @abstractmethod
    def _start_episodes(self, rng: np.random.Generator, indices: Array) -> Array:
        """Start the episodes at `indices`, and return all observations. Options are keywords."""

    @abstractmethod
    def _parse_actions(self, actions: Array) -> Array:
        """Validate `actions`, and return them in the form that `_advance_episodes` takes."""

    @abstractmethod
    def _advance_episodes(self, rng: np.random.Generator, actions: Array) -> Array:
        """Reset each terminated episode, step each other one, and return the observations."""

    def _validate_reset_mask(self, value: Any) -> Array:
        """Return the option `reset_mask` as an array with a bool for each episode."""
        mask = np.asarray(value)
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(
                f"reset_mask must be a bool array of shape ({self.num_envs},), "
                f"got dtype {mask.dtype} and shape {mask.shape}"
            )
        if not (self._has_reset or mask.all()):
            raise InputError(f"reset_mask must be all True until a reset has succeeded, got {mask}")
        return mask

    def _validate_discrete_actions(self, actions: Array, action_count: int) -> Array:
        """Return `actions` as int64, after checking that each is in `range(action_count)`."""
        if actions.shape == (self.num_envs,) and actions.dtype.kind in "iu":
            indices = actions.astype(np.int64)
            if _are_in_range(indices, action_count):
                return indices
        raise InputError(
            f"an action must be an integer from 0 to {action_count - 1}, got {actions}"
        )

    def _create_info(self, mask: Array) -> Info:
        """Return the info of the episodes in `mask`. Each `_name` marks where `name` is valid."""
        info = {name: self.results[name].copy() for name in self.info_names}
        info |= {f"_{name}": mask.copy() for name in info}
        info["_loss"] &= self.results["terminated"]
        info["loss"] *= info["_loss"]
        return info


class BaseSingleEnv[V: BaseVectorEnv](Env[Array, Any]):
    """Presents `vector_env`, which has one episode, as an environment without autoreset."""

    metadata = METADATA

    def __init__(self, vector_env: V) -> None:
        self.vector_env, self.render_mode = vector_env, vector_env.render_mode
        self.observation_space = vector_env.single_observation_space
        self.action_space = vector_env.single_action_space
        self._is_running = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        observation = self.vector_env.reset_episodes(self.np_random, options)[0]
        return observation, self._read_result()[-1]

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if not self._is_running:
            raise InputError("no episode is running; call reset")
        self.vector_env.require_reset("step")
        observations = self.vector_env.step_episodes(self.np_random, np.asarray([action]))
        return observations[0], *self._read_result()

    def render(self) -> Any:
        return self.vector_env.render_episode(0)

    def _read_result(self) -> tuple[float, bool, bool, Info]:
        """Return (reward, terminated, truncated, info), and record whether the episode ended."""
        result = _, terminated, truncated, _ = self.vector_env.get_single_result()
        self._is_running = not (terminated or truncated)
        return result


@kernel
def _are_in_range(indices: Array, limit: int) -> bool:
    """Return whether all `indices` are in `range(limit)`. It is faster than numpy's reductions."""
    all_valid = True
    for index in indices:
        all_valid &= 0 <= index < limit
    return all_valid
