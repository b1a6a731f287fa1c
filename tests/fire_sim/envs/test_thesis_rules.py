"""Compares the thesis task with its authors' simulator.

`thesis_episodes.jsonl` holds episodes recorded from Travis Hammond and Dirk Jelle Schaap's
simulator, github.com/dashdeckers/Wildfire-Control-Python.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from fire_sim.core import grid
from fire_sim.envs import ThesisEnv
from fire_sim.episode.state import Episode

RECORDED_EPISODES = (
    Path(__file__).with_name("thesis_episodes.jsonl").read_text("utf-8").splitlines()
)


@cache
def get_env(size):
    return ThesisEnv(size=size)


def run_moves(size, start, moves):
    """Return each step's reward, burning cell count and end flag, and the last observation."""
    env, steps = get_env(size), []
    env.reset(options={"start": start})
    for move in moves:
        layers, reward, terminated, truncated, _ = env.step("NSEW".index(move))
        steps.append((reward, layers[1].sum(), terminated or truncated))
    return *np.array(steps).T, layers


def format_map(size, layers):
    episode: Episode = get_env(size).vector_env.get_episode(0)
    ignited = grid.view_as_map(episode.fire.cell_flags, size + 2) & grid.IGNITED
    cells = np.select([layers[2] == 0, layers[1] == 1, ignited > 0], ["=", "F", "#"], ".")
    return "".join(cells.ravel())


@pytest.mark.slow
def test_recorded_episodes_replay_identically():
    assert len(RECORDED_EPISODES) == 100
    for episode in map(json.loads, RECORDED_EPISODES):
        size = episode["size"]
        rewards, burning, ended, layers = run_moves(size, episode["start"], episode["actions"])
        assert rewards == pytest.approx(episode["rewards"], abs=0.001)
        assert burning.tolist() == episode["burning"]
        assert ended.nonzero()[0].tolist() == [len(ended) - 1]
        assert layers[0].sum() == (not episode["died"])
        assert format_map(size, layers) == "".join(episode["final"])


def test_containment_is_rewarded_once_and_episode_continues():
    rewards, _, ended, _ = run_moves(10, (4, 5), "ESSWWN" + "SN" * 7)
    assert rewards.tolist() == [-1] * 5 + [1000] + [-1] * 13 + [920]
    assert ended.tolist() == [0] * 19 + [1]


@pytest.mark.parametrize("detour", ["", "NS"])
def test_fronts_joined_by_burnt_cell_must_both_be_enclosed(detour):
    # The fire leaves its first cell to the east, into a pocket, and to the west. The detour cuts
    # that cell once it is burnt out, which seals the pocket without loss of the crew.
    line_moves = "EESSWW" + "SN" * 7 + detour + "WWNNE"
    rewards, burning, ended, _ = run_moves(10, (4, 5), (line_moves + "WE" * 9)[:39])
    assert burning[19:38].tolist() == [2] * 19
    assert rewards.tolist() == [-1] * (len(line_moves) - 1) + [1000] + [-1] * (
        38 - len(line_moves)
    ) + [840]
    assert ended[-1]


def test_fire_that_reached_border_is_never_contained():
    # One corridor leads north to the border, and a longer one south to a dead end.
    line_moves = "SSSSSSEEEENNWWNNNN"
    assert run_moves(7, (0, 2), line_moves + "W")[0].tolist() == [-1] * 18 + [1000]

    rewards, burning, ended, layers = run_moves(7, (0, 2), line_moves + "EW" * 30 + "WE" * 9)
    assert (layers[2, 0, 3], burning[80], ended[-1]) == (0, 1, True)
    assert rewards == pytest.approx([-1] * 95 + [1000 * 21 / 49])


def test_crew_stops_at_border_and_dies_in_fire():
    *_, layers = run_moves(10, (0, 9), "NE")
    assert np.argwhere(layers[0]).tolist() == np.argwhere(layers[2] == 0).tolist() == [[0, 9]]
    rewards, _, ended, _ = run_moves(10, (5, 3), "EE")
    assert (rewards.tolist(), ended.tolist()) == ([-1, -1000], [0, 1])
