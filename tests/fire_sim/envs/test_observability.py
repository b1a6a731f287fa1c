"""Observations contain all observable state, and no hidden state."""

import dataclasses
import math

import numba
import numpy as np
import pytest

from fire_sim import SCENARIOS, OwnTask, Stepper, View, draw
from fire_sim.envs import MAP_LAYERS, DirectEnv, TeamEnv
from fire_sim.envs.window import Window
from fire_sim.episode.incident import Incident
from fire_sim.tasks.custom.task import load_task
from fire_sim.tasks.registry import SUBGOAL_TASKS
from tests.hidden_state import PERTURBATIONS, SHIFTING_WEATHER, create_incident_with_airborne_embers
from tests.optional_packages import require_pettingzoo

pytestmark = pytest.mark.slow
VIEW_PROPERTIES = [name for name, member in vars(View).items() if isinstance(member, property)]
WINDOW = Window(window=64, cells_per_pixel=1)


def create_running_stepper(incident, task="direct", step_count=8, **visibility):
    stepper = Stepper(incident, task=task, **visibility)
    for _ in range(step_count):
        stepper.order([0] * load_task(task).base_task.ACTION_SIZE)
    assert stepper.crew is not None
    return stepper


def restart_decision(incident: Incident, task):
    """Return a stepper that repeats the snapshot's pending decision with a new forecast."""
    start = incident.start
    status, outlook = start.status.copy(), start.forecast.summary.copy()
    status["action_pending"], outlook["expiry_tick"], outlook["earliest_refresh_tick"] = False, 0, 0
    crews = start.crews.copy()
    crews["has_subgoal"][status["active_crew"]] = False
    start = start._replace(
        status=status, crews=crews, forecast=start.forecast._replace(summary=outlook)
    )
    return Stepper(dataclasses.replace(incident, start=start), task=task)


def collect_observations(stepper):
    observed = {name: getattr(stepper.view, name) for name in VIEW_PROPERTIES}
    maps = [
        observe(stepper.episode, False)
        for observe in (WINDOW.observe_local_map, WINDOW.observe_global_map)
    ]
    return observed | {"inputs": stepper.inputs.copy(), "maps": maps}


def simulate_future(stepper):
    for _ in range(120):
        if stepper.crew is not None:
            stepper.send_to(*stepper.view.position)
    return stepper.view.ignited


def perturb_breach_noise(incident: Incident):
    """Return `incident` with tripled noise, which changes breaches and ignition thresholds."""
    physics = incident.physics
    return dataclasses.replace(incident, physics=physics._replace(noise=3 * physics.noise))


@pytest.mark.parametrize("task", SUBGOAL_TASKS)
def test_hidden_state_does_not_affect_observations(task):
    incident = create_incident_with_airborne_embers(task)
    observed, future = (
        collect_observations(restart_decision(incident, task)),
        simulate_future(restart_decision(incident, task)),
    )
    assert restart_decision(incident, task).view.inputs["flames ahead"] > 0
    for change in *PERTURBATIONS, perturb_breach_noise:
        stepper = restart_decision(change(incident), task)
        np.testing.assert_equal(collect_observations(stepper), observed, change.__name__)
        assert (simulate_future(stepper) != future).any(), change.__name__


def test_view_weather_lists_reported_periods_so_far():
    weather = SHIFTING_WEATHER[0], SHIFTING_WEATHER[1].replace(start_min=12)
    incident = draw(SCENARIOS["gale"].replace(weather=weather, pace=None, cutting_m_per_min=100))
    stepper = Stepper(incident, task="direct")
    (first,) = stepper.view.weather
    assert first.wind_speed_kmh == 20
    assert 0 < abs(error := first.wind_from_deg - 270) < 60
    assert math.cos(first.downwind - stepper.view.downwind) == pytest.approx(1)
    while len(stepper.view.weather) == 1:
        stepper.send_to(*stepper.view.position)
    later = stepper.view.weather[1]
    assert (later.start_min, later.wind_from_deg) == pytest.approx((12, error % 360))


