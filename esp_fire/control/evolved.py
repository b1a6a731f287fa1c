"""The controller of Wiering and Mignogna: one network proposes a subgoal, a second refines it.

If there are several fires, a third assigns crews to them (Wiering, Mignogna and Maassen).
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from esp_fire.control.settings import ControllerSettings
from esp_fire.network import Shape, forward, step, tanh
from fire_sim.core import grid
from fire_sim.core.grid import IGNITED
from fire_sim.core.validation import InputError
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.crews.state import PLACED, log_event
from fire_sim.crews.traversal_costs import can_enter
from fire_sim.episode.loop import reset
from fire_sim.episode.state import CONTAINED, Episode
from fire_sim.episode.task_state import get_cluster_indices
from fire_sim.jit import Array, Record, RecordArray, inline, jitable, kernel
from fire_sim.jit.records import RecordMatrix
from fire_sim.tasks.common import assignment, fire_clusters
from fire_sim.tasks.common.cell_features import CELL_INPUTS, get_max_refinement_steps
from fire_sim.tasks.common.feature_utils import write_clipped
from fire_sim.tasks.custom.hooks import Hooks, apply_custom_reward, fill_custom_observation
from fire_sim.tasks.custom.task import BUILT_IN_TASKS, OwnTask
from fire_sim.tasks.interface import SubgoalTask

CELL_INPUT_COUNT, FIRE_INPUT_COUNT = len(CELL_INPUTS), len(assignment.FIRE_INPUTS)


class Trial(Record):
    """The result of one controller's episode on one incident."""

    reward: float
    is_claimed: bool  # whether a thread has started this trial
    contained: bool


ASSIGNER_GAIN = 4.0
"""The scale of the assigner's output, so that typical weights can override the default score."""
CANDIDATE_GAIN = 3.0
"""The scale of the refinement network's output, which is added to a candidate anchor's score."""
TRIALS_PER_CALL = 16
"""The batch size of a kernel call. Python handles Ctrl-C only between calls."""


def team_shapes(
    settings: ControllerSettings, crews: int, custom_task: OwnTask | None = None
) -> list[Shape]:
    """Return the shapes of each crew's placement, refinement and assigner networks, in order.

    `crews` is the crew count, and `custom_task`, if not None, replaces `settings.task`.
    """
    task = custom_task or BUILT_IN_TASKS[settings.task]
    neuron_count, output_count = settings.placement_neurons, len(task.base_task.OUTPUT_NAMES)
    shapes = [
        Shape(
            len(task.get_input_names(settings.extra_inputs)),
            neuron_count,
            output_count,
            settings.recurrent,
        )
    ]
    if settings.refinement:
        shapes.append(Shape(len(task.base_task.CELL_INPUTS), settings.refinement_neurons, 1))
    if settings.assigner:
        shapes.append(Shape(FIRE_INPUT_COUNT, settings.assigner_neurons, 1))
    return shapes * (1 if settings.shared else crews)


