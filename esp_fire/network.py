"""Networks of one hidden layer, stored with one row per neuron so that neurons can be swapped.

A network is a float32 array `[neuron, weight]`. A row holds the neuron's input weights, then its
output weights, then, if the network is recurrent, one weight for each of the previous outputs.
Hidden units are tanh, outputs are linear, and there is no bias: add a constant input for one.
A row of zeros is an absent neuron, and columns past the shape's width are padding.
"""

from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fire_sim.core.validation import InputError
from fire_sim.jit import Array, inline, kernel


class Shape(NamedTuple):
    """The size of a network. A recurrent one also receives the tanh of its previous outputs."""

    inputs: int
    hidden: int
    outputs: int
    recurrent: bool = False

    @property
    def width(self) -> int:
        """The number of weights of one neuron."""
        return self.inputs + self.outputs * (2 if self.recurrent else 1)

    def validate_sizes(self) -> None:
        """Raise `InputError` unless `inputs`, `hidden` and `outputs` are positive integers."""
        for name, size in zip(self._fields, self[:3], strict=False):
            if not isinstance(size, Integral) or size < 1:
                raise InputError(f"{name} must be an integer of at least 1, got {size!r}")


class Network:
    """A network to call from Python: `outputs = network(inputs)`.

    It has as many neurons as `weights` has rows, as ESP may have added or removed some.
    """

    def __init__(self, shape: Shape, weights: ArrayLike) -> None:
        shape.validate_sizes()
        values = np.asarray(weights, np.float32)
        if values.ndim != 2 or values.shape[1] < shape.width or values[:, shape.width :].any():
            raise InputError(
                f"weights must be an array [neuron, {shape.width}], got shape {list(values.shape)}"
            )
        if not np.isfinite(values).all():
            raise InputError(f"weights must be finite, got {values[~np.isfinite(values)][0]}")
        self.weights = values[values.any(axis=1), : shape.width].copy()
        self.shape = shape._replace(hidden=len(self.weights))
        self._recurrent_state = np.zeros(shape.outputs if shape.recurrent else 0, np.float32)

    def __call__(self, inputs: ArrayLike) -> Array:
        values = np.array(inputs, np.float32, ndmin=1)
        if values.shape != (self.shape.inputs,):
            raise InputError(f"expected {self.shape.inputs} inputs, got shape {list(values.shape)}")
        if not np.isfinite(values).all():
            raise InputError(f"inputs must be finite, got {values.tolist()}")
        outputs = np.empty(self.shape.outputs, np.float32)
        _run_network(self.weights, values, self._recurrent_state, outputs)
        return outputs

    def reset(self) -> None:
        """Clear the recurrent state, as at the start of an episode."""
        self._recurrent_state[:] = 0


@inline
def tanh(x: np.float32) -> np.float32:
    """Approximate tanh by Lambert's continued fraction, to within 0.0001 and inside [-1, 1]."""
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    x2 = x * x
    numerator = np.float32(135135) + x2 * (np.float32(17325) + x2 * (np.float32(378) + x2))
    denominator = np.float32(135135) + x2 * (
        np.float32(62370) + x2 * (np.float32(3150) + x2 * np.float32(28))
    )
    return x * numerator / denominator


@inline
def forward(weights: Array, inputs: Array, outputs: Array) -> None:
    """Fill `outputs` from a feed-forward network. The arrays are float32 and are not checked."""
    step(weights, inputs, outputs[:0], outputs)


@inline
def step(weights: Array, inputs: Array, memory: Array, outputs: Array) -> None:
    """Fill `outputs` from a recurrent network, and update `memory`, its recurrent state.

    `memory` has one value per output and is zero at the start of an episode.
    """
    first_output = len(inputs)
    first_memory = first_output + len(outputs)
    for k in range(len(outputs)):
        outputs[k] = 0
    for neuron in range(len(weights)):
        row = weights[neuron]
        if _has_zero_output_weights(row, first_output, len(outputs)):
            continue
        # No fast-math: a reordered sum would round differently on different machines.
        preactivation = np.float32(0)
        for i in range(len(inputs)):
            preactivation += row[i] * inputs[i]
        for k in range(len(memory)):
            preactivation += row[first_memory + k] * memory[k]
        activation = tanh(preactivation)
        for k in range(len(outputs)):
            outputs[k] += row[first_output + k] * activation
    for k in range(len(memory)):
        memory[k] = tanh(outputs[k])


@inline
def _has_zero_output_weights(row: Array, first_output: int, output_count: int) -> bool:
    """Return whether all output weights of the neuron in `row` are zero."""
    for k in range(output_count):  # noqa: SIM110, as numba cannot compile a generator
        if row[first_output + k] != 0:
            return False
    return True


@kernel
def _run_network(weights: Array, inputs: Array, memory: Array, outputs: Array) -> None:
    step(weights, inputs, memory, outputs)
