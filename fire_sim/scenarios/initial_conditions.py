"""Sampling of a fire's initial conditions: its map, ignition, weather and pace."""

import math
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.core.validation import InputError, require_memory
from fire_sim.crews.traversal_costs import TraversalCosts, compute_traversal_costs
from fire_sim.episode.workspace import ThreadLocalWorkspace
from fire_sim.fire import ellipse, spread
from fire_sim.fire.behaviour import MIN_RATE_M_PER_MIN, NEVER, HazardParameters, Physics
from fire_sim.fire.physics import (
    NO_HAZARDS,
    THESIS_CLOCK,
    THESIS_THRESHOLD,
    Clock,
    build_thesis_physics,
    build_weather_periods,
    compute_noise_levels,
    create_clock,
)
from fire_sim.fire.responses import SpreadTables, build_spread_tables
from fire_sim.fire.spread import Fire
from fire_sim.jit import Array
from fire_sim.scenarios.ignitions import sample_additional_ignitions, sample_ignition
from fire_sim.scenarios.model import DOZER, Scenario
from fire_sim.world.landscape import Landscape
from fire_sim.world.terrain import Terrain
from fire_sim.world.weather import Weather

MAX_SAMPLING_ATTEMPTS = 100
BYTES_PER_CELL = 68
"""The memory per map cell, for a fire that burns every cell and the crews' search buffers."""
PACE_GROWTH_FACTOR = 4
"""Pace is measured from dispatch until the unsuppressed fire has grown by this factor."""

MAX_IGNITION_DELAY_FRACTION = 0.6
"""The latest ignition of an additional fire, as a fraction of the first's time to dispatch."""

_compute_traversal_costs_cached = lru_cache(2)(compute_traversal_costs)
_has_roads = lru_cache(2)(attrgetter("has_roads"))
_thread_local = ThreadLocalWorkspace()


class InitialConditions(NamedTuple):
    """The sampled map, weather and physics of one fire at its ignition."""

    landscape: Landscape
    traversal_costs: TraversalCosts
    weather: tuple[Weather, ...]  # its minutes pass `clock.speedup` times as fast as the crews'
    ignition: tuple[int, int]
    clock: Clock
    physics: Physics
    spread_tables: SpreadTables
    pace: float  # measured in the weather after dispatch

    @property
    def terrain(self) -> Terrain:
        return self.traversal_costs.terrain

    @property
    def ignition_cell(self) -> int:
        """The flat index of the ignition cell."""
        return grid.get_cell_index(*self.ignition, self.terrain.stride)


