"""Tests of each feature and of the reward, against values computed by hand for a small scene.

The fire is the square of rows and columns 18 to 22, so its centre is (20, 20) and its radius is
that of a disc of 25 cells. Its north, east, south and west points are the first cells listed that
lie furthest that way. The wind blows east, the fire drifts north, and the forecast has it spread
one cell, in rows or columns, in the time that a crew takes to cut two. Rows 0 to 17 are trees.
"""

import dataclasses
import math

import numpy as np
import pytest

from fire_sim import Crew, Weather, draw
from fire_sim.core import grid
from fire_sim.crews.records import EpisodeStatus
from fire_sim.crews.state import LOST
from fire_sim.episode import loop, rewards, state
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread
from fire_sim.tasks.common import assignment, extra_features, fire_clusters
from fire_sim.tasks.direct import subgoals
from fire_sim.tasks.direct import task as direct
from fire_sim.tasks.guided import task as guided
from tests.scenario_factories import TREES, create_grass_fuel, create_map_scenario

RADIUS = math.sqrt(25 / math.pi)
POINTS = {"north": (18, 18), "east": (18, 22), "south": (22, 22), "west": (18, 18)}


def get_cell(row, col):
    return grid.get_cell_index(row, col, 43)


SQUARE = [(row, col) for row in range(18, 23) for col in range(18, 23)]


def create_scene(burning=SQUARE, **changes):
    """Return an episode with crew 0 four cells west of the centre, and crew 1 due east.

    The subgoal of crew 1 is due north of the centre.
    """
    fuel = create_grass_fuel(41, 41)
    fuel[:18] = TREES
    episode = Workspace().load(
        draw(create_map_scenario(fuel, **{"crews": 2, "dispatch_cells": 1} | changes))
    )
    loop.reset(episode, True, True)
    fire, forecast_summary, cells = (
        episode.fire,
        episode.forecast_summary,
        [get_cell(*position) for position in burning],
    )
    forecast_summary.pace, forecast_summary.downwind, forecast_summary.wind = 0.5, math.pi / 2, 0.8
    forecast_summary.heading, forecast_summary.drift = 0.0, 0.4
    spread.clear_fire(fire)
    fire.ignited_cells[: len(cells)], fire.counters.ignited_count = cells, len(cells)
    fire.cell_flags[cells], fire.cells["ignited_at"][cells[25:]] = grid.IGNITED, 1
    fire.cells["burnt_out_at"][cells] = spread.NEVER
    rings = abs(np.indices((41, 41)) - 20).max(axis=0) - 2
    episode.status.now = 1
    grid.view_as_map(episode.forecast, 43)[:] = 1 + 2 * episode.parameters.cut_ticks * rings.clip(0)
    episode.crews[0].cell = get_cell(20, 16)
    episode.crews[1].cell, episode.crews[1].subgoal = get_cell(20, 26), get_cell(14, 20)
    assignment.set_priorities(
        episode, assignment.Priorities(crowd=0, lone_crew=0)
    )  # assigns all to the square
    fire_clusters.update_clusters(episode)
    for crew in reversed(range(episode.parameters.crew_count)):
        subgoals.update_crew_plan(episode, crew)
    return episode


@pytest.fixture
def scene():
    return create_scene()


def compute_features(names, fill_features, *arguments):
    inputs = np.zeros(len(names))
    fill_features(*arguments, inputs)
    return dict(zip(names, inputs.tolist(), strict=True))


def get_extreme_point_features(position):
    return {
        f"distance to {name}": 0.2 * (math.dist(position, point) / RADIUS - 1.5)
        for name, point in POINTS.items()
    }


def test_guided_features_match_expected_values(scene):
    plan, teammate_plan = assignment.get_crew_plan(scene, 0), assignment.get_crew_plan(scene, 1)
    plan.line_start, plan.direction, teammate_plan.line_start = (
        get_cell(24, 20),
        1,
        get_cell(20, 26),
    )
    # Rays leave the fire at 2.1 cells, or at 2.8 if diagonal. They advance in steps of 0.9 to the
    # first cell that is safe for three radii of cutting, which is five rings (10 cuts) out.
    # Diagonal rays stop at the limit of two radii, and use the horizon as the arrival time.
    straight, diagonal = 2 * 4.5 / 10, 2 * 5.4 / 10
    assert compute_features(guided.CREW_INPUTS, guided.fill_observation, scene, 0) == pytest.approx(
        {
            "bias": 1,
            "choosing anchor": 0,
            "drive to head": 0,
            "facing head": 0,  # the head is a quarter of a turn ahead
            "head ahead": 2 * 0.4,
            "drift": 2 * 0.4 - 0.5,
            "wind from behind": 0,
            "wind outward": -0.8,  # it blows from the crew to the fire
            "pace": 3 * 0.5 - 1,
            "distance to centre": 4 / RADIUS - 1.3,
            **get_extreme_point_features((20, 16)),
            "fire speed far behind": straight,
            "fire speed behind": diagonal,
            "fire speed ahead": diagonal,
            "fire speed far ahead": straight,
            "cutting effort behind": 1 - 1.25,
            "cutting effort ahead": (1 + 2) / 2 - 1.25,  # the far sample is in the trees
            "gap to teammate": 0,  # half a turn
            "gap to subgoal or anchor": -0.5,  # a quarter
        },
        abs=1e-9,
    )


