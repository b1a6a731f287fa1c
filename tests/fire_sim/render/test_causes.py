"""Each cause on a scene built by hand: a slow fire that a west wind drives over a grass map."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.control import Flank
from fire_sim import Crew, Embers, Weather, draw, record_episode
from fire_sim.episode.workspace import Workspace
from fire_sim.render import CAUSE_LABELS, find_cause
from fire_sim.render.causes import play_with_cause
from fire_sim.render.output import create_panels
from fire_sim.render.recording_layers import compute_cut_minutes, get_ignition_cells
from fire_sim.render.spread_paths import SpreadTracer
from tests.scenario_factories import (
    TREES,
    create_grass_fuel,
    create_map_scenario,
    create_random_scenario,
)
from tests.scripted import SQUARE, create_incident_with_start, create_waypoint_controller

pytestmark = pytest.mark.slow

IGNITION = 20, 25
OPEN_RING = [(8, 38), (8, 12), (32, 12), (32, 38), (24, 38)]
"""`SQUARE` without rows 9 to 23 of its east side."""


def record_line(waypoints, fuel=None, **changes):
    """Record one crew that cuts through `waypoints` well before the fire arrives, and leaves."""
    defaults = {"weather": (Weather(wind_speed_kmh=15),), "pace": 0.02, "ignition": IGNITION}
    fuel = create_grass_fuel(41, 51) if fuel is None else fuel
    incident = create_incident_with_start(
        waypoints[0], create_map_scenario(fuel, noise=0, **defaults | changes)
    )
    incident.rules.max_action_count = len(waypoints)
    return record_episode(incident, create_waypoint_controller(waypoints))


def test_contained_fire_has_no_cause():
    recording = record_line(SQUARE)
    assert (recording.outcome.outcome, find_cause(recording)) == ("contained", None)


def test_fire_that_leaves_an_unfinished_ring_is_lost_by_a_gap():
    recording = record_line(OPEN_RING)
    cause = find_cause(recording)
    assert (cause.kind, cause.label) == ("gap", "open gap")
    assert abs(cause.row - 20) <= 2
    assert 38 <= cause.col <= 41
    assert cause.minute == recording.ignited_min[cause.row, cause.col] < recording.end_min


@pytest.mark.parametrize(
    ("waypoints", "expected_kind"),
    [([(18, 38), (34, 38)], "anchor"), ([(34, 38), (18, 38)], "gap")],
)
def test_fire_that_rounds_the_start_of_a_line_is_lost_at_the_anchor(waypoints, expected_kind):
    cause = find_cause(record_line(waypoints))
    assert cause.kind == expected_kind
    assert np.hypot(cause.row - 18, cause.col - 38) <= 4


def test_fire_that_crosses_a_narrow_line_is_lost_by_a_breach():
    cause = find_cause(record_line(SQUARE, breaches=True, team=(Crew(line_width_m=0.1),)))
    assert (cause.kind, cause.col) == ("breach", 39)


def test_fire_that_spots_over_a_closed_ring_is_lost_by_an_ember():
    fuel = create_grass_fuel(41, 51)
    fuel[10:31, 34:38] = TREES
    recording = record_line(SQUARE, fuel, embers=Embers(chance=0.2, distance_m=200))
    cause = find_cause(recording)
    assert recording.outcome.cut_cells == 100
    assert cause.kind == "ember"
    assert cause.col > 38
    assert np.nanmin(recording.ignited_min[:, 39:]) <= cause.minute < recording.end_min


@pytest.mark.parametrize("waypoints", [[(10, 12), (30, 12)], [(2, 2)]], ids=["upwind", "no line"])
def test_fire_that_meets_no_line_is_lost_at_the_edge(waypoints):
    recording = record_line(waypoints)
    cause = find_cause(recording)
    assert (cause.kind, cause.col) == ("edge", 50)
    assert cause.minute == np.nanmin(recording.ignited_min[:, 50])


def test_ring_round_another_fire_is_not_a_line_that_the_lost_fire_passed():
    ring = [(16, 31), (16, 44), (24, 44), (24, 31), (16, 31)]
    changes = {"ignition": (20, 34), "burning": ((20, 10),), "dispatch_cells": 6}
    recording = record_line(ring, create_grass_fuel(41, 61), **changes)
    assert recording.outcome.cut_cells == 42
    assert find_cause(recording).kind == "edge"


def test_still_marks_the_cause_from_its_minute_and_is_framed_on_it():
    recording = record_line(OPEN_RING, create_grass_fuel(101, 151))
    cause = find_cause(recording)
    figure, (panel,) = create_panels(recording)
    assert panel.cause.get_text().startswith("open gap at ")
    assert [[cause.col, cause.row]] in [line.get_xydata().tolist() for line in panel.axes.lines]
    assert {"ignition", "where it got past"} <= {
        text.get_text() for text in figure.legends[0].texts
    }
    visible_cut_count = np.isfinite(compute_cut_minutes(recording)[panel.window]).sum()
    assert visible_cut_count == recording.outcome.cut_cells
    assert (
        np.isfinite(recording.ignited_min[panel.window]).sum() < recording.outcome.burnt_cells / 2
    )
    panel.set_time(cause.minute - 1)
    assert panel.cause.get_text() == ""


@given(st.integers(0, 10**6))
def test_every_lost_fire_has_a_cause_on_a_path_from_an_ignition(seed):
    scenario = create_random_scenario(np.random.default_rng(seed))
    recording = record_episode(draw(scenario.replace(pace=3 * scenario.pace)), Flank())
    cause = find_cause(recording)
    episode = Workspace().load(recording.incident)
    assert play_with_cause(Flank(), episode) == (recording.outcome, cause)
    assert (cause is not None) == (recording.outcome.outcome in ("escaped", "timeout"))
    if cause:
        assert cause.kind in CAUSE_LABELS
        assert cause.kind != "ember" or scenario.embers
        assert cause.kind != "breach" or scenario.breaches
        path = SpreadTracer(recording).trace_path((cause.row, cause.col))
        assert list(path[0][:2]) in get_ignition_cells(recording).tolist()
        assert (np.diff([step.minute for step in path]) > 0).all()
        assert path[-1].minute == cause.minute
