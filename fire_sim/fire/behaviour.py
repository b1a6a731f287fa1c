"""The fire behaviour of one cell, from precomputed lookup tables.

Forcing is the vector sum of the effects of wind and slope. Its direction is the bearing of the
head, and its magnitude determines the spread rates and the elongation.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.fire import ellipse
from fire_sim.jit import Array, Record, RecordArray, inline, unsigned
from fire_sim.jit.records import Float32, Int32, RecordMatrix
from fire_sim.world.response import SLOPES
from fire_sim.world.terrain import Terrain, compute_slope_vector

NEVER = 2**30
"""The tick of an event that does not occur."""
NOISE_LEVEL_COUNT = 1024
FORCING_LEVEL_COUNT = 32
MIN_RATE_M_PER_MIN = 0.02
"""The lower bound on the rate that sets burn durations. A much slower fire goes out."""

HEAD, BACK, ELONGATION, INTENSITY = range(4)
"""Indices of the head rate and back rate (m/min), elongation index and head intensity (kW/m)."""


class FuelResponse(Record):
    """The fire behaviour parameters of one fuel in one row of weather."""

    threshold: Int32  # the heat at which a cell ignites, before noise
    burn_cells: Float32  # a cell burns for the time that the back takes to cross so many cells
    min_burn_duration: Float32  # in units of the time to cross a cell at 1 m/min
    embers: Float32
    ember_threshold_kw_per_m: Float32
    crown_fire_m_per_min: Float32  # with the next field, as in `SpreadResponse`
    crown_flame_length_m: Float32
    flat_behaviour: Annotated[Array, np.float32, 4]  # indexed by HEAD, BACK, ELONGATION, INTENSITY
    # The remaining fields apply to maps with elevation. Forcings are fractions of the maximum.
    wind_forcing: Float32
    slope_forcing: Annotated[Array, np.float32, len(SLOPES)]
    # The same four values, at forcings whose square roots are evenly spaced.
    behaviour_by_forcing: Annotated[Array, np.float32, (4, FORCING_LEVEL_COUNT)]


class WeatherPeriod(Record):
    """An interval of constant weather."""

    end: int  # the last tick, which is NEVER for the last period
    row: int  # the row of `Physics.responses`
    bearing: int  # the bearing index of the downwind direction
    east: float  # with `north`, the downwind unit vector
    north: float
    wind_m_per_s: float


class HazardParameters(Record):
    """The parameters of embers and breaches. See `fire_sim.fire.hazards`."""

    ember_probability: float  # per ignited cell of trees, at 1,000 kW/m
    ember_distance_cells: float  # the median flight downwind, at the reference conditions
    cell_size_m: float
    breaches: bool
    is_enabled: bool  # whether embers or breaches are enabled


_STEPS_PER_UNIT_SLOPE = (len(SLOPES) - 1) / float(SLOPES[-1])


class Physics(NamedTuple):
    """The spread parameters of one fire, in ticks and integer heat."""

    periods: RecordArray[WeatherPeriod]
    responses: RecordMatrix[FuelResponse]  # [row of weather, fuel]
    shapes: RecordArray[ellipse.SpreadShape]
    noise: Array  # equally likely factors on a threshold
    extra_ignitions: Array  # a (cell, tick) row for each ignition except the first
    hazards: HazardParameters
    cells_per_tick: float  # of a fire whose physical rate is 1 m/min
    seed: int
    direction_mask: int  # the directions of a cell's neighbours, for heat and for crews


class FireBehaviour(NamedTuple):
    """The fire behaviour of one cell in one weather period."""

    head: float  # heat per tick, for a direction weight of 1
    back: float
    intensity: float  # at the head, in kW/m
    shape: int  # the index in `Physics.shapes`
    burn_ticks: int  # if it ignites in this period
    crown_fire_rate: float  # the rate above which a front is a crown fire, in the unit of `head`
    crown_flame_length_m: float  # 0 if the fuel has no crown fire


@inline
def compute_behaviour(physics: Physics, terrain: Terrain, period: int, cell: int) -> FireBehaviour:
    """Return the fire behaviour of `cell` in the weather period with index `period`."""
    weather = physics.periods[unsigned(period)]
    response = physics.responses[unsigned(weather.row), terrain.cell_properties[cell].fuel]
    if len(terrain.heights):
        east, north = compute_slope_vector(terrain, cell)
        slope = grid.compute_distance(east, north)
        forcing = _interpolate(response.slope_forcing, slope * _STEPS_PER_UNIT_SLOPE) / (
            slope + 1e-30
        )
        east = forcing * east + float(response.wind_forcing) * weather.east
        north = forcing * north + float(response.wind_forcing) * weather.north
        level = math.sqrt(grid.compute_distance(east, north)) * (FORCING_LEVEL_COUNT - 1)
        head = _interpolate(response.behaviour_by_forcing[HEAD], level)
        back = _interpolate(response.behaviour_by_forcing[BACK], level)
        elongation = _interpolate(response.behaviour_by_forcing[ELONGATION], level)
        intensity = _interpolate(response.behaviour_by_forcing[INTENSITY], level)
        bearing = ellipse.compute_bearing_index(east, north)
    else:
        head, back = float(response.flat_behaviour[HEAD]), float(response.flat_behaviour[BACK])
        elongation, bearing = float(response.flat_behaviour[ELONGATION]), weather.bearing
        intensity = float(response.flat_behaviour[INTENSITY])
    heat_scale = int(response.threshold) * physics.cells_per_tick
    shape = int(elongation + 0.5) * ellipse.BEARING_COUNT + bearing
    return FireBehaviour(
        head * heat_scale,
        back * heat_scale,
        intensity,
        shape,
        _compute_burn_ticks(physics, response, back),
        float(response.crown_fire_m_per_min) * heat_scale,
        float(response.crown_flame_length_m),
    )


@inline
def compute_heat_rate(physics: Physics, fire_behaviour: FireBehaviour, direction: int) -> int:
    """Return the heat per tick that a burning cell emits in `direction`."""
    shape, direction = physics.shapes[unsigned(fire_behaviour.shape)], unsigned(direction)
    return int(
        fire_behaviour.head * float(shape.head[direction])
        + fire_behaviour.back * float(shape.back[direction])
        + 0.5
    )


@inline
def hash_to_uniform(physics: Physics, cell: int, stream: int) -> float:
    """Return a uniform value in [0, 1) that depends only on the seed, `cell` and `stream`.

    It is independent of the order of events, so every controller gets the same random values.
    """
    return _hash_cell(physics, cell, stream) / 2.0**32


@inline
def hash_to_noise(physics: Physics, cell: int, stream: int = 0) -> float:
    """Return a log-normal factor hashed from `cell` and `stream`. Stream 0 is for thresholds."""
    return float(
        physics.noise[unsigned(_hash_cell(physics, cell, stream) * NOISE_LEVEL_COUNT >> 32)]
    )


@inline
def _hash_cell(physics: Physics, cell: int, stream: int) -> int:
    """Return a 32-bit hash of `physics.seed`, `cell` and `stream`."""
    bits = (int(cell) * 0x61C88647 + physics.seed + stream * 0x3C6EF35F) & 0xFFFFFFFF
    bits = (bits ^ bits >> 16) * 0x21F0AAAD & 0xFFFFFFFF
    return (bits ^ bits >> 15) * 0x735A2D97 & 0xFFFFFFFF


@inline
def _compute_burn_ticks(physics: Physics, response: FuelResponse, back_rate: float) -> int:
    """Return the burn duration of a cell in ticks, for `back_rate` in m/min."""
    cells = float(response.burn_cells) / max(back_rate, MIN_RATE_M_PER_MIN)
    ticks_per_cell = 1 / physics.cells_per_tick
    return int(min(max(cells, float(response.min_burn_duration)) * ticks_per_cell + 2, NEVER))


@inline
def _interpolate(values: Array, index: float) -> float:
    """Interpolate `values` linearly at the fractional `index`, clamped to the last value."""
    lower = unsigned(int(min(index, len(values) - 2)))
    low, high = np.float64(values[lower]), np.float64(values[lower + 1])
    return float(low + (high - low) * min(index - float(lower), 1.0))