def sample_initial_conditions(
    scenario: Scenario, rng: np.random.Generator, use_test_region: bool, pace_scale: float = 1.0
) -> InitialConditions:
    """Sample a map, an ignition on fuel, the weather and the pace from `scenario`.

    `use_test_region` selects the region of random ignitions. `pace_scale` multiplies the speed of
    the fire.
    """
    cell_count = math.prod(scenario.landscape.shape)
    require_memory(BYTES_PER_CELL * cell_count, f"a map of {cell_count:,} cells")
    has_fixed_map = isinstance(scenario.landscape, Landscape)
    for _ in range(1 if has_fixed_map else MAX_SAMPLING_ATTEMPTS):
        source = scenario.landscape
        landscape = source if isinstance(source, Landscape) else source.sample_landscape(rng)
        traversal_costs = (
            _compute_traversal_costs_cached(landscape)
            if has_fixed_map
            else compute_traversal_costs(landscape)
        )
        terrain = traversal_costs.terrain
        ignition = sample_ignition(scenario, landscape, use_test_region, rng)
        if terrain.cell_flags[grid.get_cell_index(*ignition, terrain.stride)] & grid.FUEL:
            break
    else:
        raise InputError(f"the ignition of {scenario.name} at {ignition} is not on fuel; move it")

    weather = scenario.weather
    if not isinstance(weather, tuple):
        weather = weather.sample_weather_rows(rng)
    if landscape.north_deg:
        weather = _rotate_weather_to_grid(weather, landscape.north_deg)
    common_fields = landscape, traversal_costs, weather, ignition
    if scenario.rules == "thesis":
        physics = build_thesis_physics()._replace(seed=int(rng.integers(2**32)))
        pace = 1 / THESIS_THRESHOLD
        head_speeds = np.array([pace * scenario.cutting_m_per_min])
        responses = SpreadTables(physics.responses, np.zeros(1), head_speeds)
        return InitialConditions(*common_fields, THESIS_CLOCK, physics, responses, pace)

    responses = build_spread_tables(landscape, weather, hilly=len(terrain.heights) > 0)
    pace_factor = 1 + scenario.pace_spread * rng.uniform(-1, 1)
    seed = int(rng.integers(2**32))
    burning = _create_ignition_array(
        () if scenario.has_random_ignitions else scenario.burning, terrain.stride
    )

    def create_conditions(speedup: float, physical_pace: float) -> InitialConditions:
        cutting_m_per_min = scenario.cutting_m_per_min
        max_crew_speed = _get_max_crew_speed(scenario)
        clock = create_clock(
            responses, landscape.cell_size_m, cutting_m_per_min, speedup, max_crew_speed
        )
        physics = Physics(
            periods=build_weather_periods(weather, responses, clock),
            responses=responses.table,
            shapes=ellipse.build_shape_table(),
            noise=compute_noise_levels(scenario.noise),
            extra_ignitions=burning,
            hazards=_create_hazard_parameters(scenario, landscape.cell_size_m),
            cells_per_tick=speedup * clock.tick_min / landscape.cell_size_m,
            seed=seed,
            direction_mask=grid.NEIGHBOUR_MASK,
        )
        return InitialConditions(*common_fields, clock, physics, responses, speedup * physical_pace)

    head_m_per_min = float(responses.heads_m_per_min[0])
    if len(weather) > 1:
        head_m_per_min = _measure_head_speed_after_dispatch(scenario, create_conditions(1.0, 0.0))
    physical_pace = max(head_m_per_min, MIN_RATE_M_PER_MIN) / scenario.cutting_m_per_min
    pace_speedup = 1 if scenario.pace is None else scenario.pace * pace_factor / physical_pace
    conditions = create_conditions(pace_scale * pace_speedup, physical_pace)
    return _add_additional_fires(scenario, conditions, rng) if scenario.fires > 1 else conditions


def burn_until_dispatch(scenario: Scenario, conditions: InitialConditions, fire: Fire) -> None:
    """Simulate `fire` from ignition until dispatch, or until it reaches the map's edge."""
    if scenario.dispatch_min:
        tick = conditions.clock.convert_to_tick(scenario.dispatch_min / conditions.clock.speedup)
        spread.run_fire(fire, conditions.ignition_cell, tick, NEVER, False)
    else:
        spread.run_fire(fire, conditions.ignition_cell, NEVER, scenario.dispatch_cells, False)


