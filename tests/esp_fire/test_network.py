import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.network import Network, Shape, forward, tanh
from fire_sim.core.validation import InputError

shapes = st.builds(Shape, st.integers(1, 23), st.integers(1, 8), st.integers(1, 4), st.booleans())


@given(shapes, st.integers(0, 1000))
def test_network_matches_matrix_reference(shape, seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, 0.5, (shape.hidden, shape.width))
    input_weights, output_weights, feedback = np.split(
        weights, [shape.inputs, shape.inputs + shape.outputs], 1
    )
    network, expected = Network(shape, weights), np.zeros(shape.outputs)
    for inputs in rng.normal(size=(4, shape.inputs)):
        recurrent_input = feedback @ np.tanh(expected) if shape.recurrent else 0
        expected = np.tanh(input_weights @ inputs + recurrent_input) @ output_weights
        np.testing.assert_allclose(network(inputs), expected, atol=1e-3)


def test_tanh_is_accurate_and_bounded():
    points = np.r_[np.linspace(-8, 8, 2001), -1e30, 1e30].astype(np.float32)
    values = np.array([tanh(x) for x in points])
    np.testing.assert_allclose(values, np.tanh(points), atol=1e-4, rtol=0)
    assert np.abs(values).max() <= 1


def test_padding_does_not_change_outputs():
    weights = np.random.default_rng(0).normal(size=(3, 7)).astype(np.float32)
    padded = np.pad(weights, ((1, 2), (0, 4)))
    inputs, outputs = np.linspace(-1, 1, 5, dtype=np.float32), np.ones(2, np.float32)
    forward(padded, inputs, outputs)
    network = Network(Shape(5, 6, 2), padded)
    assert network.shape.hidden == 3
    np.testing.assert_array_equal(network(inputs), outputs)


def test_reset_clears_recurrent_state():
    network = Network(Shape(1, 1, 1, recurrent=True), [[1, 1, 1]])
    first, second = network([0.5]), network([0.5])
    network.reset()
    assert second > first == network([0.5])


@pytest.mark.parametrize(
    ("shape", "weights", "inputs", "message"),
    [
        (Shape(0, 1, 1), [[1]], [], "inputs must be an integer"),
        (Shape(2, 1, 1), [[1, 1]], [1, 1], r"\[neuron, 3\]"),
        (Shape(2, 1, 1), [[1, 1, 1, 1]], [1, 1], r"\[neuron, 3\]"),
        (Shape(2, 1, 1), [[[1, 1, 1]]], [1, 1], r"\[neuron, 3\]"),
        (Shape(2, 1, 1), [[1, np.nan, 1]], [1, 1], "weights must be finite"),
        (Shape(2, 1, 1), [[1, 1, 1]], [1, 1, 1], "expected 2 inputs"),
        (Shape(2, 1, 1), [[1, 1, 1]], [1, np.inf], "inputs must be finite"),
    ],
)
def test_invalid_arguments_are_rejected(shape, weights, inputs, message):
    with pytest.raises(InputError, match=message):
        Network(shape, weights)(inputs)
