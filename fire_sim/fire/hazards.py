"""Embers and breaches, the two mechanisms by which fire crosses a fireline.

Random values depend only on the fire's seed and the burning cell, so they are equal for every
controller.
"""

import math

from fire_sim.core import grid
from fire_sim.fire import behaviour
from fire_sim.fire.behaviour import FireBehaviour, Physics
from fire_sim.jit import inline, jitable
from fire_sim.world.terrain import Terrain

IGNITION_DELAY_MIN = 2.0
"""The delay before an ember or a breach ignites its target, in minutes at physical rates."""
REFERENCE_WIND_M_PER_S, REFERENCE_INTENSITY_KW_PER_M = 20 / 3.6, 10_000.0
"""The conditions in which the median flight distance downwind is `Embers.distance_m`."""
EMBER_DISTANCE_SIGMA, EMBER_ANISOTROPY = 0.5, 5.0
"""The log-scale sigma of flight distance, and the decay rate of its median away from downwind."""
MIN_WIDTH_IN_FLAME_LENGTHS = 1.5
"""A fireline stops flames if it is wider than this many flame lengths."""
EMISSION_STREAM, BEARING_STREAM, DISTANCE_STREAM, PHASE_STREAM, FLAME_LENGTH_STREAM = range(1, 6)
"""The streams of a cell's hashed random numbers."""


@inline
def compute_ignition_delay(physics: Physics) -> int:
    """Return the ignition delay of embers and breaches, in ticks."""
    return 1 + int(
        min(IGNITION_DELAY_MIN / (physics.cells_per_tick * physics.hazards.cell_size_m), 2.0**29)
    )


@jitable
def sample_ember_target(
    physics: Physics, terrain: Terrain, period: int, cell: int, fire_behaviour: FireBehaviour
) -> int:
    """Return the cell on which the ember of the newly ignited `cell` lands, or 0 for none.

    The flight distance is log-normal, with the median of PROPAGATOR: proportional to the wind speed
    and to the cube root of the intensity.
    """
    hazards, weather = physics.hazards, physics.periods[period]
    response = physics.responses[weather.row, terrain.cell_properties[cell].fuel]
    if (
        fire_behaviour.intensity < response.ember_threshold_kw_per_m
        or behaviour.hash_to_uniform(physics, cell, EMISSION_STREAM)
        >= hazards.ember_probability * response.embers * fire_behaviour.intensity / 1000
    ):
        return 0
    bearing = math.tau * behaviour.hash_to_uniform(physics, cell, BEARING_STREAM)
    east, north = math.sin(bearing), math.cos(bearing)
    # The Box-Muller transform.
    radius = math.sqrt(-2 * math.log(1 - behaviour.hash_to_uniform(physics, cell, DISTANCE_STREAM)))
    normal = radius * math.cos(math.tau * behaviour.hash_to_uniform(physics, cell, PHASE_STREAM))
    misalignment = east * weather.east + north * weather.north - 1
    distance = (
        hazards.ember_distance_cells
        * (weather.wind_m_per_s / REFERENCE_WIND_M_PER_S)
        * (fire_behaviour.intensity / REFERENCE_INTENSITY_KW_PER_M) ** (1 / 3)
        * math.exp(EMBER_ANISOTROPY * misalignment + EMBER_DISTANCE_SIGMA * normal)
    )
    row, col = grid.get_position(cell, terrain.stride)
    row, col = row - round(distance * north), col + round(distance * east)
    on_map = (
        0 <= row < len(terrain.cell_flags) // terrain.stride - 2 and 0 <= col < terrain.stride - 2
    )
    target = grid.get_cell_index(row, col, terrain.stride)
    return target if on_map and target != cell else 0


@jitable
def compute_front_speed(
    physics: Physics, fire_behaviour: FireBehaviour, south: float, east: float
) -> float:
    """Return the speed of a straight front with normal (`south`, `east`), relative to the head."""
    speed = 0.0
    for direction in range(len(grid.LENGTH)):
        projection = south * grid.ROW_STEP[direction] + east * grid.COL_STEP[direction]
        speed += behaviour.compute_heat_rate(physics, fire_behaviour, direction) * max(
            projection, 0.0
        )
    return min(speed / max(fire_behaviour.head, 1e-9), 1.0)


@inline
def compute_flame_length_m(
    physics: Physics, fire_behaviour: FireBehaviour, south: float, east: float
) -> float:
    """Return the flame length of a front with normal (`south`, `east`), in metres.

    It is Byram's, unless that front is a crown fire.
    """
    relative_speed = compute_front_speed(physics, fire_behaviour, south, east)
    if (
        fire_behaviour.crown_flame_length_m > 0
        and fire_behaviour.head * relative_speed > fire_behaviour.crown_fire_rate
    ):
        return fire_behaviour.crown_flame_length_m
    return float(0.0775 * (fire_behaviour.intensity * relative_speed) ** 0.46)


@inline
def breaches_line(
    physics: Physics, cell: int, fire_behaviour: FireBehaviour, direction: int, width_m: float
) -> bool:
    """Return whether the flames of `cell` cross a line of `width_m` adjacent in `direction`."""
    length_m = compute_flame_length_m(
        physics, fire_behaviour, grid.ROW_STEP[direction], grid.COL_STEP[direction]
    )
    return (
        MIN_WIDTH_IN_FLAME_LENGTHS
        * length_m
        * behaviour.hash_to_noise(physics, cell, FLAME_LENGTH_STREAM)
        >= width_m
    )
