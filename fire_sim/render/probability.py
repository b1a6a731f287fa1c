"""Plotting of burn probability maps."""

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fire_sim.render.cells import paint_terrain
from fire_sim.render.colours import BACKGROUND, BORDER, FOREGROUND, MUTED
from fire_sim.scenarios.burn_probability import BurnProbability

_COLOUR_MAP = ListedColormap(colormaps["inferno_r"](np.linspace(0.06, 0.85, 256)))
_MAX_CELLS_PER_SIDE = 1000
_MARGIN_FRACTION = 0.12
"""The margin around the burnt area, as a fraction of its extent."""


def plot_burn_probability(burns: BurnProbability, heading: str = "") -> Figure:
    """Return a map of the burn probability of each burnt cell, over greyscale terrain.

    Args:
        burns: The result of `burn_probability`.
        heading: A line above the map.
    """
    cells = np.argwhere(burns.probability > 0)
    low, high = cells.min(axis=0), cells.max(axis=0) + 1
    margin = int(_MARGIN_FRACTION * (high - low).max()) + 4
    top, left = np.maximum(low - margin, 0).tolist()
    bottom, right = np.minimum(high + margin, burns.landscape.shape).tolist()
    step = -(-max(bottom - top, right - left) // _MAX_CELLS_PER_SIDE)
    window = np.s_[top:bottom:step, left:right:step]
    cell_km = burns.landscape.cell_size_m / 1000
    row_count = burns.landscape.shape[0]
    extent = (
        left * cell_km,
        right * cell_km,
        (row_count - bottom) * cell_km,
        (row_count - top) * cell_km,
    )

    with rc_context({"text.parse_math": False, "font.size": 9}):
        height = 1.1 + 5.6 * np.clip((bottom - top) / (right - left), 0.35, 1.2)
        figure = Figure((7.4, height), facecolor=BACKGROUND, layout="compressed")
        axes = figure.add_subplot()
        lightness = paint_terrain(burns.landscape, window).mean(axis=2)
        axes.imshow(lightness, "gray", vmin=-150, vmax=255, extent=extent, interpolation="nearest")
        image = axes.imshow(
            np.ma.masked_equal(burns.probability[window], 0),
            _COLOUR_MAP,
            vmin=0,
            extent=extent,
            interpolation="nearest",
        )
        colour_bar = figure.colorbar(
            image, label="Share of the fires that burnt the cell", aspect=30
        )
        if (burns.ignitions == burns.ignitions[0]).all():
            row, col = burns.ignitions[0] + 0.5
            axes.plot(
                col * cell_km,
                (row_count - row) * cell_km,
                "*",
                ms=11,
                mfc=BACKGROUND,
                mec=FOREGROUND,
                label="ignition",
            )
            axes.legend(loc="upper right", handletextpad=0.1)
        colour_bar.formatter = PercentFormatter(1)
        axes.set_title(heading, loc="left", size=11, weight="bold", color=FOREGROUND)
        axes.set(xlabel="km from the map's left edge", ylabel="km from its lower edge")
        axes.tick_params(colors=MUTED)
        axes.spines[:].set_color(BORDER)
    return figure
