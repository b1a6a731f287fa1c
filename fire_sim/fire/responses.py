"""Lookup tables of fire behaviour by fuel and weather, at physical rates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from fire_sim.fire import ellipse
from fire_sim.fire.behaviour import (
    BACK,
    FORCING_LEVEL_COUNT,
    HEAD,
    MIN_RATE_M_PER_MIN,
    FuelResponse,
)
from fire_sim.jit import Array, RecordArray
from fire_sim.jit.records import RecordMatrix
from fire_sim.world.fuels import Fuel
from fire_sim.world.landscape import Landscape
from fire_sim.world.response import SpreadResponse
from fire_sim.world.weather import Weather, compute_class_response

GRASS_THRESHOLD = 2**24
BURN_CELLS = 6
"""Grass burns for as long as the back of its fire takes to cross this many cells."""
GRASS_KG_PER_M2 = 0.35
"""FBP's standard load. Another class has this times its threshold and its burn time."""
COMMON_FUEL_FRACTION = 0.05
"""A fuel is common if it covers this fraction of the burnable cells, or more than any other."""

_FORCING_LEVELS = np.linspace(0, 1, FORCING_LEVEL_COUNT) ** 2


class SpreadTables(NamedTuple):
    """The fire behaviour of each fuel of a map in each row of weather."""

    table: RecordMatrix[FuelResponse]
    """Indexed by [row of weather, fuel]."""
    starts_min: Array
    """The start time of each row."""
    heads_m_per_min: Array
    """For each row, the head's speed on the flat in the fuel by which pace is measured.

    That is the class `grass`, or on a map with real fuel types its fastest common fuel."""

    def find_weather_row(self, minutes: float | Array) -> Array:
        """Return the index of the row of weather in effect at `minutes`."""
        return np.asarray(np.searchsorted(self.starts_min, minutes, "right") - 1)


def compute_fuel_response(fuel: Fuel, weather: Weather) -> SpreadResponse:
    """Return the fire behaviour of a fuel class or fuel type in `weather`."""
    if fuel.fuel_type:
        return fuel.fuel_type.compute_response(weather)
    return compute_class_response(
        fuel.spread, GRASS_KG_PER_M2 * fuel.threshold * fuel.burn_time, weather
    )


@lru_cache(2)
def build_spread_tables(
    landscape: Landscape, weather: tuple[Weather, ...], hilly: bool
) -> SpreadTables:
    """Return the tables of the burnable fuels of `landscape`, with slope entries if `hilly`."""
    fuels = list(landscape.fuels.values())
    has_fuel_types = any(fuel.fuel_type for fuel in fuels)
    cover = (
        _count_burnable_cells(landscape)
        if has_fuel_types
        else np.array([fuel.spread for fuel in fuels])
    )
    starts_min = np.array([row.start_min for row in weather])
    table = FuelResponse.create_matrix(len(weather), len(fuels))
    for index in np.flatnonzero(cover):
        _fill_fuel_column(
            cast("RecordArray[FuelResponse]", table[:, index]), fuels[index], weather, hilly
        )
    if len(weather) > 1:
        _set_min_burn_durations(table, starts_min / landscape.cell_size_m)
    if has_fuel_types:
        common = cover >= min(COMMON_FUEL_FRACTION * cover.sum(), cover.max())
        heads = table["flat_behaviour"][:, common, HEAD].max(axis=1).astype(float)
    else:
        heads = np.array([row.head_m_per_min for row in weather])
    return SpreadTables(table, starts_min, heads)


@lru_cache(2)
def _count_burnable_cells(landscape: Landscape) -> Array:
    """Return the cell count of each fuel, or 0 for a fuel that does not burn."""
    is_burnable = [fuel.spread > 0 for fuel in landscape.fuels.values()]
    counts = sum(
        np.bincount(row, minlength=256) for row in landscape.fuel
    )  # by row, to save memory
    return np.where(is_burnable, np.asarray(counts)[: len(is_burnable)], 0)


def _fill_fuel_column(
    column: RecordArray[FuelResponse], fuel: Fuel, weather: Sequence[Weather], hilly: bool
) -> None:
    # A fuel type defines its own rates, so the multipliers of its class do not apply.
    column["threshold"] = GRASS_THRESHOLD * (1 if fuel.fuel_type else fuel.threshold)
    column["burn_cells"] = BURN_CELLS * (1 if fuel.fuel_type else fuel.burn_time * fuel.spread)
    column["embers"] = fuel.embers
    column["ember_threshold_kw_per_m"] = fuel.ember_threshold_kw_per_m
    for entry, row in zip(column, weather, strict=True):
        response = compute_fuel_response(fuel, row)
        entry.flat_behaviour[:] = _interpolate_response(response, response.wind_forcing)
        entry.crown_fire_m_per_min = response.crown_fire_m_per_min
        entry.crown_flame_length_m = response.crown_flame_length_m
        if hilly:
            max_forcing = response.wind_forcing + response.slope_forcing.max() or 1
            entry.wind_forcing = response.wind_forcing / max_forcing
            entry.slope_forcing[:] = response.slope_forcing / max_forcing
            entry.behaviour_by_forcing[:] = _interpolate_response(
                response, max_forcing * _FORCING_LEVELS
            )


def _interpolate_response(response: SpreadResponse, forcing: float | Array) -> tuple[Array, ...]:
    """Return the head rate, back rate, elongation index and intensity at `forcing`."""
    head, back, length_to_breadth, intensity = (
        np.asarray(np.interp(forcing, response.forcings, values))
        for values in (
            response.head_m_per_min,
            response.back_m_per_min,
            response.length_to_breadth,
            response.intensity_kw_per_m,
        )
    )
    return head, back, ellipse.compute_elongation_index(length_to_breadth), intensity


def _set_min_burn_durations(table: RecordMatrix[FuelResponse], starts: Array) -> None:
    """Set minimum burn durations, so that a cell ignited at the end of a row outlasts the change.

    Otherwise a fire would go out whenever its spread rate dropped sharply, as at night. `starts` is
    in units of the time to cross a cell at 1 m/min.
    """
    for fuel_index in range(table.shape[1]):
        column = cast("RecordArray[FuelResponse]", table[:, fuel_index])
        back = np.maximum(column["flat_behaviour"][:, BACK], MIN_RATE_M_PER_MIN)
        cells = float(column["burn_cells"][0])
        times = np.append(starts, starts[-1] + cells / back[-1] + 1)
        distances = np.append(0, np.cumsum(np.diff(times) * back))
        column["min_burn_duration"][:-1] = (
            np.interp(distances[1:-1] + cells, distances, times) - starts[1:]
        )
