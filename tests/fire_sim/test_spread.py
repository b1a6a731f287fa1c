import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_sim import FUELS, Embers, Fuel, Landscape, Scenario, Weather, simulate
from fire_sim.core import grid
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread, timing_wheel
from fire_sim.fire.behaviour import BACK, NEVER
from fire_sim.scenarios.initial_conditions import sample_initial_conditions
from fire_sim.world.landscape import NO_DATA
from tests.fire_helpers import burn_with_cuts, create_unstarted_fire, get_ignition_ticks
from tests.reference import automaton
from tests.scenario_factories import (
    GRASS,
    WATER,
    create_grass_fuel,
    create_map_scenario,
    create_random_fuel,
)

seeds = st.integers(0, 2**32)


@pytest.mark.parametrize("has_hazards", [False, True], ids=["heat only", "with hazards"])
@given(seeds, st.integers(1, 13), st.integers(1, 13), st.booleans())
def test_ignition_ticks_match_reference_automaton(has_hazards, seed, rows, cols, hilly):
    rng = np.random.default_rng(seed)
    fuel = create_random_fuel(rng, rows, cols, barriers=rng.uniform(0, 0.3))
    fuel[(rng.random(fuel.shape) < 0.03) & (fuel != GRASS)] = NO_DATA
    weather = tuple(
        Weather(
            start_min=start,
            wind_speed_kmh=rng.uniform(0, 40),
            wind_from_deg=rng.uniform(0, 360),
            humidity_percent=rng.uniform(20, 100),
        )
        for start in np.cumsum([0, *rng.uniform(0.01, 1.5, 4)])
    )
    elevation = rng.uniform(0, 5, fuel.shape) if hilly else None
    burning = tuple(map(tuple, rng.integers(fuel.shape, size=(rng.integers(3), 2)).tolist()))
    scenario = create_map_scenario(fuel, elevation, weather=weather, burning=burning, pace=None)
    if has_hazards:
        embers = Embers(chance=rng.uniform(0.01, 1), distance_m=rng.uniform(10, 500))
        scenario = scenario.replace(embers=embers if seed % 4 else None, breaches=seed % 4 != 1)
    conditions = sample_initial_conditions(scenario, rng, False)
    # Short burn durations make cells burn out while they still emit heat, and end the fire early.
    responses = conditions.physics.responses.copy()
    responses["burn_cells"] *= rng.uniform(0, 0.3)
    responses["min_burn_duration"] = 0
    responses["flat_behaviour"][..., BACK] += 2
    responses["behaviour_by_forcing"][..., BACK, :] += 2
    responses["crown_fire_m_per_min"] = rng.uniform(2, 30, responses.shape)
    responses["crown_flame_length_m"] = rng.choice([0, 5.5], responses.shape)
    map_cells = np.flatnonzero(conditions.terrain.cell_properties["fuel"] != NO_DATA)
    delayed = np.c_[rng.choice(map_cells, 3), rng.integers(1, 400, 3)][
        : has_hazards * rng.integers(4)
    ]
    ignitions = np.concatenate([conditions.physics.extra_ignitions, delayed], dtype=np.int32)
    physics = conditions.physics._replace(responses=responses, extra_ignitions=ignitions)
    conditions = conditions._replace(physics=physics)
    count = len(map_cells) // 3 if has_hazards else 12
    ticks = np.sort(rng.choice(np.arange(1, 300), count, replace=False))
    cells, widths_m = rng.choice(map_cells, count), rng.integers(1, 20, count) / 2

    fire = Workspace().prepare_fire(conditions.terrain, conditions.physics)
    spread.run_fire(
        fire, conditions.ignition_cell, 100, NEVER, True
    )  # a previous run must not affect the next
    burn_with_cuts(fire, conditions.ignition_cell, ticks, cells, widths_m)

    cuts = dict(zip(ticks.tolist(), zip(cells.tolist(), widths_m, strict=True), strict=True))
    expected = automaton.compute_ignition_ticks(scenario, conditions, cuts)
    np.testing.assert_array_equal(get_ignition_ticks(fire), expected)


@pytest.mark.parametrize("fuel", [[GRASS] * 3, [GRASS, WATER, GRASS, GRASS, GRASS]])
def test_delays_longer_than_timing_wheel_match_reference_automaton(fuel):
    scenario = create_map_scenario([fuel], pace=0.007)
    conditions, _ = create_unstarted_fire(scenario)
    late = np.array(
        [(grid.get_cell_index(0, 0, len(fuel) + 2), 2 * timing_wheel.WHEEL_TICKS + 5)], np.int32
    )
    conditions = conditions._replace(physics=conditions.physics._replace(extra_ignitions=late))
    fire = Workspace().prepare_fire(conditions.terrain, conditions.physics)
    spread.run_fire(fire, conditions.ignition_cell, NEVER, NEVER, True)
    expected = automaton.compute_ignition_ticks(scenario, conditions, {})
    assert expected.max() > timing_wheel.WHEEL_TICKS
    np.testing.assert_array_equal(get_ignition_ticks(fire), expected)


