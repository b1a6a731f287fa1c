import io

import numpy as np
import pytest

from esp_fire.evolution.plots import plot_diversity, plot_network
from esp_fire.network import Network, Shape
from fire_sim.core.validation import InputError

INVALID_MATHTEXT = r"cost in $\oops$"


def test_diversity_plot_has_a_line_for_each_subpopulation_and_burst():
    diversity = np.random.default_rng(0).random((6, 3, 4))
    diversity[:, :, 3] = np.nan
    figure = plot_diversity(diversity, [0, 0, 1, 0, 0, 0], ["a", "b", INVALID_MATHTEXT])
    figure.savefig(io.BytesIO(), dpi=30)
    *neurons, burst = figure.axes[1].lines
    np.testing.assert_array_equal([line.get_ydata() for line in neurons], diversity[:, 1, :3].T)
    assert burst.get_xdata() == [3, 3]


def test_network_plot_connects_each_weight_to_its_labelled_node():
    network = Network(Shape(2, 1, 1, recurrent=True), [[0.1, 0.2, 0.3, -0.9]])
    figure = plot_network(network, ["wind", INVALID_MATHTEXT], ["turn"], INVALID_MATHTEXT)
    figure.savefig(io.BytesIO(), dpi=30)
    names = {text.xy: text.get_text() for text in figure.axes[0].texts}
    labels_by_magnitude = [
        ({names[tuple(end)] for end in segment} - {"1"}).pop()
        for segment in figure.axes[0].collections[0].get_segments()
    ]
    assert labels_by_magnitude == ["wind", INVALID_MATHTEXT, "turn", "previous turn"]


def test_mismatched_arguments_are_rejected():
    with pytest.raises(InputError, match="expected 2 input names"):
        plot_network(Network(Shape(2, 1, 1), [[1, 1, 1]]), ["wind"])
    with pytest.raises(InputError, match="bursts"):
        plot_diversity(np.ones((5, 1, 2)), [False])
