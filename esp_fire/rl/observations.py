"""A learner's observations and actions: moves on the thesis task's map, or discrete subgoals."""

import math
from typing import Any, NamedTuple

import numpy as np

from esp_fire.rl.network import (
    Activations,
    InputDeltas,
    QNetwork,
    QShape,
    compute_input_deltas,
    compute_preactivations,
    compute_q_values,
    create_activations,
    create_input_deltas,
    find_best_action,
)
from fire_sim.core.validation import InputError
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, jitable
from fire_sim.tasks.custom.hooks import Hooks, fill_custom_observation
from fire_sim.tasks.interface import Task
from fire_sim.tasks.registry import SUBGOAL_TASKS
from fire_sim.tasks.thesis import task as thesis
from fire_sim.tasks.thesis.layers import LAYERS, MOVES

MAX_CELLS = 128 * 128


class ObservationBuffers(NamedTuple):
    """The action table, and one thread's buffers for observing and selecting an action."""

    action_table: Array
    """[0 for a first subgoal or 1 for a later one, action, component]. Empty for moves."""
    observation: Array
    state: Array
    """`observation`, encoded in the words that the network and the replay memory take."""
    base_state: Array
    deltas: InputDeltas
    activations: Activations


def infer_task(action_table: Array) -> Any:
    """Return the task with the action size of `action_table`, or the thesis task if it is empty."""
    tasks_by_size = {task.ACTION_SIZE: task for task in SUBGOAL_TASKS.values()}
    shape = action_table.shape
    if len(shape) != 3 or shape[0] != 2 or shape[2] not in tasks_by_size:
        sizes = " or ".join(map(str, tasks_by_size))
        raise InputError(
            f"action_table (stored as orders) must have shape (2, actions, {sizes}), got {shape}"
        )
    return tasks_by_size[shape[2]] if action_table.size else thesis


def compute_network_shape(
    map_shape: tuple[int, int],
    action_table: Array,
    hidden: int,
    dueling: bool,
    feature_count: int = 0,
) -> QShape:
    """Return the shape of a network with `hidden` units in each stream.

    It has `feature_count` inputs or, if `action_table` is empty, a binary input for each layer and
    cell of a map of `map_shape`.
    """
    if action_table.size:
        return QShape(feature_count, False, feature_count, hidden, action_table.shape[1], dueling)
    cell_count = math.prod(map_shape)
    if not 0 < cell_count <= MAX_CELLS or min(map_shape) < 0:
        raise InputError(
            f"map_shape must have from 1 to {MAX_CELLS:,} cells for a learner of the thesis task, "
            f"got {map_shape}"
        )
    input_count = len(LAYERS) * cell_count
    return QShape(input_count, True, input_count - cell_count, hidden, len(MOVES), dueling)


def create_observation_buffers(shape: QShape, action_table: Array) -> ObservationBuffers:
    """Return zeroed buffers for a network of `shape`."""
    observation = np.zeros(shape.input_count, np.uint8 if shape.binary else np.float32)
    state, base_state = np.zeros((2, shape.word_count), np.uint64)
    deltas, activations = create_input_deltas(shape, 1), create_activations(shape, 1)
    return ObservationBuffers(action_table, observation, state, base_state, deltas, activations)


@jitable
def encode_observation(
    task: Task, hooks: Hooks, episode: Episode, crew: int, buffers: ObservationBuffers
) -> None:
    """Write the observation of `crew` to `buffers.state`, as float32 features or packed bits."""
    observation, state = buffers.observation, buffers.state
    fill_custom_observation(task, hooks, episode, crew, observation)
    if buffers.action_table.size:
        for index in range(len(observation)):
            state.view(np.float32)[index] = observation[index]
        return
    first_inverted_input = len(observation) - len(observation) // len(LAYERS)
    for word in range(len(state)):
        bits = np.uint64(0)
        for bit, value in enumerate(observation[64 * word : 64 * (word + 1)]):
            is_inverted = 64 * word + bit >= first_inverted_input
            bits |= np.uint64((value != 0) ^ is_inverted) << np.uint64(bit)
        state[word] = bits


@jitable
def select_greedy_action(network: QNetwork, buffers: ObservationBuffers) -> int:
    """Return the action with the highest Q-value in `buffers.state`."""
    compute_input_deltas(network.shape, buffers.base_state, buffers.state, 0, buffers.deltas)
    compute_preactivations(network, buffers.deltas, buffers.activations, True)
    compute_q_values(network, buffers.activations)
    return find_best_action(buffers.activations.q_values[0])