@dataclass(frozen=True, eq=False)
class EvolvedController:
    """A controller that consists of the networks that `team_shapes` describes."""

    weights: Array
    """The weights, as `[network, neuron, weight]` in the order of `team_shapes`."""
    settings: ControllerSettings = field(default_factory=ControllerSettings)
    custom_task: OwnTask | None = None
    """The custom task that provides the inputs, or None for the built-in `settings.task`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", self.as_batch().weights[0])

    def as_batch(self) -> ControllerBatch:
        """Return a batch that contains only this controller, with the built-in reward."""
        return ControllerBatch(
            [self.weights],
            self.settings,
            self.custom_task and self.custom_task.without_custom_reward,
        )

    @property
    def crew_count(self) -> int | None:
        """The number of crews that it controls, or None if its networks are shared."""
        networks_per_crew = self.settings.networks_per_crew
        return None if self.settings.shared else len(self.weights) // networks_per_crew

    def play(self, episode: Episode) -> None:
        if self.crew_count not in (None, crew_count := episode.parameters.crew_count):
            raise InputError(
                f"this controller has networks for {self.crew_count} crews, and the scenario has "
                f"{crew_count}; only a controller with shared networks supports any crew count"
            )
        batch = self.as_batch()
        batch.run_trials(episode, batch.create_trials(1)[0])


class ControllerFlags(NamedTuple):
    """The fields of `ControllerSettings` that the kernel reads."""

    refinement: bool
    assigner: bool
    recurrent: bool
    forecast: bool
    teammates: bool
    networks_per_crew: int


class ControllerBatch:
    """Controllers with weights `[controller, network, neuron, weight]`, validated once."""

    def __init__(
        self, weights: ArrayLike, settings: ControllerSettings, custom_task: OwnTask | None = None
    ) -> None:
        self.weights = np.array(weights, np.float32, order="C")
        self._extra_inputs = settings.extra_inputs
        self._custom_task = custom_task = custom_task or BUILT_IN_TASKS[settings.task]
        self.task = custom_task.base_task
        if custom_task.base != settings.task:
            raise InputError(
                f"these networks are for the {settings.task} task, "
                f"got a task with base={custom_task.base!r}"
            )
        shape, networks_per_crew = self.weights.shape[1:], settings.networks_per_crew
        self.flags = ControllerFlags(
            refinement=settings.refinement,
            assigner=bool(settings.assigner),
            recurrent=settings.recurrent,
            forecast=settings.forecast,
            teammates=settings.teammates,
            networks_per_crew=networks_per_crew,
        )
        self.width = width = max(network.width for network in team_shapes(settings, 1, custom_task))
        if len(shape) != 3 or shape[2] != width or not all(shape):
            raise InputError(
                f"weights for the {settings.task} task must be an array [network, neuron, {width}]"
                f", got shape {list(shape)}"
            )
        max_network_count = networks_per_crew * (1 if settings.shared else MAX_CREWS)
        if shape[0] % networks_per_crew or shape[0] > max_network_count:
            raise InputError(
                f"weights must have {networks_per_crew} networks per crew and at most "
                f"{max_network_count} in total with these settings, got {shape[0]}"
            )
        if not (magnitude := abs(self.weights).max(initial=0)) < 1e12:
            raise InputError(f"weights must be finite and below 1e12 in magnitude, got {magnitude}")

    def __len__(self) -> int:
        return len(self.weights)

    def create_trials(self, incident_count: int) -> RecordMatrix[Trial]:
        """Return unclaimed trials, indexed by `[incident, controller]`."""
        return Trial.create_matrix(incident_count, len(self))

    def open_hooks(self, episode: Episode) -> AbstractContextManager[Hooks]:
        """Return a context manager that yields the custom task's callbacks for `episode`."""
        return self._custom_task.open_hooks(episode, self._extra_inputs)

    def run_trials(
        self, episode: Episode, trials: RecordArray[Trial], max_actions: int = 2**62
    ) -> None:
        """Run those of one incident's `trials` that no other thread has claimed.

        An episode stops early when a crew that has taken `max_actions` actions needs another.
        """
        scratch = np.empty(self.width, np.float32)
        with self.open_hooks(episode) as hooks:
            for start in range(0, len(self), TRIALS_PER_CALL):
                chunk = slice(start, start + TRIALS_PER_CALL)
                weights, flags = self.weights[chunk], self.flags
                _run_trials(
                    self.task, hooks, episode, weights, flags, max_actions, scratch, trials[chunk]
                )


@kernel
def _run_trials(
    task: SubgoalTask,
    hooks: Hooks,
    episode: Episode,
    weights: Array,
    flags: ControllerFlags,
    max_actions: int,
    scratch: Array,
    trials: RecordArray[Trial],
) -> None:
    for index in range(min(len(weights), len(trials))):
        networks = weights[index]  # indexing, unlike iteration, keeps numba's contiguous array type
        trial = trials[index]
        if trial.is_claimed:
            continue
        trial.is_claimed = True  # a race is harmless: both threads write the same result
        reset(episode, flags.forecast, flags.teammates)
        while assignment.advance_to_decision(episode, task.TASK_ID):
            crew_index, networks_per_crew = episode.status.active_crew, flags.networks_per_crew
            first_network = crew_index * networks_per_crew % len(networks)
            if flags.assigner:
                score_clusters(
                    episode, crew_index, networks[first_network + networks_per_crew - 1], scratch
                )
            if not task.advance(episode) or episode.crews[crew_index].action_count >= max_actions:
                break
            subgoal, margin_ticks = propose_subgoal(
                task, hooks, episode, crew_index, networks[first_network], flags.recurrent, scratch
            )
            log_event(episode, crew_index, PLACED, subgoal)
            if flags.refinement:
                subgoal = refine_subgoal(
                    task, episode, crew_index, networks[first_network + 1], subgoal, scratch
                )
            task.set_subgoal(episode, crew_index, subgoal, margin_ticks)
        apply_custom_reward(hooks, episode)
        trial.reward = episode.status.total_reward
        trial.contained = episode.status.outcome == CONTAINED


