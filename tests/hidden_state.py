"""Perturbations of an incident's hidden state. Each changes the future but no observation."""

import dataclasses

import numpy as np

from fire_sim import SCENARIOS, Stepper, Weather, draw, snapshot
from fire_sim.core import grid
from fire_sim.episode.incident import Incident
from fire_sim.fire import timing_wheel
from fire_sim.tasks.registry import SUBGOAL_TASKS

SHIFTING_WEATHER = (
    Weather(wind_speed_kmh=20),
    Weather(start_min=500, wind_speed_kmh=9, wind_from_deg=0),
)
EMBER_SCENARIO = SCENARIOS["embers"].replace(villages={}, weather=SHIFTING_WEATHER)


def replace_front(incident: Incident, front):
    fire = incident.start.fire._replace(front=front)
    return dataclasses.replace(incident, start=incident.start._replace(fire=fire))


def perturb_thresholds(incident: Incident):
    """Double the pending thresholds, and change the seed of later thresholds and hazards."""
    front = incident.start.fire.front.copy()
    front["threshold"][front["rate"] > 0] *= 2
    physics = incident.physics._replace(seed=incident.physics.seed + 1)
    return dataclasses.replace(replace_front(incident, front), physics=physics)


def perturb_embers(incident: Incident):
    """Move the landing cells of all airborne embers."""
    front = incident.start.fire.front.copy()
    is_airborne = np.array([timing_wheel.is_scheduled_ignition(slot) for slot in front])
    is_airborne &= front["previous"] != 0
    assert is_airborne.any()
    fuel_cells = np.flatnonzero(incident.terrain.cell_flags & grid.FUEL)
    front["cell"][is_airborne] = fuel_cells[5 * incident.terrain.stride :][: is_airborne.sum()]
    return replace_front(incident, front)


def perturb_forecast_errors(incident: Incident):
    """Change the true wind direction and spread rate, but not the reported ones."""
    periods, physics = incident.physics.periods.copy(), incident.physics
    bearing_field = periods.dtype.names[2]
    for name in bearing_field, "east", "north":
        periods[name][0] = periods[name][1]
    weather = incident.weather[0].rotate_wind(90), *incident.weather[1:]
    physics = physics._replace(periods=periods, cells_per_tick=0.7 * physics.cells_per_tick)
    return dataclasses.replace(incident, physics=physics, weather=weather)


def perturb_future_weather(incident: Incident):
    """Make the next weather period start earlier and have a stronger wind."""
    periods, forecast_periods = (
        incident.physics.periods.copy(),
        incident.forecast_physics.periods.copy(),
    )
    reports, (first_weather, later_weather) = incident.weather_reports.copy(), incident.weather
    periods["end"][0] = incident.start.status["now"] + 5
    forecast_periods["east"][1], reports[1] = 0.5, (1, 2, 3)
    return dataclasses.replace(
        incident,
        physics=incident.physics._replace(periods=periods),
        forecast_physics=incident.forecast_physics._replace(periods=forecast_periods),
        weather_reports=reports,
        weather=(first_weather, later_weather.replace(start_min=400, wind_speed_kmh=50)),
    )


def create_incident_with_airborne_embers(task) -> Incident:
    """Return a snapshot with some fireline, flames ahead of the crew and airborne embers."""
    for index in range(40):
        stepper = Stepper(draw(EMBER_SCENARIO, index), task=task)
        while stepper.crew is not None and stepper.view.minutes < 20:
            front = stepper.episode.fire.front[
                timing_wheel.FIRST_SLOT : stepper.episode.fire.counters.slot_count
            ]
            if (
                stepper.view.cut_cells
                and stepper.view.inputs["flames ahead"]
                and ((front["rate"] == 0) & (front["offset"] == 1) & (front["previous"] != 0)).any()
            ):
                return snapshot(stepper.episode)
            stepper.order((0,) * SUBGOAL_TASKS[task].ACTION_SIZE)
    raise AssertionError("expected an airborne ember in one of the first 40 incidents, got none")


PERTURBATIONS = perturb_thresholds, perturb_embers, perturb_forecast_errors, perturb_future_weather
