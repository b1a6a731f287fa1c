"""Reconstructed forecasts equal those that the controller observed."""

import numpy as np
import pytest

from fire_sim import SCENARIOS, PlannerAction, draw, record_episode
from fire_sim.episode.forecast_history import iterate_forecasts
from fire_sim.tasks.function_controller import FunctionController
from fire_sim.tasks.guided.action import Order

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("task", "scenario_name", "action"),
    [
        ("guided", "embers", Order(0.3, 0.2, 0.3)),
        ("guided", "shifting", Order(0.3, 0.2, 0.3)),
        ("planner", "gale", PlannerAction(*[0.0] * len(PlannerAction._fields))),
    ],
)
def test_reconstructed_forecast_equals_the_view_at_each_decision(task, scenario_name, action):
    incident, observations = draw(SCENARIOS[scenario_name]), []
    cut_min = incident.parameters.cut_ticks * incident.clock.tick_min

    def observe_forecast(view):
        is_forecast = np.isfinite(view.forecast) & ~view.ignited
        lead_min = np.where(is_forecast, view.forecast * cut_min, np.nan)
        observations.append((view.minutes, lead_min, np.array(view.ignited)))
        return action

    recording = record_episode(incident, FunctionController(observe_forecast, task))
    forecasts = list(iterate_forecasts(recording))
    assert len(forecasts) > 1
    assert any(recording.forecast_corrections) == (task == "planner")
    for minutes_since_dispatch, expected, is_ignited in observations:
        minute = recording.dispatch_min + minutes_since_dispatch
        forecast = [item for item in forecasts if item.created_min <= minute + 1e-9][-1]
        actual = np.full(expected.shape, np.nan)
        actual[*forecast.cells.T] = forecast.arrival_min - minute
        np.testing.assert_allclose(actual[~is_ignited], expected[~is_ignited], atol=1e-6)
