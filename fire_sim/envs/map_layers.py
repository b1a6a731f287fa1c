"""Map observations for convolutional networks: a window of the observable state, as bytes."""

import math
from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.core.grid import CUT, FUEL, IGNITED, PLANNED_LINE
from fire_sim.crews.state import LOST
from fire_sim.crews.traversal_costs import can_enter, get_nominal_cut_cost
from fire_sim.episode.state import Episode
from fire_sim.fire import spread
from fire_sim.jit import Array, inline, kernel

MAP_LAYERS = (
    "fuel",
    "cutting effort",
    "impassable",
    "elevation",
    "values",
    "burning",
    "burnt",
    "forecast",
    "line",
    "planned line",
    "crew",
    "teammates",
    "wind east",
    "wind north",
    "pace",
    "cutting speed",
    "first subgoal",
)
"""The layer names: the fields of `_CellLayers`, the crew positions, then the uniform layers."""


class _CellLayers(NamedTuple):
    """The value of each per-cell layer at one cell, in [0, 1]."""

    fuel: float
    cutting_effort: float
    impassable: float
    elevation: float
    values: float
    burning: float
    burnt: float
    forecast: float
    line: float
    planned_line: float


_CELL_LAYER_COUNT = len(_CellLayers._fields)
_IMPASSABLE_LAYER, _CREW_LAYER, _TEAMMATES_LAYER = map(
    MAP_LAYERS.index, ("impassable", "crew", "teammates")
)
_MAX_CELL_VALUE = 1000
_FORECAST_HALF_PIXELS = 16
"""The forecast layer is 1/2 where fire arrives in the time to cut this many pixels of grass."""


@kernel
def fill_map_layers(
    episode: Episode,
    top_left: tuple[int, int],
    cells_per_pixel: int,
    first_subgoal: bool,
    all_crews: bool,
    spread_rates: Array,
    layers: Array,
) -> None:
    """Write the active crew's map observation into `layers`.

    A pixel takes the maximum over its cells, so that a line one cell wide stays visible. Only
    cells on the map are visited, so the time is bounded by the map's area plus the pixel count.

    Args:
        episode: The episode to observe.
        top_left: The (row, col) of the window's north-west cell, which can be off the map.
        cells_per_pixel: The side of a pixel, in cells.
        first_subgoal: Whether the next subgoal is the crew's first.
        all_crews: Whether to show the other crews and their planned lines.
        spread_rates: The relative spread rate of each fuel class.
        layers: The zero-filled output, indexed by [layer, y, x].
    """
    stride = episode.fire.terrain.stride
    size = layers.shape[1]
    active_crew = episode.status.active_crew
    row_count, column_count = len(episode.fire.cell_flags) // stride - 2, stride - 2
    for y in range(size):
        top = top_left[0] + y * cells_per_pixel
        bottom = top + cells_per_pixel
        for x in range(size):
            left = top_left[1] + x * cells_per_pixel
            right = left + cells_per_pixel
            if top < 0 or left < 0 or bottom > row_count or right > column_count:
                layers[_IMPASSABLE_LAYER, y, x] = 255
            if right <= 0 or left >= column_count:
                continue
            for row in range(max(top, 0), min(bottom, row_count)):
                for col in range(max(left, 0), min(right, column_count)):
                    cell = grid.get_cell_index(row, col, stride)
                    values = _compute_cell_layers(
                        episode, cell, cells_per_pixel, all_crews, spread_rates
                    )
                    for layer in range(_CELL_LAYER_COUNT):
                        layers[layer, y, x] = max(
                            layers[layer, y, x], _quantise_fraction(values[layer])
                        )
    for index in range(episode.parameters.crew_count):
        row, col = grid.get_position(episode.crews[index].cell, stride)
        y, x = (row - top_left[0]) // cells_per_pixel, (col - top_left[1]) // cells_per_pixel
        is_visible = index == active_crew or (all_crews and episode.crews[index].state != LOST)
        if is_visible and 0 <= y < size and 0 <= x < size:
            layers[_CREW_LAYER if index == active_crew else _TEAMMATES_LAYER, y, x] = 255
    forecast_summary = episode.forecast_summary
    uniform_values = (
        0.5 + 0.3 * forecast_summary.wind * math.sin(forecast_summary.downwind),
        0.5 + 0.3 * forecast_summary.wind * math.cos(forecast_summary.downwind),
        forecast_summary.pace / (1 + forecast_summary.pace),
        1 / (1 + episode.crews[active_crew].cut_ticks / episode.parameters.cut_ticks),
        1.0 * first_subgoal,
    )
    for layer in range(len(uniform_values)):
        for y in range(size):
            for x in range(size):
                layers[_TEAMMATES_LAYER + 1 + layer, y, x] = _quantise_fraction(
                    uniform_values[layer]
                )


@inline
def _compute_cell_layers(
    episode: Episode, cell: int, cells_per_pixel: int, all_crews: bool, spread_rates: Array
) -> _CellLayers:
    fire, status = episode.fire, episode.status
    flags = fire.cell_flags[cell]
    heights = fire.terrain.heights
    crew = episode.crews[status.active_crew]
    has_fuel, is_burning = flags & FUEL != 0, spread.is_burning(fire, cell)
    relative_height = heights[cell] - heights[crew.cell] if len(heights) else 0.0
    excess_value = episode.excess_value[cell] if len(episode.excess_value) and has_fuel else 0.0
    imminence = 0.0
    if has_fuel and status.observes_forecast and episode.forecast[cell]:
        time_remaining = max(episode.forecast[cell] - status.now, 0) / episode.parameters.cut_ticks
        imminence = 1 / (1 + time_remaining / (_FORECAST_HALF_PIXELS * cells_per_pixel))
    return _CellLayers(
        fuel=has_fuel * (0.25 + 0.75 * spread_rates[fire.terrain.cell_properties[cell].fuel]),
        cutting_effort=has_fuel * get_nominal_cut_cost(episode.traversal_costs, crew, cell) / 4,
        impassable=1.0 * (not can_enter(episode.traversal_costs, crew, cell)),
        elevation=0.5 + relative_height / (64 * cells_per_pixel),
        values=math.log1p(excess_value) / math.log(_MAX_CELL_VALUE) if excess_value > 0 else 0.0,
        burning=1.0 * is_burning,
        burnt=1.0 * (flags & IGNITED != 0 and not is_burning),
        forecast=imminence,
        line=1.0 * (flags & CUT != 0),
        planned_line=1.0 * (all_crews and flags & PLANNED_LINE != 0),
    )


@inline
def _quantise_fraction(fraction: float) -> np.uint8:
    """Clip `fraction` to [0, 1], and scale it to the nearest integer from 0 to 255."""
    return np.uint8(255 * min(max(fraction, 0.0), 1.0) + 0.5)
