"""`fire_sim/Subgoal-v0` and `fire_sim/Direct-v0`, in which a step sets one crew's subgoal."""

import operator
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
from gymnasium import spaces

from fire_sim.core.validation import InputError, require_known
from fire_sim.core.work_queue import create_work_queue
from fire_sim.envs.base import BaseSingleEnv, BaseVectorEnv
from fire_sim.envs.final_loss import compute_final_loss
from fire_sim.envs.window import Window
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.jit import Array
from fire_sim.scenario_io.loading import ScenarioSource, load_scenario
from fire_sim.scenarios.sampling import Stream, draw
from fire_sim.tasks.common.action_set import DiscreteActionSet
from fire_sim.tasks.common.feature_utils import FEATURE_LIMIT
from fire_sim.tasks.custom.task import TaskSource, load_task
from fire_sim.tasks.direct.action_set import PlaceMenu
from fire_sim.tasks.episode_batch import EpisodeBatch
from fire_sim.tasks.guided.action_set import Menu
from fire_sim.tasks.planner.action import PlannerActionSet
from fire_sim.tasks.view import View

ObservationType = Literal["features", "maps"]
ActionType = Literal["order", "cell"]

_FIRE_INDEX_LIMIT = 2**40
_ACTION_SET_CLASSES: dict[str, type[Menu | PlaceMenu | PlannerActionSet]] = {
    "direct": PlaceMenu,
    "guided": Menu,
    "planner": PlannerActionSet,
}


