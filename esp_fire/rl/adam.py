"""Backpropagation and Adam (Kingma and Ba), fused so that weight gradients are never stored."""

from typing import NamedTuple

import numpy as np

from esp_fire.rl.network import Activations, InputDeltas, QNetwork, QShape
from fire_sim.jit import Array, inline, jitable
from fire_sim.jit.simd import (
    Lanes,
    approximate_sqrt,
    broadcast_scalar,
    clamp_max,
    clamp_min,
    create_table,
    load_row,
    store_row,
    view_as_matrix,
)

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7

MAX_IDLE_UPDATES = 128
"""Updates without a gradient after which a row is skipped: its momentum is negligible by then."""

_GRADIENT_OFFSET = 1e-18
"""Added to every gradient so that the moments never decay to denormal numbers, which are slow."""

_END_OF_LIST = -1


class AdamState(NamedTuple):
    """The optimiser's state, and its scratch buffers for one minibatch."""

    moments: Array
    """Two rows for each row of weights: decaying sums of the gradient and of its square."""
    idle_counts: Array
    """[input]: the number of updates since the input last had a gradient."""
    stream_masks: Array
    """1 in the lanes that connect to the advantages (row 0) and to the state value (row 1)."""
    preactivation_gradients: Array
    """A row for each sample, followed by the sum of those rows."""
    last_delta: Array
    """[input]: the head of a linked list of the indices of that input's deltas."""
    previous_delta: Array
    """[delta]: the next element of its linked list."""


class StepConstants(NamedTuple):
    """The constants of one update, scaled for moments that are sums rather than means."""

    step_size: float
    epsilon: float
    gradient_clip: float


def create_adam_state(shape: QShape, sample_count: int) -> AdamState:
    """Return the initial optimiser state for minibatches of `sample_count` samples."""
    stream_masks = create_table(1 + shape.dueling, shape.lane_count)
    for stream, mask in enumerate(view_as_matrix(stream_masks)):
        mask[0] = mask[shape.get_stream_lanes(stream)] = 1
    return AdamState(
        create_table(2 * shape.row_count, shape.lane_count),
        np.full(shape.input_count, MAX_IDLE_UPDATES, np.int64),
        stream_masks,
        create_table(sample_count + 1, shape.lane_count),
        np.full(shape.input_count, _END_OF_LIST, np.int32),
        np.zeros(sample_count * shape.input_count, np.int32),
    )


@inline
def compute_step_constants(
    learning_rate: float, gradient_clip: float, update_count: int
) -> StepConstants:
    """Return the bias-corrected constants of update number `update_count`, counted from 1."""
    correction = (1 - BETA_2 ** float(update_count)) ** 0.5 / (1 - BETA_1 ** float(update_count))
    root = (1 - BETA_2) ** 0.5
    step_size = float(learning_rate * correction * (1 - BETA_1) / root)
    return StepConstants(step_size, EPSILON / root, gradient_clip)