def _add_additional_fires(
    scenario: Scenario, conditions: InitialConditions, rng: np.random.Generator
) -> InitialConditions:
    """Return `conditions` with a delayed ignition for each fire after the first."""
    fire = _thread_local.workspace.prepare_fire(conditions.terrain, conditions.physics)
    first_fire_scenario = scenario.replace(
        dispatch_cells=max(2 * scenario.dispatch_cells // (scenario.fires + 1), 1)
    )
    burn_until_dispatch(first_fire_scenario, conditions, fire)
    positions = sample_additional_ignitions(scenario, conditions.terrain, conditions.ignition, rng)
    additional_ignitions = _create_ignition_array.__wrapped__(positions, conditions.terrain.stride)
    additional_ignitions[:, 1] = (
        1
        + rng.uniform(0, MAX_IGNITION_DELAY_FRACTION, len(additional_ignitions)) * fire.counters.now
    )
    burning = np.concatenate([conditions.physics.extra_ignitions, additional_ignitions])
    return conditions._replace(physics=conditions.physics._replace(extra_ignitions=burning))


def _get_max_crew_speed(scenario: Scenario) -> float:
    """Return the highest cutting or driving speed of any crew, relative to a dozer's cutting."""
    has_roads = _has_roads(scenario.landscape)
    return max(
        max(crew.cutting, crew.driving, has_roads * crew.road_driving)
        for crew in scenario.team or (DOZER,)
    )


def _create_hazard_parameters(scenario: Scenario, cell_size_m: float) -> HazardParameters:
    if not (scenario.embers or scenario.breaches):
        return NO_HAZARDS
    embers = scenario.embers
    return HazardParameters(
        ember_probability=embers.chance if embers else 0.0,
        ember_distance_cells=embers.distance_m / cell_size_m if embers else 0.0,
        cell_size_m=cell_size_m,
        breaches=scenario.breaches,
        is_enabled=True,
    )


def _measure_head_speed_after_dispatch(
    scenario: Scenario, physical_conditions: InitialConditions
) -> float:
    """Return the head speed in m/min, averaged over the cells that ignite after dispatch."""
    fire = _thread_local.workspace.prepare_fire(
        physical_conditions.terrain, physical_conditions.physics
    )
    burn_until_dispatch(scenario, physical_conditions, fire)
    dispatch_cell_count = int(fire.counters.ignited_count)
    spread.run_fire(
        fire,
        physical_conditions.ignition_cell,
        NEVER,
        PACE_GROWTH_FACTOR * max(dispatch_cell_count, 25),
        True,
    )
    ignition_ticks = fire.cells["ignited_at"][
        fire.ignited_cells[dispatch_cell_count : fire.counters.ignited_count]
    ]
    head_speeds = physical_conditions.spread_tables.heads_m_per_min
    periods = physical_conditions.physics.periods
    cell_head_speeds = head_speeds[periods["row"][np.searchsorted(periods["end"], ignition_ticks)]]
    return float(cell_head_speeds.mean() if len(cell_head_speeds) else head_speeds.max())


@lru_cache(2)
def _create_ignition_array(positions: tuple[tuple[int, int], ...], stride: int) -> Array:
    """Return a (cell, ignition tick) row for each of `positions`, with every tick set to 0."""
    cells = [(grid.get_cell_index(row, col, stride), 0) for row, col in positions]
    return np.array(cells, np.int32).reshape(-1, 2)


@lru_cache(2)
def _rotate_weather_to_grid(weather: tuple[Weather, ...], north_deg: float) -> tuple[Weather, ...]:
    """Convert the wind directions from true bearings to bearings from the top of the map."""
    return tuple(period.rotate_wind(north_deg) for period in weather)


def add_wind_shift(
    scenario: Scenario, conditions: InitialConditions, dispatch_tick: int, rng: np.random.Generator
) -> InitialConditions:
    """Return `conditions` with a wind shift that occurs before any team can enclose the fire."""
    assert scenario.wind_shift_deg
    clock = conditions.clock
    delay_cuts = (
        rng.uniform(0.5, 2.5) * math.sqrt(scenario.dispatch_cells) * 2 / max(scenario.crews, 2)
    )
    shift_min = (dispatch_tick + 1 + delay_cuts * clock.cut_ticks) * clock.tick_min * clock.speedup
    shift_deg = rng.uniform(*scenario.wind_shift_deg) * rng.choice((-1, 1))
    before = [period for period in conditions.weather if period.start_min < shift_min]
    after = [before[-1].replace(start_min=shift_min), *conditions.weather[len(before) :]]
    shifted = [period.rotate_wind(shift_deg) for period in after]
    weather = (*before, *shifted)
    physics = conditions.physics._replace(
        periods=build_weather_periods(weather, conditions.spread_tables, clock)
    )
    return conditions._replace(weather=weather, physics=physics)
