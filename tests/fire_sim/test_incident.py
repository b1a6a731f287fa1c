"""Tests of sampled incidents: maps, pace, weather, arrival and workspace reuse."""

import numpy as np
import pytest

from esp_fire.control import Flank, NoCrews
from fire_sim import SCENARIOS, Landscape, Scenario, Weather, draw, record_episode
from fire_sim.core import grid
from fire_sim.episode.incident import Incident
from fire_sim.episode.outcomes import compute_outcome
from fire_sim.episode.workspace import Workspace
from fire_sim.gis.fuels.real_types import real_fuel
from fire_sim.render.scene import Scene
from fire_sim.scenarios.warnings import estimate_physical_pace, get_scenario_warnings
from tests.scenario_factories import (
    TREES,
    WATER,
    create_grass_fuel,
    create_map_scenario,
    create_random_scenario,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def incidents() -> list[Incident]:
    return [draw(SCENARIOS["pair"], index) for index in range(60)]


def test_random_maps_have_configured_cover_and_patch_size(incidents: list[Incident]):
    fuel = np.array([incident.landscape.fuel for incident in incidents])
    assert (fuel == TREES).mean() == pytest.approx(0.45, abs=0.015)
    assert (fuel == WATER).mean() == pytest.approx(0.04, abs=0.005)
    trees = fuel == TREES
    assert trees.sum() / (trees[..., 1:] & ~trees[..., :-1]).sum() == pytest.approx(10, rel=0.2)


def test_incidents_have_configured_pace_and_size_and_escape_without_crews(
    incidents: list[Incident],
):
    paces = np.array([incident.pace for incident in incidents]) / 0.3
    assert 0.8 <= paces.min() < 0.85 < 1.15 < paces.max() <= 1.2
    assert all(100 <= incident.parameters.dispatch_cells < 108 for incident in incidents)
    assert {record_episode(incident, NoCrews()).outcome.outcome for incident in incidents} == {
        "escaped"
    }


def test_crews_arrive_about_three_cells_from_fire(incidents: list[Incident]):
    distances = []
    for incident in incidents:
        recording = record_episode(incident, NoCrews())
        burning = np.argwhere(recording.ignited_min <= recording.dispatch_min + 1e-4)
        distances.append(np.hypot(*(burning - recording.start).T).min())
    assert np.median(distances) == pytest.approx(3, abs=0.7)


def test_stream_seed_and_index_each_change_incident():
    def sample_fuel_bytes(*key):
        return draw(SCENARIOS["solo"], *key).landscape.fuel.tobytes()

    keys = [(0, "test"), (0, "training"), (0, "validation"), (1, "test"), (0, "test", 1)]
    assert len({sample_fuel_bytes(*key) for key in keys}) == len(keys)
    assert sample_fuel_bytes(0, "test") == sample_fuel_bytes(0, "test")


def test_pace_scale_changes_only_pace():
    full, slow = (draw(SCENARIOS["pair"], 3, "training", 0, scale) for scale in (1, 0.5))
    assert slow.pace == pytest.approx(full.pace / 2)
    assert slow.weather == full.weather
    np.testing.assert_array_equal(slow.landscape.fuel, full.landscape.fuel)


CALM_THEN_WINDY = (
    Weather(wind_speed_kmh=1, humidity_percent=90),
    Weather(start_min=6, wind_speed_kmh=30, humidity_percent=22),
    Weather(start_min=9, wind_speed_kmh=30, humidity_percent=22, wind_from_deg=180),
)


def test_pace_refers_to_weather_at_dispatch():
    scenario = create_map_scenario(
        create_grass_fuel(99, 99), weather=CALM_THEN_WINDY, dispatch_cells=100, pace=0.12
    )
    incident = draw(scenario)
    assert [incident.start.forecast.summary.pace, incident.pace] == pytest.approx([0.12, 0.12])
    physical, expected_pace = scenario.replace(pace=None), CALM_THEN_WINDY[1].head_m_per_min / 24
    assert draw(physical).pace == pytest.approx(expected_pace)
    assert f"physical pace of {expected_pace:.2f}" in get_scenario_warnings(physical)[0]


@pytest.mark.parametrize(("pace", "pace_scale"), [(0.1, 1), (0.4, 0.25), (None, 0.05)])
def test_pace_only_rescales_time(pace, pace_scale):
    def compute_burnt_mask(pace, pace_scale):
        scenario = create_map_scenario(
            create_grass_fuel(99, 99), weather=CALM_THEN_WINDY, pace=pace
        )
        incident = draw(scenario, pace_scale=pace_scale)
        recording = record_episode(incident, NoCrews())
        shift_min = Scene.from_subject(recording).weather[-1].start_min
        assert shift_min * incident.clock.speedup == pytest.approx(9)
        return recording.ignited_min * incident.clock.speedup < 13

    physical, scaled = compute_burnt_mask(None, 1), compute_burnt_mask(pace, pace_scale)
    assert (physical & scaled).sum() / (physical | scaled).sum() > 0.9


def test_pace_on_real_fuels_uses_fastest_common_fuel():
    fuels = {name: real_fuel(name) for name in ("TL3", "GR2", "GR9")}
    fuel = np.random.default_rng(0).choice(3, (61, 61), p=[0.8, 0.18, 0.02])
    scenario = Scenario(landscape=Landscape(fuel, fuels), weather=(Weather(wind_speed_kmh=20),))
    assert estimate_physical_pace(scenario) == pytest.approx(8.3 / 24, rel=0.03)


def test_wind_shifts_while_crews_cut():
    for index in range(20):
        incident = draw(SCENARIOS["shifting"], index)
        before, after = incident.weather
        assert 45 <= abs((after.wind_from_deg - before.wind_from_deg + 180) % 360 - 180) <= 135
        events = record_episode(incident, Flank()).events
        shift_min = after.start_min / incident.clock.speedup
        assert events.minute[0] < shift_min < events[events.kind == "cut"].minute[-1]


def test_reused_workspace_gives_same_outcomes_as_new_one(incidents: list[Incident]):
    workspace = Workspace()
    other_incidents = [
        draw(SCENARIOS["shifting"]),
        draw(create_map_scenario(create_grass_fuel(31, 41))),
    ]
    other_incidents += [
        draw(create_random_scenario(np.random.default_rng(seed))) for seed in range(30)
    ]
    for incident in [
        *incidents[:3],
        other_incidents[0],
        incidents[3],
        *other_incidents[1:],
        incidents[0],
        incidents[0],
    ]:
        episode = workspace.load(incident)
        Flank().play(episode)
        assert compute_outcome(incident, episode) == record_episode(incident, Flank()).outcome


def test_forecast_heading_is_downwind():
    for wind_from_deg in range(0, 360, 45):
        weather = Weather(wind_speed_kmh=15, wind_from_deg=wind_from_deg)
        forecast = draw(
            create_map_scenario(create_grass_fuel(81, 91), weather=(weather,), noise=0)
        ).start.forecast
        assert (
            abs(
                grid.compute_bearing_difference(
                    forecast.summary.heading, np.radians(wind_from_deg + 180)
                )
            )
            < 0.1
        )
