"""The planner task: its search, its ring estimates, its forecast corrections and what it sees."""

import dataclasses
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esp_fire.control import Constant
from fire_sim import SCENARIOS, Crew, ForecastError, Stepper, Weather, draw, record_episode
from fire_sim.core import grid
from fire_sim.episode.planner_state import BEARING_COUNT, PolarGrid
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import kernel
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.function_controller import FunctionController
from fire_sim.tasks.planner import rings, search
from fire_sim.tasks.planner.action import PlannerAction
from tests.hidden_state import (
    EMBER_SCENARIO,
    PERTURBATIONS,
    create_incident_with_airborne_embers,
    perturb_embers,
)
from tests.reference.graphs import build_step_graph
from tests.scenario_factories import (
    create_grass_fuel,
    create_map_scenario,
    create_random_fuel,
    create_random_scenario,
)

pytestmark = pytest.mark.slow
search_line = kernel(search.search_line)


def build_line_graph(incident, episode, start, is_allowed):
    """Return the steps that a search may take round a fire too slow to make any cell hot."""
    flags = grid.view_as_map(episode.fire.cell_flags, incident.terrain.stride)
    ignited, cut_ticks = flags & grid.IGNITED != 0, incident.parameters.cut_ticks
    cutting = build_step_graph(incident.landscape, ignited, start, cut_ticks, True)
    driving = build_step_graph(incident.landscape, ignited, start, cut_ticks, False)
    return cutting.edge_subgraph(edge for edge in driving.edges if is_allowed(edge[0]))


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), sweep_angle=st.floats(0.4, 1.5))
def test_search_without_heuristics_equals_networkx_dijkstra(seed, sweep_angle):
    fuel = create_random_fuel(np.random.default_rng(seed), 23, 25, barriers=0)
    scenario = create_map_scenario(fuel, dispatch_cells=1, pace=0.005, noise=0)
    incident = draw(scenario, seed)
    stepper = Stepper(incident, task="planner", forecast=False)
    episode, start, centre = stepper.episode, stepper.view.position, stepper.view.centre
    episode.rules.safe_heat = math.inf
    direction = episode.task_state.crew_plans[0].direction
    parameters = search.SearchParameters(sweep_angle, 0.0, 0.0, 1.0, 0.0, 0.0)
    end = search_line(episode, 0, parameters)

    def get_swept_angle(position):
        to_start, to_cell = (complex(centre[0] - r, c - centre[1]) for r, c in (start, position))
        return direction * np.angle(to_cell / to_start)

    def is_in_sector(position):
        offset = abs(get_swept_angle(position) - sweep_angle / 2)
        return offset <= sweep_angle / 2 + search.BACKTRACK_ANGLE

    graph = build_line_graph(incident, episode, start, is_in_sector)
    costs = nx.single_source_dijkstra_path_length(graph, start)
    goals = [cell for cell in costs if is_in_sector(cell) and get_swept_angle(cell) >= sweep_angle]
    assert episode.search.nodes[end].cost == min(costs[cell] for cell in goals)
    assert grid.get_position(end, incident.terrain.stride) in goals


def create_uniform_grid(stepper, arrival_ticks):
    polar_grid = PolarGrid.create_zeroed()
    rings.fill_polar_grid(dataclasses.replace(stepper.episode, polar_grid=polar_grid), 0)
    polar_grid.cut_ticks[:], polar_grid.arrival_ticks[:] = 1, -1
    polar_grid.arrival_ticks[:, 5] = arrival_ticks
    return polar_grid


@pytest.mark.parametrize("partner_speed", [1.0, 1 / 3])
def test_ring_estimate_on_a_circle_matches_geometry(partner_speed):
    stepper = Stepper(draw(SCENARIOS["pair"]), task="planner")
    polar_grid, pair = create_uniform_grid(stepper, 1000), rings.PairModel(1, partner_speed, 0, 1)
    radius = polar_grid.radii[5]
    area, ticks = rings.estimate_ring(polar_grid, pair, BEARING_COUNT - 1, 5, 10, 1)
    assert area == pytest.approx(math.pi * radius**2, rel=0.01)
    assert ticks == pytest.approx(10 + math.tau * radius / (1 + partner_speed), rel=0.01)
    assert rings.estimate_ring(polar_grid, pair, 0, 5, 10, 1001 / ticks)[0] == rings.UNREACHABLE


