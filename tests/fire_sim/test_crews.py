"""Tests of crew kinds, traversal costs, arrival and escape."""

import math

import numpy as np
import pytest
from scipy import ndimage

from esp_fire.control import Flank
from fire_sim import Crew, RandomLandscape, Scenario, Stepper, draw, record_episode
from fire_sim.core import grid
from tests.scenario_factories import GRASS, ROAD, WATER, create_grass_fuel, create_map_scenario
from tests.scripted import create_incident_with_start, create_waypoint_controller

pytestmark = pytest.mark.slow
HAND_CREW = Crew(kind="hand")


def record_route(crew, waypoints, fuel=None, elevation_m=None):
    """Record a crew that starts at waypoint 0, drives to waypoint 1 and cuts to the rest."""
    fuel = create_grass_fuel(41, 51) if fuel is None else fuel
    team = (crew.replace(place=waypoints[0]),)
    scenario = create_map_scenario(fuel, elevation_m, team=team, pace=0.005, dispatch_cells=1)
    return record_episode(draw(scenario), create_waypoint_controller(waypoints[1:]))


def measure_speed_m_per_min(recording, kind):
    events = recording.events_of(kind)[1:10]
    assert len(events) == 9
    metres = 10 * np.hypot(np.diff(events.row), np.diff(events.col)).sum()
    return metres / (events.minute[-1] - events.minute[0])


@pytest.mark.parametrize(
    ("crew", "cutting", "driving", "on_road"),
    [
        (Crew(), 24, 96, 192),
        (HAND_CREW, 8, 48, 384),
        (Crew(cutting=2, driving=2.5, road_driving=8), 48, 60, 192),
    ],
)
def test_crew_speeds_match_settings(crew, cutting, driving, on_road):
    fuel = create_grass_fuel(41, 51)
    fuel[38] = ROAD
    off_road_recording, road_recording = (
        record_route(crew, [(row, 2), (row, 14), (row, 26)], fuel) for row in (2, 38)
    )
    speeds = (
        measure_speed_m_per_min(off_road_recording, "cut"),
        measure_speed_m_per_min(off_road_recording, "moved"),
        measure_speed_m_per_min(road_recording, "moved"),
    )
    assert speeds == pytest.approx((cutting, driving, on_road), rel=0.05)
    assert len(road_recording.events_of("cut")) == 0


def test_crew_detours_to_drive_on_road():
    fuel = create_grass_fuel(41, 51)
    fuel[2] = ROAD
    moves = record_route(HAND_CREW, [(6, 2), (6, 48)], fuel).events_of("moved")
    assert (moves.row == 2).sum() > 35


def create_eastward_slope(percent):
    return np.tile(np.arange(51) * percent / 10, (41, 1))


def measure_eastward_cutting_speed(crew, percent):
    recording = record_route(
        crew, [(2, 2), (2, 2), (2, 14)], elevation_m=create_eastward_slope(percent)
    )
    assert set(recording.events_of("cut").row) == {2}
    return measure_speed_m_per_min(recording, "cut")


@pytest.mark.parametrize(("percent", "chains_per_hour"), [(25, 55), (-25, 110), (-40, 90)])
def test_dozer_speed_on_slope_matches_published_rates(percent, chains_per_hour):
    # The National Wildfire Coordinating Group's type 3 dozer, which cuts 90 in flat grass.
    assert measure_eastward_cutting_speed(Crew(), percent) == pytest.approx(
        24 * chains_per_hour / 90, rel=0.03
    )


def test_slope_slows_hand_crew_less_than_dozer():
    assert measure_eastward_cutting_speed(HAND_CREW, 62.5) == pytest.approx(8 * 55 / 90, rel=0.03)


@pytest.mark.parametrize(
    ("crew", "row_fuel", "can_climb"),
    [
        (Crew(), GRASS, False),
        (Crew(max_slope=1), GRASS, True),
        (HAND_CREW, GRASS, True),
        (Crew(), ROAD, True),
    ],
)
def test_crew_exceeds_max_slope_only_on_road(crew, row_fuel, can_climb):
    fuel = create_grass_fuel(41, 51)
    fuel[2] = row_fuel
    cliff = create_eastward_slope(90).clip(9 * 8, 9 * 12)
    moves = record_route(crew, [(2, 2), (2, 16)], fuel, cliff).events_of("moved")
    assert moves.col.max() == (16 if can_climb else 8)