@inline
def score_clusters(episode: Episode, crew_index: int, network: Array, scratch: Array) -> None:
    """Set the `assignment_score` of each unenclosed cluster from the assigner `network`."""
    inputs, output = scratch[:FIRE_INPUT_COUNT], scratch[-1:]
    for cluster_index in get_cluster_indices(episode.task_state):
        if fire_clusters.is_cluster_open(episode, cluster_index):
            write_clipped(
                assignment.compute_fire_features(episode, crew_index, cluster_index), inputs
            )
            forward(network, inputs, output)
            fire_clusters.get_cluster(episode, cluster_index).assignment_score = (
                ASSIGNER_GAIN * output[0]
            )


@inline
def propose_subgoal(
    task: SubgoalTask,
    hooks: Hooks,
    episode: Episode,
    crew_index: int,
    network: Array,
    recurrent: bool,
    scratch: Array,
) -> tuple[int, int]:
    """Return the placement network's subgoal cell, and the time margin in ticks for its route."""
    # `scratch` has one element per weight of a neuron: inputs, outputs and any recurrent inputs.
    output_count = 2 * task.ACTION_SIZE
    inputs = scratch[: len(hooks.input_sources) or -output_count * (1 + recurrent)]
    outputs = scratch[-output_count:]
    fill_custom_observation(task, hooks, episode, crew_index, inputs)
    recurrent_state = episode.task_state.recurrent_state[crew_index, : output_count * recurrent]
    step(network, inputs, recurrent_state, outputs)
    action = outputs[task.ACTION_SIZE * task.is_first_subgoal(episode, crew_index) :]
    for component in range(task.ACTION_SIZE):
        action[component] = tanh(action[component])
    return task.decode_action(episode, crew_index, action)


@inline
def refine_subgoal(
    task: SubgoalTask,
    episode: Episode,
    crew_index: int,
    network: Array,
    proposed_cell: int,
    scratch: Array,
) -> int:
    """Return the best candidate anchor, or else hill-climb on the score from `proposed_cell`."""
    if episode.task_state.candidate_count:
        return _select_candidate(episode, network, scratch)
    cell_flags, stride = episode.fire.cell_flags, episode.fire.terrain.stride
    if task.is_subgoal_fixed(episode, crew_index, proposed_cell):
        return proposed_cell
    best_cell = proposed_cell
    best_score = score_cell(
        task, episode, crew_index, network, proposed_cell, proposed_cell, scratch
    )
    direction_mask = grid.NEIGHBOUR_MASK
    for _ in range(get_max_refinement_steps(episode)):
        current_cell, back_direction = best_cell, 0
        for direction in range(8):
            cell = grid.get_neighbour(current_cell, direction, stride)
            if (
                not direction_mask >> direction & 1
                or cell_flags[cell] & IGNITED
                or not can_enter(episode.traversal_costs, episode.crews[crew_index], cell)
            ):
                continue
            if cell == episode.crews[crew_index].cell or not task.is_cell_allowed(episode, cell):
                continue
            cell_score = score_cell(
                task, episode, crew_index, network, proposed_cell, cell, scratch
            )
            if cell_score > best_score:
                best_cell, best_score, back_direction = cell, cell_score, grid.OPPOSITE[direction]
        if best_cell == current_cell:
            break
        # Skip the previous cell and its neighbours, which have already been scored.
        direction_mask = (
            grid.NEIGHBOUR_MASK ^ grid.ADJACENT_NEIGHBOURS[back_direction] ^ 1 << back_direction
        )
    return best_cell


@inline
def _select_candidate(episode: Episode, network: Array, scratch: Array) -> int:
    """Add the network's output to each candidate's score, and return the cell of the best."""
    state, output, best_index = episode.task_state, scratch[-1:], 0
    for index in range(state.candidate_count):
        candidate = state.candidates[index]
        forward(network, candidate.inputs, output)
        candidate.score += CANDIDATE_GAIN * output[0]
        if candidate.score > state.candidates[best_index].score:
            best_index = index
    return state.candidates[best_index].cell


@jitable
def score_cell(
    task: SubgoalTask,
    episode: Episode,
    crew_index: int,
    network: Array,
    proposed_cell: int,
    cell: int,
    scratch: Array,
) -> float:
    """Return the refinement network's score of `cell` as a replacement for `proposed_cell`."""
    inputs, output = scratch[:CELL_INPUT_COUNT], scratch[-1:]
    task.fill_cell_features(episode, crew_index, proposed_cell, cell, inputs)
    forward(network, inputs, output)
    return float(output[0])
