"""The Q-network: one hidden layer of sigmoid units, or one for each dueling stream.

The weights are one table with a SIMD lane for each hidden unit. It has a row for each input, a row
of biases, a row for each action and, with dueling, a row for the state value. The bias of lane 0
saturates its sigmoid at 1, so the outgoing weights of that lane are the biases of the outputs.

A state is an array of uint64 words that holds either one bit or one float32 for each input. The
first layer is sparse: it adds only the rows of inputs that differ from the *base state*, in which
all words are zero. Bits from `first_inverted_input` on are stored inverted, so that inputs which
are mostly 1 are sparse too.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fire_sim.jit import Array, Record, RecordArray, inline, jitable, unsigned
from fire_sim.jit.records import Float32, UInt16
from fire_sim.jit.simd import (
    apply_sigmoid,
    count_trailing_zeros,
    create_table,
    load_row,
    pad_lane_count,
    store_row,
    sum_lanes,
    view_as_matrix,
)

_SATURATING_BIAS = 1e4


class QShape(NamedTuple):
    """The dimensions of a Q-network."""

    input_count: int
    binary: bool
    """Whether each input is a bit rather than a float32."""
    first_inverted_input: int
    hidden: int
    """The number of hidden units in each stream."""
    action_count: int
    dueling: bool

    @property
    def word_count(self) -> int:
        """The number of uint64 words in a state."""
        return math.ceil(self.input_count / (64 if self.binary else 2))

    @property
    def row_count(self) -> int:
        """The number of rows in the weight table."""
        return self.input_count + 1 + self.action_count + self.dueling

    @property
    def lane_count(self) -> int:
        """The width of the weight table, including the bias lane and padding."""
        return pad_lane_count(1 + self.hidden * (1 + self.dueling))

    def get_stream_lanes(self, stream: int) -> slice:
        """Return the lanes of the hidden units of `stream`: 0 for advantages, 1 for the value."""
        return slice(1 + stream * self.hidden, 1 + (stream + 1) * self.hidden)


class QNetwork(NamedTuple):
    """The parameters of a Q-network."""

    shape: QShape
    weights: Array
    base_preactivations: Array
    """A table of one row: the hidden units' preactivations in the base state."""


class InputDelta(Record):
    """The change of one input between two states of one sample."""

    row: UInt16  # the index of the input, which is also its row in the weight table
    sample: UInt16
    value: Float32


class InputDeltas(NamedTuple):
    """The nonzero input changes of a batch, in compressed sparse row format."""

    entries: RecordArray[InputDelta]
    offsets: Array
    """The entries of sample `i` are `entries[offsets[i] : offsets[i + 1]]`."""


class Activations(NamedTuple):
    """The results of one forward pass, with a row for each sample."""

    preactivations: Array
    hidden: Array
    """The sigmoid of `preactivations`."""
    q_values: Array
    """[sample, action]."""


def create_input_deltas(shape: QShape, sample_count: int) -> InputDeltas:
    """Return empty deltas with capacity for a change of every input in `sample_count` samples."""
    entries = InputDelta.create_array(sample_count * shape.input_count)
    return InputDeltas(entries, np.zeros(sample_count + 1, np.int64))


def create_activations(shape: QShape, sample_count: int) -> Activations:
    """Return zeroed buffers for a forward pass of `sample_count` samples."""
    return Activations(
        create_table(sample_count, shape.lane_count),
        create_table(sample_count, shape.lane_count),
        np.zeros((sample_count, shape.action_count), np.float32),
    )


def create_network(shape: QShape, weights: Array) -> QNetwork:
    """Return a network with a copy of `weights[row, lane]`."""
    network = QNetwork(
        shape, create_table(shape.row_count, shape.lane_count), create_table(1, shape.lane_count)
    )
    view_as_matrix(network.weights)[:] = weights
    inverted_and_bias_rows = weights[shape.first_inverted_input : shape.input_count + 1]
    view_as_matrix(network.base_preactivations)[:] = inverted_and_bias_rows.sum(axis=0)
    return network


