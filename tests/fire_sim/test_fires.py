"""Tests of simultaneous fires and spot fires."""

import itertools
import math

import numpy as np
import pytest

from esp_fire.control import Flank
from fire_sim import Embers, Order, Stepper, Weather, draw, record_episode
from fire_sim.core import grid
from fire_sim.episode.task_state import get_cluster_indices
from fire_sim.tasks.common import assignment, fire_clusters
from tests.fire_helpers import get_ignition_ticks
from tests.reference import graphs
from tests.scenario_factories import TREES, create_grass_fuel, create_map_scenario
from tests.scripted import create_incident_with_start, create_waypoint_controller

pytestmark = pytest.mark.slow
RING = [(50, 50), (50, 70), (70, 70), (70, 50), (50, 50)]


def get_ignition_positions(incident):
    cells = [incident.parameters.ignition_cell, *incident.physics.extra_ignitions[:, 0]]
    return [grid.get_position(cell, incident.terrain.stride) for cell in cells]


def test_additional_fires_start_later_at_configured_spacing():
    scenario = create_map_scenario(
        create_grass_fuel(121, 121), fires=4, fire_spacing_cells=(20, 40), dispatch_cells=99
    )
    for index in range(20):
        incident = draw(scenario, index)
        positions, ticks = get_ignition_positions(incident), incident.physics.extra_ignitions[:, 1]
        assert len(positions) == 4
        assert min(itertools.starmap(math.dist, itertools.combinations(positions, 2))) >= 20
        assert max(math.dist(positions[0], position) for position in positions) < 41
        assert 0 < ticks.min() <= ticks.max() < incident.parameters.dispatch_tick


def get_cluster_positions(episode):
    """Return each cluster's set of positions, and check its cell count and centroid."""
    stride, clusters = episode.fire.terrain.stride, set()
    cluster_ids = np.where(
        episode.fire.cell_flags & grid.IGNITED, episode.fire.cells["cluster_id"], 0
    )
    for cluster_index in get_cluster_indices(episode.task_state):
        cells = np.argwhere(grid.view_as_map(cluster_ids, stride) == cluster_index)
        cluster = fire_clusters.get_cluster(episode, cluster_index)
        assert cluster.cell_count == len(cells)
        if cluster.cell_count:
            assert (cluster.row, cluster.col) == pytest.approx(tuple(cells.mean(axis=0)))
            clusters.add(frozenset(map(tuple, cells.tolist())))
    return clusters


@pytest.mark.parametrize("index", range(4))
def test_clusters_match_connected_components(index):
    wind = Weather(wind_speed_kmh=4 * index, wind_from_deg=100 * index)
    scenario = create_map_scenario(
        create_grass_fuel(121, 121), weather=(wind,), fires=3, fire_spacing_cells=(17, 22)
    )
    stepper = Stepper(create_incident_with_start((1, 1), scenario.replace(pace=0.5), index))
    counts, next_check_count = [], 0
    while stepper.crew is not None and counts[-1:] != [1]:
        episode = stepper.episode
        clusters = get_cluster_positions(episode)
        if [len(clusters)] != counts[-1:] or episode.fire.counters.ignited_count > next_check_count:
            assert clusters == graphs.find_fire_clusters(
                grid.view_as_map(get_ignition_ticks(episode.fire), 123)
            )
            next_check_count = 1.3 * episode.fire.counters.ignited_count
        counts.append(len(clusters))
        assert fire_clusters.get_cluster(
            episode, assignment.get_assignment(episode, 0).cluster_index
        ).cell_count
        stepper.send_to(1, 1)
    assert (counts[0], counts[-1]) == (3, 1)


def test_containment_requires_all_fires_enclosed():
    one_fire = create_map_scenario(create_grass_fuel(121, 121), pace=0.02)
    two_fires = one_fire.replace(fires=2, fire_spacing_cells=(30, 40))
    recordings = [
        record_episode(
            create_incident_with_start(RING[0], scenario), create_waypoint_controller(RING)
        )
        for scenario in (one_fire, two_fires)
    ]
    assert [recording.outcome.cut_cells for recording in recordings] == [80, 80]
    assert [recording.outcome.contained for recording in recordings] == [True, False]


@pytest.mark.parametrize("crew_count", [1, 4])
def test_crews_split_between_fires_and_enclose_all(crew_count):
    scenario = create_map_scenario(
        create_grass_fuel(121, 121),
        crews=crew_count,
        pace=0.02,
        fires=2,
        fire_spacing_cells=(30, 40),
    )
    incident = draw(scenario)
    recording = record_episode(incident, Flank())
    cuts, positions = recording.events_of("cut"), get_ignition_positions(incident)
    nearest_fire = np.argmin(
        [np.hypot(cuts.row - row, cuts.col - col) for row, col in positions], axis=0
    )
    assert recording.outcome.contained
    assert [len(set(cuts.crew[nearest_fire == fire])) for fire in (0, 1)] == [
        max(crew_count // 2, 1)
    ] * 2


def test_idle_crew_resumes_cutting_after_spot_fire():
    fuel = create_grass_fuel(121, 121)
    fuel[60, 68] = TREES  # the only ember source; it burns long after the ring is closed
    # Too light for grass to emit embers, and aligned with the bearing of that cell's ember.
    wind = Weather(wind_speed_kmh=1, wind_from_deg=250)

    def record_with_embers(embers):
        incident = create_incident_with_start(
            RING[0], create_map_scenario(fuel, weather=(wind,), pace=0.02, embers=embers)
        )
        return record_episode(
            incident, create_waypoint_controller(RING, final_action=Order(0.3, 0.2, 0.3))
        )

    without_embers, with_embers = (
        record_with_embers(None),
        record_with_embers(Embers(chance=1, distance_m=8000)),
    )
    cuts, outside = with_embers.events_of("cut"), with_embers.ignited_min.copy()
    outside[50:71, 50:71] = np.nan
    assert (without_embers.outcome.contained, without_embers.outcome.cut_cells) == (True, 80)
    assert (with_embers.outcome.contained, with_embers.outcome.spot_fires) == (True, 1)
    assert cuts.minute[79] < with_embers.ignited_min[60, 68] < np.nanmin(outside) < cuts.minute[80]
    assert cuts.minute[80] < np.nanmin(outside) + 10
