"""Q-learning and SARSA with experience replay and a target network, after Hammond and Schaap."""

from typing import NamedTuple

import numpy as np

from esp_fire.rl.adam import AdamState, apply_adam_step, compute_step_constants, create_adam_state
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
    create_network,
    find_best_action,
    sample_glorot_weights,
)
from esp_fire.rl.replay import (
    ReplayMemory,
    compute_n_step_return,
    create_replay_memory,
    get_priority,
    sample_slot,
    set_priority,
)
from esp_fire.rl.settings import LearnerSettings
from fire_sim.core.random_numbers import create_rng_state
from fire_sim.jit import Array, Record, RecordArray, inline, jitable
from fire_sim.jit.simd import load_row, store_row

_PRIORITY_EPSILON = 1e-3
"""Added to each absolute TD error, so that a transition with no error can still be sampled."""


class Hyperparameters(Record):
    """The attributes of `LearnerSettings` that kernels read, under the same names."""

    n_step: int
    sarsa: int
    double: int
    pull_untaken: int
    target_steps: int
    learning_rate: float
    gradient_clip: float
    priority: float
    priority_correction: float
    gamma: float
    reward_scale: float
    shaping: float


class Sample(Record):
    """One sampled transition, extended over up to `n_step` steps."""

    slot: int  # its index in the replay memory
    next_slot: int  # the slot of the state from which its TD target bootstraps
    action: int
    next_action: int  # the action whose Q-value the TD target uses
    reward: float  # the n-step return
    discount: float  # the factor on that Q-value
    weight: float  # the importance-sampling weight


class Minibatch(NamedTuple):
    """The buffers of one update."""

    samples: RecordArray[Sample]
    states: Array
    """[sample, 0 for its state or 1 for its next state, word]."""
    base_state: Array
    state_deltas: InputDeltas
    """From the base state to each sample's state."""
    next_state_deltas: InputDeltas
    """From each sample's state to its next state."""
    online_activations: Activations
    """The online network's forward pass on the samples' states, kept for backpropagation."""
    scratch_activations: Activations
    """Reused by all other forward passes."""
    output_gradients: Array
    """[sample, output]: the gradient of the loss."""


class Learner(NamedTuple):
    """All state of a learner."""

    hyperparameters: Hyperparameters
    online: QNetwork
    target: QNetwork
    adam: AdamState
    replay: ReplayMemory
    batch: Minibatch
    rng_state: Array
    update_count: Array
    """An array of one element, so that kernels can increment it."""


def create_learner(shape: QShape, settings: LearnerSettings, rng: np.random.Generator) -> Learner:
    """Return an untrained learner, whose weights and generator state are sampled from `rng`."""
    weights, batch_size = sample_glorot_weights(shape, rng), settings.batch_size
    batch = Minibatch(
        Sample.create_array(batch_size),
        np.zeros((batch_size, 2, shape.word_count), np.uint64),
        np.zeros(shape.word_count, np.uint64),
        create_input_deltas(shape, batch_size),
        create_input_deltas(shape, batch_size),
        create_activations(shape, batch_size),
        create_activations(shape, batch_size),
        np.zeros((batch_size, shape.action_count + shape.dueling), np.float32),
    )
    return Learner(
        Hyperparameters(
            **{name: getattr(settings, name) for name in Hyperparameters.DTYPE.names or ()}
        ),
        create_network(shape, weights),
        create_network(shape, weights),
        create_adam_state(shape, batch_size),
        create_replay_memory(settings.replay_size, shape.word_count, settings.priority > 0),
        batch,
        create_rng_state(rng),
        np.zeros(1, np.int64),
    )


@jitable
def update_online_network(learner: Learner) -> None:
    """Sample a minibatch, and take one Adam step on its mean squared TD error."""
    hyperparameters, batch = learner.hyperparameters, learner.batch
    _sample_minibatch(learner)
    _compute_output_gradients(learner)
    learner.update_count[0] += 1
    constants = compute_step_constants(
        hyperparameters.learning_rate, hyperparameters.gradient_clip, learner.update_count[0]
    )
    apply_adam_step(
        learner.online,
        learner.adam,
        batch.state_deltas,
        batch.online_activations,
        batch.output_gradients,
        constants,
    )


@jitable
def copy_online_to_target(learner: Learner) -> None:
    """Copy the online network's weights to the target network."""
    online, target = learner.online, learner.target
    for row in range(len(online.weights)):
        store_row(target.weights, row, load_row(online.weights, row))
    store_row(target.base_preactivations, 0, load_row(online.base_preactivations, 0))