def test_view_exposes_landscape_and_team():
    incident = draw(SCENARIOS["mixed"].replace(villages={}))
    view, landscape = create_running_stepper(incident, step_count=3).view, incident.landscape
    np.testing.assert_array_equal(view.fuel, landscape.fuel)
    np.testing.assert_allclose(view.elevation_m, landscape.elevation_m, atol=0.01)
    assert set(view.values.ravel()) == {1, 100}
    assert [crew.kind for crew in view.team] == ["dozer", "hand", "hand"]
    assert 0 < view.burning.sum() < view.ignited.sum() == view.burnt_cells
    assert view.line.sum() == view.cut_cells


def test_map_layers_match_view_centred_on_crew():
    env = DirectEnv(scenario="village", observation="maps", window=384, cells_per_pixel=1)
    env.reset(seed=0)
    while not (env.view().cut_cells and env.view().burning.sum() < env.view().burnt_cells):
        observed = env.step([0, 0])[0]
    view, (row, col) = env.view(), env.view().position
    layers = dict(
        zip(MAP_LAYERS, observed[:, 192 - row : 384 - row, 192 - col : 384 - col], strict=True)
    )
    expected = {
        "burning": view.burning,
        "burnt": view.ignited & ~view.burning,
        "line": view.line,
        "fuel": ~view.ignited & ~view.barriers,
        "values": (view.values > 1) & ~view.ignited & ~view.line,
        "forecast": np.isfinite(view.forecast) & ~view.ignited & ~view.barriers,
    }
    for name, cells in expected.items():
        assert cells.any(), name
        np.testing.assert_array_equal(layers[name] > 0, cells, name)
    assert np.argwhere(layers["crew"]).tolist() == [[row, col]]
    assert np.argwhere(layers["teammates"]).tolist() == [list(view.positions[1 - view.crew])]
    assert observed[MAP_LAYERS.index("impassable"), 0, 0] == 255


@pytest.mark.parametrize(
    ("flag", "hidden_layers"),
    [("forecast", {"forecast"}), ("teammates", {"teammates", "planned line"})],
)
def test_visibility_flag_hides_its_layers(flag, hidden_layers):
    require_pettingzoo()
    visible_layers = {}
    for enabled in True, False:
        env = TeamEnv("pair", task="direct", observation="maps", **{flag: enabled})
        env.reset(seed=0)
        observed = [env.step(dict.fromkeys(env.agents, (0, 0)))[0]["crew_0"] for _ in range(8)]
        visible_layers[enabled] = {
            name for index, name in enumerate(MAP_LAYERS) if np.array(observed)[:, index].any()
        }
    assert visible_layers[True] - visible_layers[False] == hidden_layers
    view = create_running_stepper(draw(SCENARIOS["pair"]), step_count=3, **{flag: False}).view
    assert (None in view.positions) == (flag == "teammates")
    assert np.isinf(view.forecast[~view.ignited]).all() == (flag == "forecast")


def test_compiled_view_matches_python_view():
    def combine_scalars(view):
        counts = view.crew + view.burnt_cells + view.cut_cells + view.crews_lost + view.contained
        fire = view.centre[1] + view.radius + view.pace + view.downwind + view.reward
        crew_terms = view.inputs["drift"] + view.first_subgoal + view.minutes + view.cell_size_m
        return math.sin(counts + fire + crew_terms + view.position[0] + len(view.positions))

    def combine_maps(view):
        position = view.position
        ground = (
            view.fuel[position]
            + view.elevation_m[position]
            + view.values[position]
            + view.barriers[position]
        )
        return math.sin(ground + view.burning.sum() + view.line[position] + view.forecast[96, 96])

    observed = []
    for decorator in (lambda function: function), numba.njit:
        task = OwnTask(
            inputs={"numbers": decorator(combine_scalars), "maps": decorator(combine_maps)}
        )
        observed.append(create_running_stepper(draw(SCENARIOS["mixed"]), task, step_count=3).inputs)
    np.testing.assert_allclose(*observed, atol=1e-4)
