"""Tests of whole episodes: outcomes, routes, recordings and invalid actions."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.control import Flank, FunctionController, NoCrews
from fire_sim import (
    SCENARIOS,
    Crew,
    InputError,
    Order,
    RandomLandscape,
    Stepper,
    Weather,
    draw,
    record_episode,
)
from fire_sim.core import grid
from fire_sim.episode.outcomes import compute_outcome
from fire_sim.episode.workspace import MAX_ROUTE_STEPS, Workspace
from fire_sim.fire import containment
from tests.scenario_factories import (
    BARE,
    GRASS,
    TREES,
    WATER,
    create_grass_fuel,
    create_map_scenario,
    create_random_fuel,
)
from tests.scripted import (
    SQUARE,
    create_incident_with_start,
    create_waypoint_controller,
)


def test_closed_fireline_contains_fire_and_damage_equals_its_area():
    incident = create_incident_with_start(
        SQUARE[0], create_map_scenario(create_grass_fuel(41, 51), pace=0.02)
    )
    outcome = record_episode(incident, create_waypoint_controller(SQUARE)).outcome
    assert (outcome.outcome, outcome.crews_lost) == ("contained", 0)
    assert (outcome.cut_cells, outcome.damage) == (100, 25 * 27)


def test_open_fireline_does_not_contain_slow_fire():
    incident = create_incident_with_start(
        SQUARE[0], create_map_scenario(create_grass_fuel(41, 51), pace=0.02)
    )
    open_line_controller = create_waypoint_controller([*SQUARE[:-1], (10, 12)])
    assert record_episode(incident, open_line_controller).outcome.outcome == "escaped"
    assert record_episode(incident, NoCrews()).outcome.outcome == "escaped"


def test_fire_that_goes_out_unaided_has_outcome_died_out():
    humid_scenario = create_map_scenario(
        create_grass_fuel(21, 21), weather=(Weather(humidity_percent=100),)
    )
    assert record_episode(draw(humid_scenario), Flank()).outcome.outcome == "died_out"


def test_step_time_depends_on_fuel_and_on_cutting():
    def measure_minutes_per_cell(fuel, kind):
        fuels = create_grass_fuel(41, 51)
        fuels[:12] = fuel
        incident = create_incident_with_start((2, 2), create_map_scenario(fuels, pace=0.02))
        minutes = (
            record_episode(incident, create_waypoint_controller([(2, 12), (2, 22)]))
            .events_of(kind)
            .minute
        )
        return np.diff(minutes[:9]).mean()

    assert measure_minutes_per_cell(GRASS, "cut") == pytest.approx(10 / 24)
    assert measure_minutes_per_cell(TREES, "cut") == pytest.approx(2 * 10 / 24)
    assert measure_minutes_per_cell(TREES, "moved") == pytest.approx(10 / 24 / 4)


@pytest.mark.parametrize("barrier", [WATER, BARE])
def test_natural_barrier_replaces_adjacent_fireline(barrier):
    fuel = create_grass_fuel(41, 51)
    fuel[7, 10:41] = barrier
    incident = create_incident_with_start(SQUARE[0], create_map_scenario(fuel, pace=0.02))
    outcome = record_episode(incident, create_waypoint_controller(SQUARE)).outcome
    assert outcome.contained
    assert outcome.cut_cells <= 100 - 25


def test_crew_replans_when_fire_crosses_route():
    incident = create_incident_with_start(
        (16, 2), create_map_scenario(create_grass_fuel(41, 51), pace=0.2)
    )
    episode = Workspace().load(incident)
    stepper = Stepper(episode, forecast=False)
    stepper.send_to(16, 2)
    stepper.send_to(16, 48)
    assert grid.get_position(episode.crews[0].cell, 53) == (16, 48)
    assert episode.status.lost_crew_count == 0
    assert (grid.view_as_map(episode.fire.cell_flags, 53)[:15] & grid.CUT).any()


@pytest.mark.slow
def test_route_longer_than_capacity_is_completed():
    cols = 2 * MAX_ROUTE_STEPS + 100
    scenario = create_map_scenario(create_grass_fuel(41, cols), pace=0.005)
    recording = record_episode(
        create_incident_with_start((0, 0), scenario),
        create_waypoint_controller([(0, 0), (0, cols - 1)]),
    )
    assert recording.events_of("cut").col.tolist() == list(range(cols))


def test_searches_fail_safely_when_queue_is_too_small():
    incident = create_incident_with_start(
        SQUARE[0], create_map_scenario(create_grass_fuel(41, 51), pace=0.02)
    )
    queue_buffer = np.full(1000, -1)
    episode = Workspace().load(incident)
    episode = dataclasses.replace(episode, search=episode.search._replace(queue=queue_buffer[:16]))
    stepper = Stepper(episode)
    stepper.send_to(*SQUARE[0])
    stepper.send_to(*SQUARE[2])
    assert episode.crews[0].is_route_partial
    assert not containment.is_enclosed(
        episode.fire, episode.search, 0, episode.parameters.final_cells
    )
    assert (queue_buffer[16:] == -1).all()


def test_long_episode_is_recorded_fully_in_one_run(monkeypatch):
    incident = create_incident_with_start(
        (0, 0), create_map_scenario(create_grass_fuel(61, 71), pace=0.005)
    )
    incident.parameters.idle_timeout_ticks *= 100
    decision_minutes = []

    def patrol_top_row(view):
        decision_minutes.append(view.minutes)
        return (0, 70) if view.positions[0] == (0, 0) else (0, 0)

    moves = record_episode(incident, FunctionController(patrol_top_row)).events_of("moved")
    assert len(moves) > 4096
    assert (abs(np.diff(moves.col)) == 1).all()
    assert decision_minutes == sorted(decision_minutes)
    monkeypatch.setattr("fire_sim.tasks.recording.MAX_EVENTS", 4096)
    with pytest.raises(InputError, match="holds at most 4,096 events"):
        record_episode(incident, patrol_top_row)


def test_trapped_crew_is_lost():
    fuel = create_grass_fuel(41, 51)
    fuel[[19, 21], 27:34] = fuel[20, 33] = WATER
    crew = Crew(cutting=0.02, place=(20, 32))  # too slow to cut its own cell in time
    incident = draw(
        create_map_scenario(fuel, team=(crew,), pace=0.5, ignition=(20, 23), dispatch_cells=1)
    )
    recording = record_episode(incident, create_waypoint_controller([(20, 23)]))
    (caught,) = recording.events_of("caught")
    assert recording.outcome.crews_lost == 1
    assert recording.ignited_min[caught.row, caught.col] <= caught.minute


def test_remaining_crew_contains_fire_after_teammate_is_lost():
    scenario = create_map_scenario(create_grass_fuel(61, 71), crews=2, pace=0.05, noise=0)
    incident = create_incident_with_start((30, 39), scenario)
    incident.rules.flees_when_trapped = False

    def keep_second_crew_in_fire(view):
        if view.crew == 1:
            return (30, 39)
        return Order(0, 1, 1) if view.choosing_anchor else Order(0.3, 0.5, 0.5)

    outcome = record_episode(incident, FunctionController(keep_second_crew_in_fire)).outcome
    assert (outcome.outcome, outcome.crews_lost) == ("contained", 1)


def test_single_crew_anchors_both_ends_of_fireline_at_river():
    fuel = create_grass_fuel(61, 71)
    fuel[:, 33] = WATER
    outcome = record_episode(
        create_incident_with_start((30, 42), create_map_scenario(fuel, pace=0.05)), Flank()
    ).outcome
    assert outcome.contained


def test_crew_on_island_does_not_move():
    fuel = create_grass_fuel(41, 51)
    fuel[2:7, 2:7] = WATER
    fuel[4, 4] = TREES
    scenario = create_map_scenario(fuel, team=(Crew(place=(4, 4)),))
    recording = record_episode(draw(scenario), Flank())
    assert not recording.outcome.contained
    assert len(recording.events_of("moved")) == 0


@pytest.mark.slow
@pytest.mark.parametrize("crews", [2, 3, 8, 16])
def test_all_crews_cut_and_join_their_firelines(crews):
    scenario = create_map_scenario(
        create_grass_fuel(101, 111), crews=crews, dispatch_cells=400, pace=0.15
    )
    recording = record_episode(draw(scenario), Flank())
    assert recording.outcome.contained
    assert len(set(recording.events_of("cut").crew)) == crews


def test_fire_is_identical_for_all_controllers():
    incident = create_incident_with_start(
        (2, 2), create_map_scenario(create_grass_fuel(31, 41), pace=0.3)
    )
    without_crews = record_episode(incident, NoCrews()).ignited_min
    with_crews = record_episode(
        incident, create_waypoint_controller([(2, 2), (2, 3), (3, 3)])
    ).ignited_min
    np.testing.assert_array_equal(without_crews[8:-8, 12:-12], with_crews[8:-8, 12:-12])


@pytest.mark.slow
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 16),
    cols=st.integers(1, 16),
    crews=st.integers(1, 16),
    pace=st.sampled_from([0.005, 0.3, 20]),
    wind_kmh=st.sampled_from([0, 300]),
    barriers=st.sampled_from([0, 0.3, 1]),
)
def test_random_actions_on_small_maps_give_consistent_counts(
    seed, rows, cols, crews, pace, wind_kmh, barriers
):
    rng = np.random.default_rng(seed)
    scenario = create_map_scenario(
        create_random_fuel(rng, rows, cols, barriers),
        crews=crews,
        pace=pace,
        weather=(Weather(wind_speed_kmh=wind_kmh),),
        dispatch_cells=1,
    )
    if min(rows, cols) < 3:
        with pytest.raises(InputError, match="reach the map's edge"):
            draw(scenario)
        return

    def sample_action(_):
        return (
            Order(*rng.uniform(-1.5, 1.5, 3))
            if rng.random() < 0.7
            else rng.integers((rows, cols)).tolist()
        )

    recording = record_episode(draw(scenario), FunctionController(sample_action))
    burnt, cuts = np.isfinite(recording.ignited_min), recording.events_of("cut")
    moves = recording.events_of("moved")
    assert recording.outcome.burnt_cells == burnt.sum()
    assert recording.outcome.cut_cells == len({(cut.row, cut.col) for cut in cuts}) == len(cuts)
    assert not burnt[cuts.row, cuts.col].any()
    assert not (scenario.landscape.fuel[moves.row, moves.col] == WATER).any()
    if recording.outcome.contained:
        assert burnt.sum() == burnt[1:-1, 1:-1].sum()


def test_stepper_and_recorded_function_give_same_outcome():
    incident, action = draw(create_map_scenario(create_grass_fuel(41, 51))), Order(0.3, 0.2)
    stepper = Stepper(incident)
    while stepper.crew is not None:
        stepper.order(action)
    outcome = record_episode(incident, lambda _: action).outcome
    assert outcome.contained
    assert outcome == compute_outcome(incident, stepper.episode)


def test_all_water_map_is_rejected():
    with pytest.raises(InputError, match="not on fuel"):
        draw(SCENARIOS["solo"].replace(landscape=RandomLandscape(size=16, water=1)))


@pytest.mark.parametrize(
    "action", [(500, 3), (-1, 3), Order(float("nan")), None, "north", (1, 2, 3)]
)
def test_invalid_subgoal_is_rejected(action):
    with pytest.raises(InputError):
        record_episode(
            draw(create_map_scenario(create_grass_fuel(21, 21))),
            FunctionController(lambda _: action),
        )