@inline
def _sample_minibatch(learner: Learner) -> None:
    """Fill `learner.batch` with transitions sampled from the replay memory, with replacement."""
    hyperparameters, replay, batch = learner.hyperparameters, learner.replay, learner.batch
    shape = learner.online.shape
    # The loads come first, in short loops, so that their cache misses overlap.
    for index in range(len(batch.samples)):
        sample = batch.samples[index]
        sample.slot = sample_slot(replay, learner.rng_state)
        sample.reward, sample.discount, sample.next_slot = compute_n_step_return(
            replay, sample.slot, hyperparameters.n_step
        )
        sample.action = replay.transitions[sample.slot].action
        sample.next_action = replay.transitions[sample.next_slot].action
        sample.weight = 1.0
    for index in range(len(batch.samples)):
        sample = batch.samples[index]
        for word in range(len(batch.base_state)):
            batch.states[index, 0, word] = replay.states[sample.slot, word]
            batch.states[index, 1, word] = replay.states[sample.next_slot, word]
    for index in range(len(batch.samples)):
        state, next_state = batch.states[index, 0], batch.states[index, 1]
        compute_input_deltas(shape, batch.base_state, state, index, batch.state_deltas)
        compute_input_deltas(shape, state, next_state, index, batch.next_state_deltas)

    if hyperparameters.priority:
        min_priority = np.inf
        for index in range(len(batch.samples)):
            min_priority = min(min_priority, get_priority(replay, batch.samples[index].slot))
        for index in range(len(batch.samples)):
            sample = batch.samples[index]
            priority_ratio = min_priority / get_priority(replay, sample.slot)
            sample.weight = priority_ratio**hyperparameters.priority_correction


@inline
def _compute_output_gradients(learner: Learner) -> None:
    """Set `batch.output_gradients` from the TD errors, and update the samples' priorities."""
    hyperparameters, batch, shape = learner.hyperparameters, learner.batch, learner.online.shape
    samples, gradients = batch.samples, batch.output_gradients
    q_values, scratch = batch.online_activations.q_values, batch.scratch_activations

    if hyperparameters.double:
        compute_preactivations(learner.online, batch.state_deltas, scratch, True)
        compute_preactivations(learner.online, batch.next_state_deltas, scratch, False)
        compute_q_values(learner.online, scratch)
        for index in range(len(samples)):
            samples[index].next_action = find_best_action(scratch.q_values[index])

    compute_preactivations(learner.online, batch.state_deltas, batch.online_activations, True)
    compute_q_values(learner.online, batch.online_activations)
    compute_preactivations(learner.target, batch.state_deltas, scratch, True)
    if hyperparameters.pull_untaken:
        compute_q_values(learner.target, scratch)
    for index in range(len(samples)):
        for action in range(shape.action_count):
            difference = q_values[index, action] - scratch.q_values[index, action]
            gradients[index, action] = difference if hyperparameters.pull_untaken else 0

    compute_preactivations(learner.target, batch.next_state_deltas, scratch, False)
    compute_q_values(learner.target, scratch)
    for index in range(len(samples)):
        sample = samples[index]
        if not (hyperparameters.sarsa or hyperparameters.double):
            sample.next_action = find_best_action(scratch.q_values[index])
        td_target = sample.reward + sample.discount * scratch.q_values[index, sample.next_action]
        gradients[index, sample.action] = td_error = q_values[index, sample.action] - td_target
        if hyperparameters.priority:
            priority = (abs(td_error) + _PRIORITY_EPSILON) ** hyperparameters.priority
            set_priority(learner.replay, sample.slot, priority)
        scale = 2 * sample.weight / (len(samples) * shape.action_count)
        _convert_errors_to_gradients(shape, gradients[index], scale)


@inline
def _convert_errors_to_gradients(shape: QShape, errors: Array, scale: float) -> None:
    """Replace one sample's Q-value `errors` with `scale` times the gradient at the outputs."""
    error_sum = 0.0
    for action in range(shape.action_count):
        error_sum += errors[action]
    mean = error_sum / shape.action_count if shape.dueling else 0.0
    for action in range(shape.action_count):
        errors[action] = (errors[action] - mean) * scale
    if shape.dueling:
        errors[shape.action_count] = error_sum * scale