class SubgoalVectorEnv(BaseVectorEnv):
    """The vector form of `SubgoalEnv`. docs/environments.md describes the arguments."""

    option_names = "fire", "pace_scale"

    def __init__(
        self,
        num_envs: int = 1,
        *,
        scenario: ScenarioSource = "solo",
        crews: int | None = None,
        discrete: bool | DiscreteActionSet = False,
        stream: Stream = "training",
        render_mode: str | None = None,
        task: TaskSource = "guided",
        observation: ObservationType = "features",
        action: ActionType = "order",
        window: int = 64,
        cells_per_pixel: int | None = None,
        forecast: bool = True,
        teammates: bool = True,
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        loaded = load_scenario(scenario)
        loaded = loaded if crews is None else loaded.replace(crews=crews)
        super().__init__(loaded, num_envs, render_mode, max_episode_steps, threads)
        self.scenario.require_crews()
        require_known("stream", str(stream), get_args(Stream))
        require_known("observation", str(observation), get_args(ObservationType))
        require_known("action", str(action), get_args(ActionType))
        self.task = load_task(task)
        self._windows = [
            Window.from_scenario(component, window, cells_per_pixel)
            for component in self.mixture.components
        ]
        extra_inputs = self.scenario.needs_extra_inputs
        self.batch = EpisodeBatch(self.task, num_envs, extra_inputs, forecast, teammates)
        self.results, self.input_names = self.batch.results, self.batch.input_names
        self.observes_maps, self._has_cell_actions = observation == "maps", action == "cell"
        self.single_observation_space = self._create_observation_space()
        self._action_size = 2 if self._has_cell_actions else self.task.base_task.ACTION_SIZE
        self._action_table = self._create_action_table(discrete) if discrete else None
        if self._action_table is None:
            self.single_action_space = spaces.Box(-1, 1, (self._action_size,), np.float32)
        else:
            self.single_action_space = spaces.Discrete(self._action_table.shape[1])
        self._stream, self._workspaces = stream, [Workspace() for _ in range(num_envs)]
        self._pace_scales: dict[int, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Give a copy empty workspaces, because a used workspace is as large as the map."""
        return vars(self) | {"_workspaces": [Workspace() for _ in range(self.num_envs)]}

    def get_episode(self, index: int) -> Episode:
        return self.batch.episodes[index]

    def get_window(self, index: int) -> Window:
        """Return the window of episode `index`. Its default scale depends on the component."""
        return self._windows[self.results["component"][index]]  # type: ignore[no-any-return]

    def _start_episodes(
        self, rng: np.random.Generator, indices: Array, fire: Any = None, pace_scale: Any = 1.0
    ) -> Array:
        if not (fire is None or isinstance(fire, int | np.integer)):
            raise InputError(f"fire must be an integer, got {fire!r}")
        fire_indices = {
            index: int(rng.integers(_FIRE_INDEX_LIMIT) if fire is None else fire + index)
            for index in indices.tolist()
        }
        self._pace_scales |= dict.fromkeys(fire_indices, pace_scale)
        episodes = self._pool.map(lambda item: self._load_fire(*item), [*fire_indices.items()])
        for index, episode in zip(fire_indices, episodes, strict=True):
            self.batch.replace_episode(index, episode)
        observations = self._run_jobs({}, indices)
        if self.observes_maps:
            for index in set(range(self.num_envs)) - fire_indices.keys():
                observations[index] = self._observe_map(index)
        return observations

    def _advance_episodes(self, rng: np.random.Generator, actions: Array) -> Array:
        if self._has_cell_actions:
            self.batch.set_actions(subgoal_cells=self._convert_to_cells(actions[0]))
        else:
            self.batch.set_actions(actions)
        terminated = self.results["terminated"]
        # Only this thread uses `rng`, so the fires do not depend on the thread count.
        fire_indices = {
            index: int(rng.integers(_FIRE_INDEX_LIMIT))
            for index in terminated.nonzero()[0].tolist()
        }
        return self._run_jobs(fire_indices, (~terminated).nonzero()[0])

    def _run_jobs(self, fire_indices: Mapping[int, int], step_indices: Array) -> Array:
        """Restart and step episodes on the pool's threads, and return the observations.

        Args:
            fire_indices: The index of the next fire, by the index of each episode to restart.
            step_indices: The indices of the episodes to step. Maps of any others are undefined.
        """
        maps = None
        if self.observes_maps:
            maps = np.empty((self.num_envs, *self._windows[0].shape), np.uint8)
        restarts = [partial(self._restart_episode, *item, maps) for item in fire_indices.items()]
        step = partial(self._step_queue, create_work_queue(step_indices), maps)
        # Drawing a fire mostly holds the GIL, and stepping does not. So one thread starts with the
        # restarts and the others with the queue, and each then helps with the remaining work.
        jobs = [*restarts[:1], *[step] * (self._pool.count - 1), *restarts[1:], step]
        self._pool.map(operator.call, jobs)
        return self.batch.inputs.copy() if maps is None else maps

    def _restart_episode(self, index: int, fire_index: int, maps: Array | None) -> None:
        self.batch.replace_episode(index, self._load_fire(index, fire_index))
        self._step_queue(create_work_queue(np.array([index])), maps)

    def _load_fire(self, index: int, fire_index: int) -> Episode:
        """Draw fire `fire_index`, and load it into the workspace of episode `index`."""
        incident = draw(self.scenario, fire_index, self._stream, 0, self._pace_scales[index])
        self.results["component"][index] = self.mixture.get_component_index(fire_index)
        return self._workspaces[index].load(incident)

    def _step_queue(self, queue: Array, maps: Array | None) -> None:
        """Step episodes from the work queue `queue`, and write their final losses and `maps`."""
        for index in self.batch.step_queue(queue, yield_all=maps is not None):
            if maps is not None:
                maps[index] = self._observe_map(index)
            if self.results["terminated"][index]:
                self.results["loss"][index] = compute_final_loss(self.get_episode(index))

    def _observe_map(self, index: int) -> Array:
        first_subgoal = self.batch.is_first_subgoal(index)
        return self.get_window(index).observe_local_map(self.get_episode(index), first_subgoal)

    def _create_observation_space(self) -> spaces.Box:
        if not self.observes_maps:
            return spaces.Box(-FEATURE_LIMIT, FEATURE_LIMIT, (len(self.input_names),), np.float32)
        if self.task.changes_inputs:
            raise InputError(
                "observation must be 'features' for a task with custom inputs, got 'maps'; "
                "maps would not show those inputs"
            )
        return spaces.Box(0, 255, self._windows[0].shape, np.uint8)

    def _create_action_table(self, discrete: bool | DiscreteActionSet) -> Array:
        """Return the continuous form of each discrete action, as `[phase, action, component]`."""
        action_set_class, size = _ACTION_SET_CLASSES[self.task.base], self._windows[0].window
        if isinstance(discrete, DiscreteActionSet):
            if self._has_cell_actions or not isinstance(discrete, action_set_class):
                raise InputError(
                    f"discrete must be a bool, or a {action_set_class.__name__} with "
                    f"action='order' on the {self.task.base} task, got a {type(discrete).__name__}"
                )
            return np.array(discrete.build_action_table())
        if self._has_cell_actions:
            return np.indices((size, size)).reshape(2, -1).T[None] / (size // 2) - 1
        return np.array(action_set_class().build_action_table())

    def _parse_actions(self, actions: Array) -> Array:
        """Validate `actions`, and return them as `[phase, episode, component]`."""
        if self._action_table is not None:
            indices = self._validate_discrete_actions(actions, self._action_table.shape[1])
            return self._action_table.take(indices, axis=1)
        if (
            actions.shape != (self.num_envs, self._action_size)
            or actions.dtype.kind not in "iuf"
            or np.isnan(actions).any()
        ):
            raise InputError(f"an action must be {self._action_size} numbers, got {actions}")
        return actions[None]

    def _convert_to_cells(self, actions: Array) -> Array:
        """Return the flat cell index that each (south, east) action in [-1, 1] selects."""
        pixel_offsets = actions.clip(-1, 1) * float(self._windows[0].window // 2)
        return np.array(
            [
                self.get_window(index).find_cell(self.get_episode(index), pixel_offsets[index])
                for index in range(self.num_envs)
            ]
        )


class DirectVectorEnv(SubgoalVectorEnv):
    """The vector form of `DirectEnv`."""

    def __init__(self, num_envs: int = 1, task: TaskSource = "direct", **arguments: Any) -> None:
        super().__init__(num_envs, task=task, **arguments)


class SubgoalEnv(BaseSingleEnv[SubgoalVectorEnv]):
    """Each step is an action for the active crew of `scenario`, by default on the guided task.

    Observation: that crew's `input_names`, or `fire_sim.envs.MAP_LAYERS` centred on it.
    Action: the task's, or a cell of the window, as numbers in [-1, 1] or else `discrete`.
    Reward: the team reward, at the last step.
    Termination: the fire is out, has escaped or is abandoned. `info` then has `loss`.
    Options of `reset`: `fire`, an index in the `stream`, and `pace_scale`.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__(SubgoalVectorEnv(1, **arguments))
        self.input_names = self.vector_env.input_names

    def view(self) -> View:
        """Return all that the active crew can observe, for custom observations and rewards."""
        self.vector_env.require_reset("view")
        return self.vector_env.batch.create_view(0)


class DirectEnv(SubgoalEnv):
    """`SubgoalEnv` on the direct task, whose action is a `Place` that is applied uncorrected."""

    def __init__(self, task: TaskSource = "direct", **arguments: Any) -> None:
        super().__init__(task=task, **arguments)
