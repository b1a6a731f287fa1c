"""Tests of cell values: their effect on the loss, on routes and on the end of an episode."""

import dataclasses
import math

import numpy as np
import pytest

from esp_fire.control import NoCrews
from fire_sim import Villages, Weather, draw, record_episode
from fire_sim.core import grid
from fire_sim.episode.incident import Incident
from fire_sim.episode.outcomes import compute_outcome
from fire_sim.episode.rewards import IDLE_PENALTY, compute_team_reward
from fire_sim.episode.workspace import Workspace
from tests.scenario_factories import (
    BARE,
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

pytestmark = pytest.mark.slow


def get_cell_values(incident: Incident):
    return 1 + grid.view_as_map(incident.excess_value, incident.terrain.stride)


def test_loss_equals_total_value_of_burnt_and_cut_cells():
    values = np.random.default_rng(0).choice([0, 0.5, 1, 40], (41, 51))
    values[SQUARE[2]] = 40
    incident = create_incident_with_start(
        SQUARE[0], create_map_scenario(create_grass_fuel(41, 51), values=values, pace=0.02)
    )
    recording = record_episode(incident, create_waypoint_controller(SQUARE))
    cuts = recording.events_of("cut")
    cut_values, burnt_values = (
        values[cuts.row, cuts.col],
        values[np.isfinite(recording.ignited_min)],
    )
    assert recording.outcome.contained
    assert cut_values.max() == 40
    assert recording.outcome.loss == cut_values.sum() + burnt_values.sum()
    assert recording.outcome.reward == pytest.approx(
        -math.log(recording.outcome.loss / incident.parameters.dispatch_cells)
    )
    assert record_episode(incident, NoCrews()).outcome.loss == values.sum()


@pytest.mark.parametrize("has_value_layer", [False, True])
def test_early_termination_charges_all_values_that_loss_counts(has_value_layer):
    villages = Villages(worth=1000, distance_cells=(60, 90), scatter_deg=180)
    values = np.random.default_rng(0).choice([0, 1, 5], (201, 201)) if has_value_layer else None
    scenario = create_map_scenario(create_grass_fuel(201, 201), values=values, villages=villages)
    outcomes = []
    for index in range(8):
        full, early = (
            record_episode(draw(scenario, index, terminate_early=flag), NoCrews()).outcome
            for flag in (False, True)
        )
        assert early.reward == full.reward
        dispatch_cells = draw(scenario, index).parameters.dispatch_cells
        assert early.reward == pytest.approx(-math.log(full.loss / dispatch_cells) - IDLE_PENALTY)
        outcomes.append(full)
    assert max(outcome.values_lost for outcome in outcomes) > 20_000


def test_reward_weights_change_reward_but_not_loss():
    incident = create_incident_with_start(
        SQUARE[0], create_map_scenario(create_grass_fuel(41, 51), pace=0.02)
    )
    default = record_episode(incident, create_waypoint_controller(SQUARE)).outcome
    incident.parameters.line_weight, incident.parameters.crew_loss_weight = 3, 5
    episode = Workspace().load(incident)
    create_waypoint_controller(SQUARE).play(episode)
    weighted_loss = default.burnt_cells + 3 * default.cut_cells
    expected = -math.log(weighted_loss / incident.parameters.dispatch_cells)
    assert compute_outcome(incident, episode) == dataclasses.replace(
        default, reward=pytest.approx(expected)
    )
    episode.status.lost_crew_count = 1
    assert compute_team_reward(episode) == pytest.approx(expected - 5)


def test_fireline_avoids_house():
    values = np.ones((41, 51))
    values[8, 20] = 100
    incident = create_incident_with_start(
        SQUARE[0], create_map_scenario(create_grass_fuel(41, 51), values=values, pace=0.02)
    )
    cuts = record_episode(incident, create_waypoint_controller(SQUARE)).events_of("cut")
    assert cuts.row[cuts.col == 20].tolist() in ([7, 32], [9, 32])


def test_value_on_bare_ground_is_lost_with_fuel_within_two_cells():
    fuel, values = create_grass_fuel(41, 51), np.ones((41, 51))
    fuel[:9] = BARE
    values[7, 5], values[6, 9] = 101, 1001
    outcome = record_episode(draw(create_map_scenario(fuel, values=values)), NoCrews()).outcome
    assert outcome.loss == 32 * 51 + 100


def test_episode_continues_after_escape_while_houses_are_intact():
    values = np.ones((21, 81))
    values[8:12, 76] = 100

    def record_with_values(values):
        scenario = create_map_scenario(
            create_grass_fuel(21, 81), values=values, ignition=(10, 5), pace=0.3
        )
        return record_episode(
            create_incident_with_start((0, 70), scenario),
            create_waypoint_controller([(0, 60), (20, 60)]),
        )

    baseline, with_houses = record_with_values(None), record_with_values(values)
    assert baseline.outcome.outcome == with_houses.outcome.outcome == "escaped"
    assert baseline.outcome.cut_cells < 21 == with_houses.outcome.cut_cells
    assert (baseline.outcome.loss, with_houses.outcome.loss) == (21 * 81, 21 * 61)


def test_escaped_episode_ends_when_last_house_burns():
    values = np.ones((21, 81))
    values[10, 30] = values[3, 40] = 100
    scenario = create_map_scenario(create_grass_fuel(21, 81), values=values, ignition=(10, 5))
    recording = record_episode(
        create_incident_with_start((0, 80), scenario), create_waypoint_controller([(0, 80)])
    )
    assert recording.ignited_min[3, 40] <= recording.end_min < recording.ignited_min[10, 60]


def test_villages_have_configured_size_and_value_and_lie_downwind_on_fuel():
    fuel = create_random_fuel(np.random.default_rng(0), 141, 141, barriers=0.1)
    wind, villages = Weather(wind_speed_kmh=10, wind_from_deg=240), Villages(clusters=(1, 1))
    centroid_offsets = []
    for index in range(100):
        incident = draw(create_map_scenario(fuel, weather=(wind,), villages=villages), index)
        cell_values = get_cell_values(incident)
        assert ((cell_values == 100).sum(), cell_values.sum()) == (60, 141 * 141 + 60 * 99)
        assert not np.isin(fuel[cell_values > 1], [WATER, BARE]).any()
        assert len(incident.assets) == 60
        south, east = np.argwhere(cell_values > 1).mean(axis=0) - 70
        centroid_offsets.append(complex(-south, east))
    assert 13 < min(map(abs, centroid_offsets)) < 18 < 47 < max(map(abs, centroid_offsets)) < 52
    bearings = np.angle(centroid_offsets, deg=True)
    assert (bearings.mean(), bearings.std()) == pytest.approx((60, 35), abs=8)


@pytest.mark.parametrize("map_value", [0, 7])
def test_villages_add_to_map_values_without_modifying_them(map_value):
    values = np.ones((61, 61))
    values[28:33, 28:33] = map_value
    baseline = create_map_scenario(create_grass_fuel(61, 61), values=values)
    assert (
        get_cell_values(draw(baseline.replace(villages=Villages()))).sum() == values.sum() + 60 * 99
    )
    np.testing.assert_array_equal(get_cell_values(draw(baseline)), values)