def test_random_landscape_has_requested_slope_and_connected_road():
    source, rng = RandomLandscape(size=192, steep_slope=0.4, road=True), np.random.default_rng(0)
    for landscape in (source.sample_landscape(rng) for _ in range(3)):
        slopes = np.hypot(*np.gradient(landscape.elevation_m, 10))
        assert (slopes > 0.4).mean() == pytest.approx(0.2, abs=0.02)
        road = landscape.fuel == ROAD
        assert ndimage.label(road, np.ones((3, 3)))[1] == 1
        assert sum(side.any() for side in (road[0], road[-1], road[:, 0], road[:, -1])) >= 2


def test_crews_arrive_at_configured_positions_and_times():
    fuel = create_grass_fuel(101, 101)
    fuel[30] = ROAD
    team = (
        Crew(place=(70, 20), arrives_min=5),
        Crew(),
        HAND_CREW.replace(place="road", arrives_min=2),
    )
    recording = record_episode(draw(create_map_scenario(fuel, team=team, pace=0.02)), Flank())
    second, third, first = arrivals = recording.events_of("arrived")
    assert arrivals.crew.tolist() == [1, 2, 0]
    assert arrivals.minute - recording.dispatch_min == pytest.approx([0, 2, 5], abs=0.02)
    assert [(first.row, first.col), (second.row, second.col)] == [(70, 20), recording.start]
    assert (third.row, math.hypot(20, third.col - 50)) == (30, pytest.approx(40, abs=1.5))
    for arrival in arrivals:
        assert recording.events[recording.events.crew == arrival.crew][0] == arrival


def test_crew_arrives_at_nearest_safe_cell_when_position_has_burnt():
    late_crew = Crew(place=(20, 26), arrives_min=20)
    recording = record_episode(
        draw(create_map_scenario(create_grass_fuel(41, 51), team=(late_crew,))), Flank()
    )
    (arrival,) = recording.events_of("arrived")
    burnt = np.argwhere(recording.ignited_min <= arrival.minute)
    assert recording.ignited_min[20, 26] < arrival.minute
    assert 1 <= np.hypot(*(burnt - [arrival.row, arrival.col]).T).min() < 3
    assert recording.outcome.crews_lost == 0


def test_team_repeats_when_crew_count_exceeds_its_length():
    scenario = Scenario(team=(Crew(), HAND_CREW))
    assert (scenario.crews, scenario.replace(team=(HAND_CREW,) * 3).crews) == (2, 3)
    assert scenario.replace(crews=3).list_crews() == [Crew(), HAND_CREW, Crew()]


def record_in_fire_pocket(waypoints, pace, can_flee):
    """Record a crew in a pocket that has fire on three sides and is open to the west."""
    burning_cells = [(row, col) for row in (15, 25) for col in range(22, 36)]
    burning_cells += [(row, 35) for row in range(16, 25)]
    scenario = create_map_scenario(
        create_grass_fuel(41, 51),
        ignition=burning_cells[0],
        burning=tuple(burning_cells),
        pace=pace,
    )
    incident = create_incident_with_start(waypoints[0], scenario.replace(dispatch_cells=1))
    incident.rules.flees_when_trapped = can_flee
    return record_episode(incident, create_waypoint_controller(waypoints))


def test_crew_abandons_action_before_being_trapped():
    waypoints = [(20, 18), (20, 18), (20, 31), (20, 10)]
    without_escape, with_escape = (
        record_in_fire_pocket(waypoints, 0.2, can_flee) for can_flee in (False, True)
    )
    first_escape, cuts = with_escape.events_of("fled")[0], with_escape.events_of("cut")
    assert (
        22
        < cuts.col[cuts.minute <= first_escape.minute].max()
        < 29
        < without_escape.events_of("cut").col.max()
    )
    assert with_escape.outcome.crews_lost == 0


@pytest.mark.parametrize("pace", [0.1, 0.2, 0.4])
def test_waiting_crew_escapes_from_fire_pocket(pace):
    without_escape, with_escape = (
        record_in_fire_pocket([(20, 26)], pace, can_flee) for can_flee in (False, True)
    )
    assert (
        len(without_escape.events_of("caught")),
        len(with_escape.events_of("caught")),
    ) == (1, 0)
    assert with_escape.events_of("fled").col.min() < 22


@pytest.mark.parametrize(("ford_row", "should_cross"), [(4, True), (45, False)])
def test_crew_crosses_river_only_at_nearby_ford(ford_row, should_cross):
    fuel = create_grass_fuel(61, 71)
    fuel[:, 10:12], fuel[ford_row, 10:12] = WATER, GRASS
    stepper = Stepper(create_incident_with_start((2, 5), create_map_scenario(fuel, pace=0.005)))
    stepper.send_to(2, 5)
    stepper.send_to(2, 16)
    assert grid.get_position(stepper.episode.crews[0].cell, 73) == (
        (2, 16) if should_cross else (2, 9)
    )
    assert stepper.episode.status.cut_cell_count < 15