def test_hindcast_removes_most_of_the_forecast_error():
    errors, residuals = [], []
    for index in range(30):
        incident = draw(SCENARIOS["gale"], index, "validation")
        summary = Stepper(incident, task="planner").episode.forecast_summary
        true, reported = incident.physics, incident.forecast_physics
        rate_error = math.log(true.cells_per_tick / reported.cells_per_tick)
        true_bearing = math.atan2(true.periods[0].east, true.periods[0].north)
        turn = grid.compute_bearing_difference(incident.weather_reports[0].downwind, true_bearing)
        errors.append((rate_error, turn))
        residuals.append((rate_error - summary.log_rate_correction, turn - summary.wind_correction))
    assert (np.std(residuals, axis=0) < 0.6 * np.std(errors, axis=0)).all()


def test_other_tasks_and_exact_forecasts_are_not_corrected():
    for scenario, task in ("gale", "guided"), ("pair", "planner"):
        summary = Stepper(draw(SCENARIOS[scenario]), task=task).episode.forecast_summary
        assert (summary.log_rate_correction, summary.wind_correction) == (0, 0)


def observe_first_decision(incident):
    stepper = Stepper(incident, task="planner")
    state = stepper.episode.task_state
    candidates = state.candidates[: state.candidate_count]
    subgoal = record_episode(incident, Constant("planner")).events_of("refined")[0].tolist()
    return stepper.inputs.tolist(), candidates["inputs"].tolist(), subgoal


@pytest.mark.parametrize("perturb", PERTURBATIONS)
def test_hidden_state_changes_no_observation_or_subgoal(perturb):
    at_dispatch = draw(EMBER_SCENARIO.replace(forecast_error=ForecastError(bearing_deg=40)))
    assert observe_first_decision(at_dispatch)[1]
    incidents = [create_incident_with_airborne_embers("planner")]
    for incident in incidents if perturb is perturb_embers else [*incidents, at_dispatch]:
        assert observe_first_decision(perturb(incident)) == observe_first_decision(incident)


def test_stand_off_moves_the_anchor_outwards():
    def measure_anchor_radius(stand_off):
        stepper = Stepper(draw(SCENARIOS["pair"], 1), task="planner")
        cluster = get_active_cluster(stepper.episode).copy()
        stepper.order(PlannerAction(stand_off=stand_off))
        anchor = stepper.episode.task_state.crew_plans[0].line_start
        position = grid.get_position(anchor, stepper.episode.fire.terrain.stride)
        return math.dist(position, (cluster.row, cluster.col))

    assert measure_anchor_radius(1) > 1.3 * measure_anchor_radius(-1)


@pytest.mark.parametrize(
    "team", [(Crew(),) * n for n in (1, 2, 5, 16)] + [(Crew(kind="hand"),) * 3]
)
def test_untrained_planner_contains_a_slow_fire_with_any_team(team):
    weather = (Weather(wind_speed_kmh=10),)
    scenario = create_map_scenario(create_grass_fuel(70, 80), team=team, weather=weather)
    outcome = record_episode(draw(scenario), Constant("planner")).outcome
    assert (outcome.contained, outcome.crews_lost) == (True, 0)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), action=st.tuples(*[st.floats(-1, 1)] * 5))
def test_function_and_compiled_controller_give_the_same_episode(seed, action):
    incident = draw(create_random_scenario(np.random.default_rng(seed)))
    compiled = record_episode(incident, Constant("planner", action, action))
    function = FunctionController(lambda view: PlannerAction(*action), "planner")
    assert record_episode(incident, function).outcome == compiled.outcome
    assert compiled.end_min < NEVER * incident.clock.tick_min
