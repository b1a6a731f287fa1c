"""Figures of simulated burns, each overlaid with the outline of its reference."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fire_sim import Landscape
from fire_sim.jit import Array
from fire_sim.render.cells import paint_terrain
from fire_sim.render.colours import BACKGROUND, BORDER, FLAMES, FOREGROUND, MUTED, to_rgb

WIDTH_INCHES = 10


class BurnComparison(NamedTuple):
    """A simulated and a reference burn mask, with an optional landscape as the background."""

    burnt: Array
    reference: Array
    landscape: Landscape | None = None


def plot_comparisons(
    comparisons: Mapping[str, BurnComparison], reference_label: str, credit: str = ""
) -> Figure:
    """Return a figure with one panel per comparison, titled by its key, all at the same scale."""
    burnt_positions = [
        np.argwhere(comparison.burnt | comparison.reference) for comparison in comparisons.values()
    ]
    half_height, half_width = 0.54 * np.max(
        [np.ptp(positions, axis=0) for positions in burnt_positions], axis=0
    )
    size = WIDTH_INCHES, WIDTH_INCHES / len(comparisons) * half_height / half_width + 0.7
    figure = Figure(size, facecolor=BACKGROUND, layout="constrained")
    for panel_number, ((title, comparison), positions) in enumerate(
        zip(comparisons.items(), burnt_positions, strict=True), 1
    ):
        image = np.full((*comparison.burnt.shape, 3), 255, np.uint8)
        if comparison.landscape:
            image = image // 2 + paint_terrain(comparison.landscape, np.s_[:, :]) // 2
        image[comparison.burnt] = to_rgb(FLAMES[2])
        axes = figure.add_subplot(1, len(comparisons), panel_number)
        axes.imshow(image, interpolation="nearest")
        axes.contour(comparison.reference, [0.5], colors=FOREGROUND, linewidths=0.7)
        row, col = (positions.min(axis=0) + positions.max(axis=0)) / 2
        axes.set(
            xlim=(col - half_width, col + half_width), ylim=(row + half_height, row - half_height)
        )
        axes.set(xticks=[], yticks=[])
        axes.set_title(title, size=9, color=FOREGROUND)
        axes.spines[:].set_color(BORDER)
    legend_handles = Patch(color=FLAMES[2]), Line2D([], [], color=FOREGROUND, linewidth=1)
    figure.legend(
        legend_handles,
        ["esp-fire", reference_label],
        loc="outside lower left",
        ncols=2,
        frameon=False,
    )
    figure.text(0.99, 0.04, credit, size=7.5, color=MUTED, ha="right")
    return figure