def sample_glorot_weights(shape: QShape, rng: np.random.Generator) -> Array:
    """Return a matrix [row, lane] of Glorot-uniform weights and zero biases."""
    weights = np.zeros((shape.row_count, shape.lane_count), np.float32)
    weights[shape.input_count, 0] = _SATURATING_BIAS
    incoming, _, advantages, value = np.split(
        weights, shape.input_count + np.r_[0, 1, 1 + shape.action_count]
    )
    for stream, outgoing in enumerate([advantages, value][: 1 + shape.dueling]):
        lanes = shape.get_stream_lanes(stream)
        for layer in incoming, outgoing:
            limit = math.sqrt(6 / (len(layer) + shape.hidden))
            layer[:, lanes] = rng.uniform(-limit, limit, (len(layer), shape.hidden))
    return weights


@inline
def compute_input_deltas(
    shape: QShape, old_state: Array, new_state: Array, sample: int, deltas: InputDeltas
) -> None:
    """Write the input changes from `old_state` to `new_state` to `deltas`.

    Call this for each `sample` in ascending order from 0.
    """
    end = deltas.offsets[sample]
    if shape.binary:
        for word in range(len(new_state)):
            changed_bits, bits = old_state[word] ^ new_state[word], new_state[word]
            while changed_bits:
                bit = count_trailing_zeros(changed_bits)
                changed_bits &= changed_bits - np.uint64(1)
                row = 64 * word + bit
                is_set = (bits >> np.uint64(bit)) & np.uint64(1) != 0
                increases = is_set != (row >= shape.first_inverted_input)
                _set_delta(deltas, end, row, sample, np.float32(1) if increases else np.float32(-1))
                end += 1
    else:
        old_inputs, new_inputs = old_state.view(np.float32), new_state.view(np.float32)
        for row in range(shape.input_count):
            _set_delta(deltas, end, row, sample, new_inputs[row] - old_inputs[row])
            end += new_inputs[row] != old_inputs[row]
    deltas.offsets[sample + 1] = end


@inline
def _set_delta(deltas: InputDeltas, index: int, row: int, sample: int, value: Any) -> None:
    delta = deltas.entries[unsigned(index)]
    delta.row, delta.sample, delta.value = row, sample, value


@jitable
def compute_preactivations(
    network: QNetwork, deltas: InputDeltas, activations: Activations, from_base_state: bool
) -> None:
    """Set `activations.preactivations` for the states that result from `deltas`.

    The deltas apply to the base state if `from_base_state`, or else to the states of the previous
    call with these `activations`.
    """
    for sample in range(len(activations.preactivations)):
        if from_base_state:
            sums = load_row(network.base_preactivations, 0)
        else:
            sums = load_row(activations.preactivations, sample)
        for index in range(deltas.offsets[sample], deltas.offsets[sample + 1]):
            delta = deltas.entries[unsigned(index)]
            sums = sums + delta.value * load_row(network.weights, delta.row)
        store_row(activations.preactivations, sample, sums)


@jitable
def compute_q_values(network: QNetwork, activations: Activations) -> None:
    """Set `activations.hidden` and `activations.q_values` from `activations.preactivations`."""
    shape, weights, q_values = network.shape, network.weights, activations.q_values
    for sample in range(len(q_values)):
        hidden = apply_sigmoid(load_row(activations.preactivations, sample))
        store_row(activations.hidden, sample, hidden)
    first_output_row = shape.input_count + 1
    for sample in range(len(q_values)):
        hidden, advantage_sum = load_row(activations.hidden, sample), np.float32(0)
        for action in range(shape.action_count):
            advantage = sum_lanes(hidden * load_row(weights, first_output_row + action))
            q_values[sample, action] = advantage
            advantage_sum += advantage
        if shape.dueling:
            value = sum_lanes(hidden * load_row(weights, first_output_row + shape.action_count))
            offset = value - advantage_sum / np.float32(shape.action_count)
            for action in range(shape.action_count):
                q_values[sample, action] += offset


@inline
def find_best_action(q_values: Array) -> int:
    """Return the index of the first maximum of `q_values`."""
    best_action = 0
    for action in range(1, len(q_values)):
        if q_values[action] > q_values[best_action]:
            best_action = action
    return best_action
