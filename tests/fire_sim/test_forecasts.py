"""Tests of the accuracy of forecasts, and of their independence from hidden state."""

import dataclasses

import numpy as np
import pytest

from fire_sim import Embers, ForecastError, Stepper, Weather, draw, simulate, snapshot
from fire_sim.core import grid
from fire_sim.episode.incident import Incident
from fire_sim.episode.snapshots import add_initial_forecast
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread, timing_wheel
from fire_sim.fire.behaviour import NEVER
from tests.fire_helpers import get_ignition_ticks
from tests.scenario_factories import TREES, create_grass_fuel, create_map_scenario
from tests.scripted import create_incident_with_start

pytestmark = pytest.mark.slow
BREEZE = Weather(wind_speed_kmh=10)
STEADY_SCENARIO = create_map_scenario(create_grass_fuel(61, 71), weather=(BREEZE,), pace=0.6)


def compute_arrival_ticks(incident):
    """Return the arrival tick of each cell in a new forecast for `incident`."""
    forecast = add_initial_forecast(Workspace().load(incident)).start.forecast
    assert len(forecast.cells) > 20
    return dict(zip(forecast.cells.tolist(), forecast.ticks.tolist(), strict=True))


def run_waypoints(incident, waypoints):
    stepper = Stepper(incident)
    for waypoint in waypoints:
        stepper.send_to(*waypoint)
    return stepper.episode


def test_forecast_is_exact_without_noise_and_includes_fireline():
    incident = create_incident_with_start((24, 44), STEADY_SCENARIO.replace(noise=0))
    episode = run_waypoints(incident, [(24, 44), (36, 44)])
    expected, dispatch_forecast = (
        compute_arrival_ticks(snapshot(episode)),
        compute_arrival_ticks(incident),
    )
    behind_line = grid.get_cell_index(30, 45, 73)
    assert expected.get(behind_line, NEVER) > dispatch_forecast[behind_line]
    assert min(expected.values()) > episode.status.now
    spread.advance_fire(episode.fire, max(expected.values()), NEVER, True)
    ticks = get_ignition_ticks(episode.fire)
    assert expected == {cell: ticks[cell] for cell in np.flatnonzero(ticks > episode.status.now)}


def test_forecast_is_refreshed_before_it_expires():
    stepper, expiry_ticks = (
        Stepper(
            create_incident_with_start(
                (1, 1), STEADY_SCENARIO.replace(forecast_error=ForecastError())
            )
        ),
        set(),
    )
    while stepper.crew is not None:
        episode = stepper.episode
        assert episode.forecast.max() > episode.status.now
        expiry_ticks.add(int(episode.forecast_summary.expiry_tick))
        stepper.send_to(1, 1)
    assert len(expiry_ticks) > 1


def test_forecast_reflects_wind_shift_only_after_it_occurs():
    shifting_scenario = STEADY_SCENARIO.replace(
        weather=(BREEZE, BREEZE.replace(start_min=3, wind_from_deg=0))
    )
    assert compute_arrival_ticks(draw(shifting_scenario)) == compute_arrival_ticks(
        draw(STEADY_SCENARIO)
    )
    stepper, samples = Stepper(create_incident_with_start((1, 1), shifting_scenario)), []
    while stepper.crew is not None:
        summary = stepper.episode.forecast_summary
        samples.append(
            (stepper.episode.fire.counters.period, summary.downwind, abs(summary.heading))
        )
        stepper.send_to(1, 1)
    periods, downwind, heading = np.array(samples).T
    assert np.cos(downwind) == pytest.approx(-periods)
    assert heading[periods == 0] == pytest.approx(np.pi / 2, abs=0.4)
    assert heading[periods == 1][5:] == pytest.approx(np.pi, abs=0.6)


def test_forecast_is_independent_of_noise_seed():
    first, second = (draw(STEADY_SCENARIO.replace(dispatch_cells=1), index) for index in (0, 1))
    assert first.physics.seed != second.physics.seed
    assert compute_arrival_ticks(first) == compute_arrival_ticks(second)


def test_forecast_is_independent_of_thresholds_and_airborne_embers():
    embers = Embers(chance=0.15, distance_m=300)
    incident = draw(
        create_map_scenario(np.full((81, 91), TREES), weather=(BREEZE,), embers=embers, pace=1)
    )
    front = incident.start.fire.front.copy()
    is_airborne = np.array(
        [timing_wheel.is_scheduled_ignition(slot) and slot.previous > 0 for slot in front]
    )
    is_heated = (front["rate"] > 0) & (front["previous"] > 0)
    assert is_airborne.any()
    front["cell"][is_airborne] = grid.get_cell_index(5, 5, 93)
    front["threshold"][is_heated] *= 2
    perturbed = dataclasses.replace(
        incident,
        physics=incident.physics._replace(seed=1),
        forecast_physics=incident.forecast_physics._replace(seed=1),
        start=incident.start._replace(fire=incident.start.fire._replace(front=np.asarray(front))),
    )
    assert compute_arrival_ticks(perturbed) == compute_arrival_ticks(incident)


def test_forecast_errors_have_configured_distribution():
    def measure_rate_and_bearing(incident: Incident):
        """Return (log spread rate, bearing in degrees), both as reported and as simulated."""
        (report,), forecast = incident.weather_reports, incident.start.forecast
        ticks = forecast.ticks[60] - incident.parameters.dispatch_tick
        reported = np.log(report.pace), np.degrees(report.downwind)
        return reported, (-np.log(ticks), np.degrees(forecast.summary.heading))

    exact_scenario = STEADY_SCENARIO.replace(noise=0, dispatch_cells=100)
    scenario_with_error = exact_scenario.replace(forecast_error=ForecastError())
    errors = [measure_rate_and_bearing(draw(scenario_with_error, index)) for index in range(300)]
    reported, simulated = np.subtract(
        errors, measure_rate_and_bearing(draw(exact_scenario))
    ).transpose(1, 2, 0)
    assert reported.std(axis=1) == pytest.approx([0.3, 15], rel=0.1)
    assert (abs(reported.mean(axis=1)) < [0.04, 2]).all()
    assert simulated[0] == pytest.approx(reported[0], abs=0.15)
    assert np.corrcoef(simulated[1], reported[1])[0, 1] > 0.95


def test_forecast_error_does_not_affect_true_fire():
    scenario_with_error = STEADY_SCENARIO.replace(forecast_error=ForecastError())
    np.testing.assert_array_equal(
        simulate(scenario_with_error).arrival_min, simulate(STEADY_SCENARIO).arrival_min
    )
    np.testing.assert_array_equal(
        draw(scenario_with_error).start.fire.ignited_cells,
        draw(STEADY_SCENARIO).start.fire.ignited_cells,
    )
