"""A dense float64 reference implementation of the learner's update."""

import numpy as np


def decode_states(shape, states):
    """Return the network inputs [sample, input] that `states` encode."""
    if not shape.binary:
        return states.view(np.float32)[:, : shape.input_count].astype(float)
    bits = np.unpackbits(states.view(np.uint8), axis=1, bitorder="little")[:, : shape.input_count]
    return (bits ^ (np.arange(shape.input_count) >= shape.first_inverted_input)).astype(float)


def get_layers(shape, weights):
    """Return views of each stream's hidden weights and biases, and output weights and biases."""
    bias_row = shape.input_count
    outputs = (
        weights[bias_row + 1 : bias_row + 1 + shape.action_count],
        weights[bias_row + 1 + shape.action_count :],
    )
    return [
        (
            weights[:bias_row, lanes],
            weights[bias_row, lanes],
            outputs[stream][:, lanes],
            outputs[stream][:, 0],
        )
        for stream in range(1 + shape.dueling)
        for lanes in [shape.get_stream_lanes(stream)]
    ]


def _run_streams(shape, weights, inputs):
    """Yield the hidden activations and the outputs of each stream."""
    for incoming, bias, outgoing, output_bias in get_layers(shape, weights):
        hidden = 1 / (1 + np.exp(-(inputs @ incoming + bias)))
        yield hidden, hidden @ outgoing.T + output_bias


def compute_q_values(shape, weights, inputs):
    """Return the Q-values [sample, action] for `inputs`."""
    advantages, *value = [outputs for _, outputs in _run_streams(shape, weights, inputs)]
    if shape.dueling:
        return value[0] + advantages - advantages.mean(axis=1, keepdims=True)
    return advantages


def compute_loss(shape, weights, inputs, targets):
    """Return the mean squared error between the Q-values and `targets`."""
    return np.mean((compute_q_values(shape, weights, inputs) - targets) ** 2)


def compute_gradient(shape, weights, inputs, targets):
    """Return the gradient of `compute_loss` with respect to `weights`."""
    q_gradients = 2 * (compute_q_values(shape, weights, inputs) - targets) / targets.size
    output_gradients = [q_gradients]
    if shape.dueling:
        output_gradients = [
            q_gradients - q_gradients.mean(axis=1, keepdims=True),
            q_gradients.sum(1, keepdims=True),
        ]
    result = np.zeros_like(weights)
    for (hidden, _), output_gradient, layers, gradients in zip(
        _run_streams(shape, weights, inputs),
        output_gradients,
        get_layers(shape, weights),
        get_layers(shape, result),
        strict=True,
    ):
        deltas = output_gradient @ layers[2] * hidden * (1 - hidden)
        gradients[0][:], gradients[1][:] = inputs.T @ deltas, deltas.sum(axis=0)
        gradients[2][:], gradients[3][:] = output_gradient.T @ hidden, output_gradient.sum(axis=0)
    return result


class Adam:
    def __init__(self, learning_rate, clip):
        self.learning_rate, self.clip = learning_rate, clip
        self.first_moment = self.second_moment = self.step_count = 0

    def apply_step(self, weights, gradient):
        """Update `weights` in place from `gradient`."""
        gradient = gradient.clip(-self.clip, self.clip)
        self.step_count += 1
        self.first_moment = 0.9 * self.first_moment + 0.1 * gradient
        self.second_moment = 0.999 * self.second_moment + 0.001 * gradient**2
        step_size = (
            self.learning_rate * np.sqrt(1 - 0.999**self.step_count) / (1 - 0.9**self.step_count)
        )
        weights -= step_size * self.first_moment / (np.sqrt(self.second_moment) + 1e-7)