def test_guided_anchor_features_are_relative_to_head(scene):
    assignment.get_crew_plan(scene, 0).direction = 1
    inputs = compute_features(guided.CREW_INPUTS, guided.fill_observation, scene, 0)
    names = "choosing anchor", "drive to head", "facing head", "wind from behind"
    assert [inputs[name] for name in names] == pytest.approx([1, 0.5, 0.8, 0.8])


def test_direct_features_match_expected_values(scene):
    assignment.get_crew_plan(scene, 0).action_count = 2
    scene.fire.cell_flags[get_cell(15, 18) : get_cell(15, 18) + 1] = grid.CUT | grid.BARRIER
    scene.fire.cell_flags[get_cell(15, 17)] = scene.fire.cell_flags[get_cell(16, 18)] = (
        grid.CUT | grid.BARRIER
    )
    scene.crews[1].subgoal, scene.crews[0].idle_action_count = get_cell(14, 14), 2

    def compute_log_ratio(distance):
        return 2 * math.log2(distance / 4)

    # The crew would take 2.5, 5 and 8 cuts to the three bearings, so the first cells that are
    # still safe then lie 2, 3 and 4 rings out. The last is line, which ends the ray anyway.
    assert compute_features(direct.CREW_INPUTS, direct.fill_observation, scene, 0) == pytest.approx(
        {
            "bias": 1,
            "first subgoal": 0,
            "rank": 0,
            "crew ahead": 0,
            "facing head": 0,
            "head ahead": 2 * 0.4,
            "drift": 2 * 0.4 - 0.5,
            "pace": 0.5,
            "distance to centre": math.log(4 / RADIUS / 1.3),
            **get_extreme_point_features((20, 16)),
            "edge here": compute_log_ratio(3.1),
            "edge ahead": compute_log_ratio(3.8),
            "edge far ahead": compute_log_ratio(3.8),
            "forecast edge here": compute_log_ratio(3.1 + 0.9),
            "forecast edge ahead": compute_log_ratio(3.8 + 2 * 0.9),
            "forecast edge far ahead": compute_log_ratio(3.8 + 0.9),
            "cutting effort ahead": (1 + 2) / 2 - 1.25,
            "line ahead": 0.5,
            "stuck": 2,
            "end of line near": 0.5,  # an eighth of a turn, of the quarter that counts
            "end of line outward": compute_log_ratio(6 * math.sqrt(2)),
        },
        abs=1e-9,
    )


def test_first_subgoal_features_are_relative_to_downwind_and_mirrored_for_odd_ranks(scene):
    scene.crews[1].cell = get_cell(26, 20)
    first, second = (
        compute_features(direct.CREW_INPUTS, direct.fill_observation, scene, crew)
        for crew in (0, 1)
    )
    assert (first["head ahead"], second["head ahead"]) == pytest.approx((-0.8, 0.8))
    assert (second["first subgoal"], second["crew ahead"]) == (1, -0.5)
    assert (
        compute_features(direct.CREW_INPUTS, direct.fill_observation, create_scene(crews=4), 2)[
            "rank"
        ]
        == 1
    )


@pytest.mark.parametrize(
    ("crew", "action_count", "action", "position"),
    [
        (0, 0, (0, 0), (20, 28)),  # three radii downwind
        (0, 0, (0.5, -1), (23, 20)),
        (1, 0, (0.5, -1), (17, 20)),
        (0, 0, (0, 1), (20, 40)),  # nine radii are off the map
        (0, 1, (1, 1), (12, 20)),  # a quarter of a turn, and twice as far
        (1, 1, (1, -1), (17, 20)),
        (0, 1, (-0.5, -1), (20, 18)),  # in the fire, and nothing corrects it
    ],
)
def test_direct_action_decodes_to_expected_cell(scene, crew, action_count, action, position):
    assignment.get_crew_plan(scene, crew).action_count = action_count
    assert direct.decode_action(scene, crew, np.array(action))[0] == get_cell(*position)


@pytest.mark.parametrize("task", [direct, guided], ids=lambda task: task.NAME)
def test_cell_features_match_expected_values(scene, task):
    plan = assignment.get_crew_plan(scene, 0)  # both tasks use the same plan
    plan.line_start, plan.direction, plan.action_count = get_cell(24, 20), 1, 1
    # The cell is one south and one east of the proposed subgoal, and on the fire's northern edge.
    # The route starts in grass and has grass halfway; its last quarter counts as trees.
    cuts = 1.05 * 5 * 1.25
    ticks = scene.parameters.cut_ticks
    time_margin = (2 * ticks - int(cuts * ticks)) / ticks / RADIUS
    inputs = compute_features(
        task.CELL_INPUTS, task.fill_cell_features, scene, 0, get_cell(16, 19), get_cell(17, 20)
    )
    assert inputs.pop(task.CELL_INPUTS[1]) == 0
    assert inputs == pytest.approx(
        {
            "bias": 1,
            "moved": 3 * math.sqrt(2) / 3,  # refinement moves at most three cells
            "moved outward": -5 / math.sqrt(17) / 3,
            "moved forward": 3 / math.sqrt(17) / 3,
            "distance to crew": 5 / RADIUS - 1,
            **get_extreme_point_features((17, 20)),
            "slack": time_margin / (1 + abs(time_margin)),
            "warmth": 0,
            "fire beside": 3 / 3,
            "cutting effort": 2 - 1.5,
            "shore": 0,
            "distance to teammate": 3 / RADIUS - 2,
        }
    )


