"""Plots of subpopulation diversity and of a network's weights."""

from collections.abc import Sequence
from math import ceil

import networkx as nx
import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from esp_fire.network import Network
from fire_sim.core.validation import InputError

POSITIVE_COLOUR, NEGATIVE_COLOUR, OUTLINE_COLOUR = "#0072B2", "#D55E00", "#666666"


def plot_diversity(
    diversity: ArrayLike, bursts: ArrayLike, names: Sequence[str] | None = None
) -> Figure:
    """Plot diversity by generation, with a panel per network and a line per subpopulation.

    Args:
        diversity: `Optimiser.diversity()` after each `tell`.
        bursts: `Optimiser.burst` after each `tell`.
        names: A title for each network.
    """
    spread, burst_mask = np.asarray(diversity, float), np.asarray(bursts, bool)
    if spread.ndim != 3 or not spread.size or burst_mask.shape != spread.shape[:1]:
        raise InputError(
            "expected diversity [generation, network, neuron] and bursts [generation], "
            f"got shapes {list(spread.shape)} and {list(burst_mask.shape)}"
        )
    generation_count, network_count, neuron_count = spread.shape
    titles = _resolve_labels(names, network_count, "network")
    column_count = min(network_count, 2 if network_count <= 8 else 4)
    row_count = ceil(network_count / column_count)
    figure = Figure((3 + 3.6 * column_count, 1.4 + 2 * row_count), layout="constrained")
    panels = figure.subplots(
        row_count, column_count, sharex=True, sharey=True, squeeze=False
    ).ravel()
    plotted_neurons = np.flatnonzero(np.isfinite(spread).any(axis=(0, 1)))
    colours = colormaps["viridis"](np.arange(neuron_count) * 0.9 / plotted_neurons.max(initial=1))
    generations = np.arange(1, generation_count + 1)
    for panel, title, history in zip(panels, titles, spread.swapaxes(0, 1), strict=False):
        for neuron in plotted_neurons:
            label = f"neuron {neuron + 1}"
            panel.plot(
                generations, history[:, neuron], color=colours[neuron], linewidth=1, label=label
            )
        for generation in generations[burst_mask]:
            panel.axvline(generation, color=NEGATIVE_COLOUR, linestyle=":", zorder=0, label="burst")
        panel.set_title(title, parse_math=False)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.spines[["top", "right"]].set_visible(False)
    for panel in panels[network_count:]:
        panel.set_visible(False)
    panels[0].set_ylim(bottom=0)
    handles, labels = panels[0].get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(
        legend.values(), legend, loc="outside right center", frameon=False, fontsize="small"
    )
    figure.supxlabel("Generation")
    figure.supylabel("Spread of weights")
    return figure


def plot_network(
    network: Network,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    title: str = "",
) -> Figure:
    """Plot `network` from inputs (left) to outputs (right), with line width by weight magnitude.

    Args:
        network: The network to plot.
        inputs: A name for each input. By default they are numbered.
        outputs: A name for each output. By default they are numbered.
        title: The title of the figure.
    """
    shape = network.shape
    input_labels = _resolve_labels(inputs, shape.inputs, "input")
    output_labels = _resolve_labels(outputs, shape.outputs, "output")
    input_labels += [f"previous {name}" for name in output_labels if shape.recurrent]
    layers = [input_labels, [str(neuron + 1) for neuron in range(shape.hidden)], output_labels]
    graph = nx.Graph()
    positions: dict[tuple[int, int], tuple[int, float]] = {}
    for layer, labels in enumerate(layers):
        graph.add_nodes_from((layer, index) for index in range(len(labels)))
        positions |= {(layer, i): (layer, -(i + 0.5) / len(labels)) for i in range(len(labels))}
    column_nodes = [(0, index) for index in range(len(input_labels))]
    column_nodes[shape.inputs : shape.inputs] = [(2, index) for index in range(shape.outputs)]
    for (neuron, column), weight in np.ndenumerate(network.weights):
        graph.add_edge(column_nodes[column], (1, neuron), weight=float(weight))

    figure = Figure((8, max(3.5, 1.2 + 0.28 * max(map(len, layers)))), layout="constrained")
    panel = figure.subplots()
    edges = sorted(graph.edges(data="weight"), key=lambda edge: abs(edge[2]))
    max_magnitude = float(np.abs(network.weights).max(initial=0))
    magnitudes = [abs(weight) / max_magnitude for *_, weight in edges]
    nx.draw_networkx_edges(
        graph,
        positions,
        [edge[:2] for edge in edges],
        width=[0.2 + 3.3 * magnitude for magnitude in magnitudes],
        edge_color=[POSITIVE_COLOUR if weight > 0 else NEGATIVE_COLOUR for *_, weight in edges],
        alpha=[0.1 + 0.85 * magnitude for magnitude in magnitudes],
        ax=panel,
    )
    node_sizes = [330 if layer == 1 else 70 for layer, _ in graph]
    nx.draw_networkx_nodes(
        graph,
        positions,
        node_size=node_sizes,
        node_color="white",
        edgecolors=OUTLINE_COLOUR,
        ax=panel,
    )
    for (layer, index), position in positions.items():
        panel.annotate(
            layers[layer][index],
            position,
            (9 * (layer - 1), 0),
            textcoords="offset points",
            horizontalalignment=("right", "center", "left")[layer],
            verticalalignment="center",
            parse_math=False,
        )
    legend_handles = [
        Line2D([], [], color=colour, linewidth=3.5) for colour in (POSITIVE_COLOUR, NEGATIVE_COLOUR)
    ]
    legend_labels = [f"weight +{max_magnitude:.2g}", f"weight \N{MINUS SIGN}{max_magnitude:.2g}"]
    figure.legend(legend_handles, legend_labels, loc="outside lower center", ncols=2, frameon=False)
    panel.set(xlim=(-0.05, 2.05), ylim=(-1, 0))
    panel.set_title(title, parse_math=False)
    panel.set_axis_off()
    return figure


def _resolve_labels(names: Sequence[str] | None, count: int, kind: str) -> list[str]:
    """Return `names`, or `count` numbered labels if it is None."""
    if names is None:
        return [f"{kind} {index + 1}" for index in range(count)]
    if len(names) != count:
        raise InputError(f"expected {count} {kind} names, got {len(names)}")
    return list(names)