def test_wind_change_takes_effect_at_start_min():
    steady = create_map_scenario(
        create_grass_fuel(15, 31), weather=(Weather(wind_speed_kmh=15),), pace=None
    )
    reversed_wind = Weather(start_min=2, wind_speed_kmh=15, wind_from_deg=90)
    before = simulate(steady).arrival_min
    after = simulate(steady.replace(weather=(*steady.weather, reversed_wind))).arrival_min
    np.testing.assert_array_equal(before[before < 2], after[before < 2])
    assert after[7, 0] < before[7, 0]
    assert after[7, 30] > before[7, 30]


@pytest.mark.parametrize(
    "change",
    [{"spread": 2}, {"threshold": 3}, {"burn_time": 0.2}],
    ids=lambda change: next(iter(change)),
)
def test_each_fuel_property_affects_arrival_times(change):
    fuel = create_random_fuel(np.random.default_rng(0), 15, 17, barriers=0)

    def simulate_arrival_times(trees):
        landscape = Landscape(fuel, FUELS | {"trees": trees})
        return simulate(Scenario(landscape=landscape, weather=(Weather(),))).arrival_min

    assert not np.array_equal(
        simulate_arrival_times(Fuel(**change)), simulate_arrival_times(Fuel()), equal_nan=True
    )


def sample_closed_line(rng, size):
    """Return the rows and columns of a random eight-connected loop round the map's centre."""
    count = rng.integers(4, 9)
    bearings = (np.arange(count) + rng.uniform(0, 0.8, count)) * math.tau / count
    corners = np.rint(rng.uniform(6, size // 2 - 1, count) * [np.cos(bearings), np.sin(bearings)]).T
    sides = [
        np.linspace(a, b, int(abs(b - a).max()) + 1)
        for a, b in zip(corners, np.roll(corners, -1, 0), strict=True)
    ]
    return (np.floor(np.concatenate(sides) + 0.5).astype(int) + size // 2).T


@pytest.mark.slow
@pytest.mark.parametrize("barrier", ["fireline", "river"])
def test_fire_never_crosses_closed_barrier(barrier):
    rng, workspace, size, burnt = np.random.default_rng(0), Workspace(), 25, 0
    for _ in range(10_000):
        rows, cols = sample_closed_line(rng, size)
        fuel = create_grass_fuel(size, size)
        if barrier == "river":
            fuel[rows, cols] = WATER
        wind = Weather(wind_speed_kmh=rng.uniform(0, 60), wind_from_deg=rng.uniform(0, 360))
        conditions = sample_initial_conditions(
            create_map_scenario(fuel, weather=(wind,), pace=None), rng, False
        )
        fire = workspace.prepare_fire(conditions.terrain, conditions.physics)
        cuts = grid.get_cell_index(rows, cols, size + 2)[: None if barrier == "fireline" else 0]
        burn_with_cuts(fire, conditions.ignition_cell, 1, cuts)
        assert fire.counters.escaped_at == NEVER
        burnt += fire.counters.ignited_count
    assert burnt > 10_000 * 50


def test_cut_blocks_active_diagonal_heat_transfer():
    fuel = np.array([[GRASS, WATER], [GRASS, GRASS]], np.uint8)
    conditions, fire = create_unstarted_fire(create_map_scenario(fuel, ignition=(0, 0)))
    burn_with_cuts(fire, conditions.ignition_cell, 50, [grid.get_cell_index(1, 0, 4)])
    assert (
        spread.get_heat_slot(fire, grid.get_cell_index(1, 1, 4)).offset < 0
    )  # it has accumulated heat
    assert fire.counters.ignited_count == 1


@pytest.mark.parametrize("crossed", [(1, 0), (1, 1)])
def test_cut_blocks_active_long_step_heat_transfer(crossed):
    wind = Weather(wind_speed_kmh=40, wind_from_deg=333)
    conditions, fire = create_unstarted_fire(
        create_map_scenario(create_grass_fuel(3, 2), ignition=(0, 0), weather=(wind,), noise=0)
    )
    spread.run_fire(fire, conditions.ignition_cell, 10, NEVER, True)
    far_side = spread.get_heat_slot(fire, grid.get_cell_index(2, 1, 4))
    assert far_side.rate > 0
    spread.cut_cell(fire, grid.get_cell_index(*crossed, 4), 4.0)
    assert far_side.rate == 0


def test_initially_burning_cells_ignite_at_minute_0():
    fuel = create_grass_fuel(9, 30)
    fuel[2, 25] = WATER
    burning = tuple((row, 25) for row in range(9))
    scenario = create_map_scenario(fuel, ignition=(4, 25), burning=burning)
    arrival = simulate(scenario).arrival_min
    assert {*map(tuple, np.argwhere(arrival == 0).tolist())} == {*burning} - {(2, 25)}
    assert np.isfinite(arrival).sum() == fuel.size - 1


def test_interior_no_data_is_impassable_barrier_and_not_border():
    fuel = create_grass_fuel(9, 9)
    fuel[2:7, 2:7] = NO_DATA
    fuel[3:6, 3:6] = GRASS
    enclosed = simulate(create_map_scenario(fuel))
    assert (enclosed.burnt_cells, enclosed.escaped) == (9, False)
    terrain, hole = enclosed.initial_conditions.terrain, grid.get_cell_index(2, 4, 11)
    assert terrain.cell_flags[hole] == grid.BARRIER | grid.IMPASSABLE
    assert terrain.cell_properties[hole].fuel != NO_DATA
    fuel[:2, 4] = NO_DATA
    assert simulate(create_map_scenario(fuel)).escaped
