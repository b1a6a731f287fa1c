"""The preview figure with which users check an imported scenario."""

import math
import textwrap

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fire_sim.render.cells import create_fuel_colour_table, group_fuels_by_colour
from fire_sim.render.colours import (
    BACKGROUND,
    BORDER,
    FAILURE,
    FIRELINE,
    FLAMES,
    FOREGROUND,
    MUTED,
    SUBGOAL,
)
from fire_sim.render.marks import STYLES
from fire_sim.render.panel import Panel
from fire_sim.render.recording_layers import ValuesAtRisk
from fire_sim.render.scene import Scene
from fire_sim.scenarios.ignitions import split_ignition_candidates
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.warnings import get_initial_weather
from fire_sim.world.landscape import NO_DATA, Landscape
from fire_sim.world.weather import Weather

_MAX_CELLS_PER_SIDE = 1000
_MAP_INCHES = 7.0
_IGNITION_SAMPLE_COUNT = 150
_MAX_LEGEND_TYPES = 4


def create_preview(scenario: Scenario) -> Figure:
    """Return a map of fuels, relief and ignitions, with scale, north arrow and initial wind."""
    landscape = scenario.landscape
    assert isinstance(landscape, Landscape)
    rows, cols = landscape.shape
    step = math.ceil(max(rows, cols) / _MAX_CELLS_PER_SIDE)
    map_width, map_height = (
        max(_MAP_INCHES * side / max(rows, cols), 3.6) for side in (cols, rows)
    )
    width, height = map_width + 3.2, map_height + 1.2
    is_weather_random = not isinstance(scenario.weather, tuple)
    wind = (
        Weather()
        if is_weather_random
        else get_initial_weather(scenario).rotate_wind(landscape.north_deg)
    )
    unburnt = np.broadcast_to(np.float32("nan"), landscape.shape)
    scene = Scene(
        landscape,
        (wind,),
        unburnt,
        unburnt,
        end_min=1.0,
        values=ValuesAtRisk.from_maps(landscape.values, unburnt),
    )

    with rc_context({"text.parse_math": False}):
        figure = Figure((width, height), 130, facecolor=BACKGROUND)
        axes = figure.add_axes((0.7 / width, 0.55 / height, map_width / width, map_height / height))
        panel = Panel(axes, scene, np.s_[0:rows:step, 0:cols:step], scenario.name)
        panel.set_time(0)
        panel.status.set_text(f"{rows:,} x {cols:,} cells of {landscape.cell_size_m:.4g} m")
        if is_weather_random:
            panel.wind.set_text("wind drawn\nfor each fire")
        _add_ticks(axes, rows, cols)
        _add_north_arrow(axes, landscape.north_deg)
        entries = _mark_ignitions(axes, scenario, landscape) | _create_fuel_legend(landscape)
        if len(scene.values.cells):
            entries["value at risk"] = Line2D([], [], **STYLES["value at risk"])
        axes.legend(
            entries.values(),
            entries,
            loc="upper left",
            bbox_to_anchor=(1.02, 1),
            frameon=False,
            fontsize=9,
            labelcolor=FOREGROUND,
            labelspacing=0.9,
        )
    return figure


def _add_ticks(axes: Axes, rows: int, cols: int) -> None:
    ticks = (np.unique(np.linspace(0, side - 1, 5).astype(int)) for side in (cols, rows))
    for axis, positions, name in zip((axes.xaxis, axes.yaxis), ticks, ("col", "row"), strict=True):
        axis.set_ticks(positions)
        axis.set_label_text(name, size=8, color=MUTED)
    axes.tick_params(labelsize=8, color=BORDER, labelcolor=MUTED)


def _add_north_arrow(axes: Axes, north_deg: float) -> None:
    bearing = math.radians(north_deg)
    axes.annotate(
        "N",
        (0.95, 0.97),
        (-26 * math.sin(bearing), -26 * math.cos(bearing)),
        xycoords="axes fraction",
        textcoords="offset points",
        arrowprops={"arrowstyle": "-|>", "color": FOREGROUND},
        bbox={"boxstyle": "circle,pad=0.2", "color": BACKGROUND},
        color=FOREGROUND,
        size=8,
        ha="center",
        va="center",
    )


def _mark_ignitions(axes: Axes, scenario: Scenario, landscape: Landscape) -> dict[str, Artist]:
    """Plot the fixed ignition and a sample of random ones, and return their legend entries."""
    entries: dict[str, Line2D] = {}
    if scenario.burning:
        rows, cols = np.transpose(scenario.burning)
        cell_points = max(72 * _MAP_INCHES / max(landscape.shape), 1)
        axes.plot(cols, rows, "s", ms=cell_points, color=FLAMES[1], mew=0)
        entries["already burning"] = Line2D([], [], ls="", marker="s", color=FLAMES[1])
    if isinstance(scenario.ignition, tuple):
        row, col = scenario.ignition
        (star,) = axes.plot(col, row, "*", ms=17, mfc=FAILURE, mec=BACKGROUND, zorder=6)
        entries[f"ignition, row {row}, col {col}"] = star
    split_cells = split_ignition_candidates(landscape, scenario.dispatch_cells)
    styles = ("training", "o", FIRELINE), ("test", "^", SUBGOAL)
    for candidates, (name, marker, colour) in zip(split_cells, styles, strict=True):
        rows, cols = np.divmod(
            np.random.default_rng(0).choice(candidates, _IGNITION_SAMPLE_COUNT), landscape.shape[1]
        )
        (markers,) = axes.plot(cols, rows, marker, ms=3, color=colour, mew=0)
        entries[f"some {name} ignitions"] = markers
    return dict(entries)


def _create_fuel_legend(landscape: Landscape) -> dict[str, Artist]:
    """Return a legend entry per fuel class, with its map fraction and most common fuel types."""
    cell_counts = np.bincount(landscape.fuel.ravel(), minlength=NO_DATA + 1)
    colours = create_fuel_colour_table(landscape) / 255
    swatches: dict[str, Artist] = {}
    for name, members in group_fuels_by_colour(landscape).items():
        if fraction := cell_counts[members].sum() / landscape.fuel.size:
            types = list(landscape.count_cells_by_type(name))
            if len(types) > _MAX_LEGEND_TYPES:
                types[_MAX_LEGEND_TYPES - 1 :] = [f"{len(types) - _MAX_LEGEND_TYPES + 1} more"]
            lines = f"{name}, {fraction:.1%}", *textwrap.wrap(", ".join(types), 26)
            swatches["\n".join(lines)] = Patch(color=tuple(colours[members[-1]]))
    return swatches
