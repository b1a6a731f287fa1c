"""Tests of route planning and enclosure against the networkx reference implementations."""

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fire_sim import Stepper, draw
from fire_sim.core import grid
from fire_sim.crews import routes
from fire_sim.episode.incident import Incident
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import containment, spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import kernel
from tests.reference import graphs
from tests.scenario_factories import create_map_scenario, create_random_fuel

seeds, side_lengths = st.integers(0, 2**32), st.integers(7, 18)


@kernel
def search_exact_route(episode: Episode, subgoal, is_cutting):
    """Run the exact search to `subgoal` without a node limit, and return the route's cost."""
    crew = episode.crews[0]
    crew.subgoal, crew.is_cutting_route, crew.margin_ticks = subgoal, is_cutting, 0
    routes.search_route(episode, 0, subgoal, NEVER, 0.0)
    return episode.search.nodes[crew.route_end].cost


@kernel
def cut_and_check_enclosure(episode: Episode, cell):
    fire = episode.fire
    spread.cut_cell(fire, cell, 4.0)
    return containment.may_close_enclosure(fire, cell), containment.is_enclosed(
        fire, episode.search, 0, episode.parameters.final_cells
    )


def create_episode(fuel, dispatch_cells) -> tuple[Incident, Episode]:
    incident = draw(create_map_scenario(fuel, dispatch_cells=dispatch_cells))
    episode = Workspace().load(incident)
    Stepper(episode, forecast=False)
    return incident, episode


@given(seeds, side_lengths, side_lengths, st.booleans(), st.sampled_from([0, 0.05, 0.3]))
def test_route_costs_equal_networkx_shortest_paths(seed, rows, cols, is_cutting, barriers):
    rng = np.random.default_rng(seed)
    incident, episode = create_episode(
        create_random_fuel(rng, rows, cols, barriers), dispatch_cells=1
    )
    episode.rules.safe_heat = np.inf
    stride = cols + 2
    start = grid.get_position(episode.crews[0].cell, stride)
    ignited = grid.view_as_map(episode.fire.cell_flags, stride) & grid.IGNITED != 0
    graph = graphs.build_step_graph(
        incident.landscape, ignited, start, incident.clock.cut_ticks, is_cutting
    )
    pivot = np.argwhere(ignited).mean(axis=0)

    for goal in map(tuple, rng.integers((rows, cols), size=(12, 2)).tolist()):
        if ignited[goal]:
            continue
        excluded_cells = (
            graphs.find_cells_behind_pivot(graph, pivot, start, goal) if is_cutting else []
        )
        excluded_cells += graphs.find_detour_cells(graph, start, goal) if is_cutting else []
        # A route may end on an excluded cell, but may not continue from it.
        allowed_graph = nx.restricted_view(graph, [], list(graph.out_edges(excluded_cells)))
        expected = nx.single_source_dijkstra_path_length(allowed_graph, start)
        cost, crew = (
            search_exact_route(episode, grid.get_cell_index(*goal, stride), is_cutting),
            episode.crews[0],
        )
        if goal in expected:
            route = [
                grid.get_position(cell, stride)
                for cell in episode.routes[0, : crew.route_length]["cell"]
            ]
            assert cost == expected[goal] == nx.path_weight(graph, [start, *route], "weight")
        else:
            assert crew.is_route_partial


@given(seeds, side_lengths, side_lengths)
def test_enclosure_matches_networkx_and_closing_cut_is_detected(seed, rows, cols):
    rng = np.random.default_rng(seed)
    _, episode = create_episode(create_random_fuel(rng, rows, cols, barriers=0.2), dispatch_cells=3)
    ground = episode.fire.cell_flags
    flags = grid.view_as_map(ground, cols + 2)

    def compute_expected_enclosure():
        return graphs.is_enclosed(flags & grid.BARRIER != 0, flags & grid.IGNITED != 0)

    is_enclosed = compute_expected_enclosure()
    for cell in rng.permutation(np.flatnonzero(ground & grid.FUEL)):
        was_enclosed = is_enclosed
        may_close, is_enclosed = cut_and_check_enclosure(episode, cell)
        assert is_enclosed == compute_expected_enclosure()
        if is_enclosed:
            assert may_close or was_enclosed
            break