@pytest.mark.parametrize("direction", [1, -1])
def test_extra_features_match_expected_values(direction):
    # A house lies ten cells east of the centre, and one of three times its value five cells north.
    # A third has burnt. A second fire, of one cell, is 18 cells south. East of the square the
    # ground is a cliff from row 21 southwards.
    values, heights = np.ones((41, 41)), np.zeros((41, 41))
    values[20, 30], values[15, 20], values[19, 19] = 11, 31, 11
    heights[21:, 24:] = 100
    team = Crew(kind="hand", line_width_m=2), Crew(), Crew(), Crew()
    scene = create_scene(
        [*SQUARE, (38, 20)], values=values, elevation_m=heights, breaches=True, team=team, crews=4
    )
    assert [assignment.get_assignment(scene, crew).rank for crew in range(4)] == [0, 1, 2, 3]

    def compute_proximity(cells):
        return 1 / (1 + cells / (4 * RADIUS))

    east, north = 10 * compute_proximity(10) / 50, 30 * compute_proximity(5) / 50
    calm_grass_kw_per_m = 300 * 0.35 * Weather().head_m_per_min
    inputs = compute_features(
        extra_features.EXTRA_INPUTS,
        extra_features.fill_extra_features,
        scene,
        0,
        math.pi / 2,
        direction,
    )
    assert inputs.pop("flames ahead") == pytest.approx(
        0.0775 * calm_grass_kw_per_m**0.46 / 2, rel=0.02
    )
    assert inputs == pytest.approx(
        {
            "values outward": 2 * east,
            "values ahead": -2 * north * direction,
            "values near": 2 * (east + north),
            "other fire outward": 0,
            "other fire ahead": 2 * compute_proximity(18 - 1) * direction,
            "fire size": 0.3 * math.log(25),
            "crews here": 0.5 * (4 - 2),
            "cutting speed": math.log(1 / 3),
            "too steep ahead": float(direction == 1),
        },
        abs=1e-6,
    )


@pytest.mark.parametrize("task", [direct, guided], ids=lambda task: task.NAME)
def test_extra_features_are_appended_without_changing_others(task):
    scene = create_scene(team=(Crew(cutting=2),))
    assignment.get_crew_plan(scene, 0).direction = 1
    base_features = compute_features(task.CREW_INPUTS, task.fill_observation, scene, 0)
    all_features = compute_features(
        task.CREW_INPUTS + extra_features.EXTRA_INPUTS, task.fill_observation, scene, 0
    )
    assert all_features.items() > base_features.items()
    assert all_features["cutting speed"] == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    ("outcome", "reward"),
    [(state.CONTAINED, -math.log(3 + 164)), (state.ESCAPED, -math.log(164 + 164) - 1)],
)
def test_lost_values_reduce_reward(scene, outcome, reward):
    scene.parameters.dispatch_cells = 100
    status = EpisodeStatus(
        outcome=outcome, burnt_cell_count=300, excess_value_burnt=16_000, excess_value_cut=400
    )
    assert rewards.compute_team_reward(dataclasses.replace(scene, status=status)) == pytest.approx(
        reward
    )


@pytest.mark.parametrize(
    ("outcome", "cut", "lost", "reward"),
    [
        (state.CONTAINED, 50, 0, -math.log(3)),
        (state.CONTAINED, 50, 1, -math.log(3) - 0.5),
        (state.DIED_OUT, 0, 0, -math.log(2.5)),
        (state.ESCAPED, 0, 2, -math.log(164) - 2),
        (state.ESCAPED, 20, 0, -math.log(164.2) - 1 + 20 / (4 * math.sqrt(100 * math.pi))),
        (state.TIMEOUT, 500, 0, -math.log(169)),
    ],
)
def test_team_reward_matches_expected_value(scene, outcome, cut, lost, reward):
    scene.parameters.dispatch_cells = 100
    status = EpisodeStatus(
        outcome=outcome, burnt_cell_count=250, cut_cell_count=cut, lost_crew_count=lost
    )
    assert rewards.compute_team_reward(dataclasses.replace(scene, status=status)) == pytest.approx(
        reward
    )


def test_line_of_lost_crew_ends_at_its_last_cell(scene):
    assignment.get_crew_plan(scene, 0).action_count = 2
    scene.crews[1].state, scene.crews[1].cell = LOST, get_cell(14, 14)
    assert compute_features(direct.CREW_INPUTS, direct.fill_observation, scene, 0)[
        "end of line near"
    ] == pytest.approx(0.5)
