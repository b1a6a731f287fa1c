"""The PettingZoo environment, in which each crew is an agent."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from fire_sim.core import grid
from fire_sim.core.validation import InputError
from fire_sim.crews.state import LOST
from fire_sim.envs.base import METADATA
from fire_sim.envs.subgoal import SubgoalVectorEnv
from fire_sim.jit import Array
from fire_sim.scenario_io.loading import ScenarioSource
from fire_sim.tasks.common.feature_utils import FEATURE_LIMIT
from fire_sim.tasks.view import View

try:
    from pettingzoo import ParallelEnv
except ModuleNotFoundError as error:
    if error.name != "pettingzoo":
        raise
    ParallelEnv = object

type AgentDict = dict[str, Any]

_API_TEST_OPTION = "options"
"""The key of the dummy option that PettingZoo's API tests require `reset` to accept."""


class TeamEnv(ParallelEnv):  # type: ignore[misc]
    """`Subgoal-v0` for a team, on any `task`. Crews decide asynchronously, so one acts per step.

    Observation: the crew's observation at its last decision, and a final number or layer that is
        nonzero if it is the active crew.
    Action: as in `Subgoal-v0`. The actions of all but the active crew are ignored.
    Reward: the team reward, for every crew, at the last step.
    Termination: simultaneous for all agents. A lost crew remains an agent, and gets the reward.
    Agents: those of `possible_agents` that the fire's scenario has, which can vary in a mixture.
    """

    metadata = METADATA | {"name": "fire_sim_team_v0"}

    def __init__(self, scenario: ScenarioSource = "pair", **arguments: Any) -> None:
        if ParallelEnv is object:
            raise ModuleNotFoundError(
                "TeamEnv requires PettingZoo, which is not installed: "
                "PettingZoo does not support this Python version yet; use Python 3.14",
                name="pettingzoo",
            )
        self.vector_env = env = SubgoalVectorEnv(1, scenario=scenario, **arguments)
        self.render_mode = env.render_mode
        self.input_names = env.input_names
        """The names of the features, which precede the active flag in an observation."""
        crew_space, crew_count = env.single_observation_space, env.scenario.crews
        self.possible_agents = [f"crew_{crew}" for crew in range(crew_count)]
        self.agents: list[str] = []
        agent_shape = crew_space.shape[0] + 1, *crew_space.shape[1:]
        self._observations = np.zeros((crew_count, *agent_shape), crew_space.dtype)
        agent_space = spaces.Box(
            crew_space.low.min(), crew_space.high.max(), agent_shape, self._observations.dtype.type
        )
        self.state_space = crew_space
        if not env.observes_maps:
            state_size = self._observations.size + 3 * crew_count + 3
            self.state_space = spaces.Box(-FEATURE_LIMIT, FEATURE_LIMIT, (state_size,))
        self.observation_spaces = {
            agent: copy.deepcopy(agent_space) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: copy.deepcopy(env.single_action_space) for agent in self.possible_agents
        }
        self._active_agent = ""

    @cached_property
    def _rng(self) -> np.random.Generator:
        """The generator of fire indices. It is lazy, so that copies of an unused env differ."""
        return np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[AgentDict, AgentDict]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        options = {key: value for key, value in (options or {}).items() if key != _API_TEST_OPTION}
        observation = self.vector_env.reset_episodes(self._rng, options)[0]
        crew_count = self.vector_env.get_episode(0).parameters.crew_count
        self.agents, self._observations[:] = self.possible_agents[:crew_count], 0
        observations, *_, infos = self._distribute_result(observation)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[AgentDict, ...]:
        if not self.agents:
            raise InputError("no episode is running; call reset")
        if self._active_agent not in actions:
            raise InputError(
                f"actions must include the active agent {self._active_agent}, got {list(actions)}"
            )
        self.vector_env.require_reset("step")
        batch_actions = np.asarray([actions[self._active_agent]])
        return self._distribute_result(self.vector_env.step_episodes(self._rng, batch_actions)[0])

    def view(self) -> View:
        """Return all that the active crew can observe, for custom observations and rewards."""
        self.vector_env.require_reset("view")
        return self.vector_env.batch.create_view(0)

    def state(self) -> Array:
        """Return the global state for a centralised critic. It contains no hidden state.

        With maps, it is the layers over the whole map, with every crew. With features, it is each
        crew's observation; then each crew's row and col as fractions of the map, and 1 if it is
        lost; then the cells burnt, the cells cut and the minutes since dispatch, each as
        log10(1 + x) / 2. The values of a crew that this fire does not have are 0.
        """
        env = self.vector_env
        env.require_reset("state")
        episode, view = env.get_episode(0), env.batch.create_view(0)
        if env.observes_maps:
            return env.get_window(0).observe_global_map(episode, view.first_subgoal)
        crews, stride = episode.crews[: episode.parameters.crew_count], episode.fire.terrain.stride
        positions = [grid.get_position(cell, stride) for cell in crews["cell"]]
        team = np.zeros((len(self.possible_agents), 3))
        team[: len(crews), :2] = np.divide(positions, episode.incident.landscape.shape)
        team[: len(crews), 2] = crews["state"] == LOST
        totals = np.log10(np.add(1, [view.burnt_cells, view.cut_cells, view.minutes])) / 2
        return np.concatenate(
            [self._observations.ravel(), team.ravel(), totals.clip(0, FEATURE_LIMIT)],
            dtype=np.float32,
        )

    def render(self) -> Array | None:
        return self.vector_env.render_episode(0)

    def _distribute_result(self, observation: Array) -> tuple[AgentDict, ...]:
        """Store the active crew's `observation`, and return the step's five results by agent."""
        env, agents = self.vector_env, self.agents
        reward, terminated, truncated, info = env.get_single_result()
        crew, has_ended = info.pop("crew"), terminated or truncated
        self._observations[:, -1] = 0
        self._observations[crew, :-1] = observation
        self._observations[crew, -1] = not has_ended and (255 if env.observes_maps else 1)
        self._active_agent, self.agents = ("", []) if has_ended else (agents[crew], agents)
        return (
            dict(zip(agents, self._observations[: len(agents)].copy(), strict=True)),
            dict.fromkeys(agents, reward),
            dict.fromkeys(agents, terminated),
            dict.fromkeys(agents, truncated),
            {agent: info | {"asked": agent == self._active_agent} for agent in agents},
        )