@jitable
def apply_adam_step(
    network: QNetwork,
    adam: AdamState,
    deltas: InputDeltas,
    activations: Activations,
    output_gradients: Array,
    constants: StepConstants,
) -> None:
    """Backpropagate `output_gradients[sample, output]` and update the weights of `network`.

    `deltas` and `activations` are the inputs and the results of the forward pass.
    """
    shape, weights = network.shape, network.weights
    sample_count, output_count = output_gradients.shape
    bias_row, first_output_row = shape.input_count, shape.input_count + 1

    bias_gradient = broadcast_scalar(weights, _GRADIENT_OFFSET)
    for sample in range(sample_count):
        gradient = broadcast_scalar(weights, 0)
        for output in range(output_count):
            outgoing = load_row(weights, first_output_row + output)
            gradient = gradient + output_gradients[sample, output] * outgoing
        hidden = load_row(activations.hidden, sample)
        gradient = gradient * hidden * (1.0 - hidden)
        store_row(adam.preactivation_gradients, sample, gradient)
        bias_gradient = bias_gradient + gradient

    for output in range(output_count):
        gradient = broadcast_scalar(weights, 0)
        for sample in range(sample_count):
            hidden = load_row(activations.hidden, sample)
            gradient = gradient + output_gradients[sample, output] * hidden
        mask = load_row(adam.stream_masks, output // shape.action_count)
        gradient = gradient * mask + _GRADIENT_OFFSET
        _update_row(weights, adam, first_output_row + output, gradient, constants)
    biases = _update_row(weights, adam, bias_row, bias_gradient, constants)
    store_row(network.base_preactivations, 0, biases)
    store_row(adam.preactivation_gradients, sample_count, bias_gradient)

    for index in range(deltas.offsets[sample_count]):
        row = deltas.entries[index].row
        adam.previous_delta[index], adam.last_delta[row] = adam.last_delta[row], index
    for row in range(shape.first_inverted_input):
        if _update_row_activity(adam, row):
            gradient = broadcast_scalar(weights, _GRADIENT_OFFSET)
            gradient = _accumulate_gradient(adam, deltas, row, gradient)
            _update_row(weights, adam, row, gradient, constants)
    # An inverted input is 1 in the base state, so its gradient starts from that of the biases.
    for row in range(shape.first_inverted_input, shape.input_count):
        gradient = load_row(adam.preactivation_gradients, sample_count)
        gradient = _accumulate_gradient(adam, deltas, row, gradient)
        updated = _update_row(weights, adam, row, gradient, constants)
        base = load_row(network.base_preactivations, 0)
        store_row(network.base_preactivations, 0, base + updated)


@inline
def _accumulate_gradient(adam: AdamState, deltas: InputDeltas, row: int, gradient: Lanes) -> Lanes:
    """Return `gradient` plus the contributions of the deltas of input `row`; clear their list."""
    index, adam.last_delta[row] = adam.last_delta[row], _END_OF_LIST
    while index >= 0:
        delta = deltas.entries[index]
        gradient = gradient + delta.value * load_row(adam.preactivation_gradients, delta.sample)
        index = adam.previous_delta[index]
    return gradient


@inline
def _update_row_activity(adam: AdamState, row: int) -> bool:
    """Update the idle count of `row`, and return whether it has a gradient or momentum.

    When a skipped row gets a gradient, its second moment is decayed for the skipped updates.
    """
    skipped_count = adam.idle_counts[row] - MAX_IDLE_UPDATES
    has_gradient = adam.last_delta[row] >= 0
    if (skipped_count > 0) & has_gradient:
        second_moment = load_row(adam.moments, 2 * row + 1)
        store_row(adam.moments, 2 * row + 1, second_moment * BETA_2 ** float(skipped_count))
    adam.idle_counts[row] = (adam.idle_counts[row] + 1) * (not has_gradient)
    return bool(adam.idle_counts[row] <= MAX_IDLE_UPDATES)


@inline
def _update_row(
    weights: Array, adam: AdamState, row: int, gradient: Lanes, constants: StepConstants
) -> Lanes:
    """Apply Adam's update for the clipped `gradient` to `weights[row]`, and return the new row."""
    gradient = clamp_max(clamp_min(gradient, -constants.gradient_clip), constants.gradient_clip)
    first_moment = BETA_1 * load_row(adam.moments, 2 * row) + gradient
    store_row(adam.moments, 2 * row, first_moment)
    second_moment = gradient * gradient + BETA_2 * load_row(adam.moments, 2 * row + 1)
    store_row(adam.moments, 2 * row + 1, second_moment)
    # Half of first_moment / (sqrt(second_moment) + epsilon), with one Newton iteration folded into
    # the division. The error is below 0.06%, at a third of the cost of the exact expression.
    root = approximate_sqrt(second_moment)
    half_ratio = first_moment * root / (root * (root + 2 * constants.epsilon) + second_moment)
    updated = load_row(weights, row) + (-2 * constants.step_size) * half_ratio
    store_row(weights, row, updated)
    return updated
