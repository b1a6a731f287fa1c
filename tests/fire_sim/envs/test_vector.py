"""Partial resets, truncation, threads, mixtures and the final loss of the environments."""

import copy
import pickle
import threading
import time

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from esp_fire.control import FunctionController
from esp_fire.training.evaluator import evaluate
from fire_sim import InputError, OwnTask, Place, draw
from fire_sim.envs import MAP_LAYERS, DirectEnv, DirectVectorEnv, ThesisEnv
from fire_sim.envs.window import Window
from tests.scenario_factories import create_grass_fuel, create_map_scenario

pytestmark = pytest.mark.slow
THESIS, DIRECT = "fire_sim/Thesis-v0", "fire_sim/Direct-v0"
CUSTOM_TASK = OwnTask(
    inputs={"hours": lambda view: view.minutes / 60}, reward=lambda view: -view.cut_cells
)
for_each_env = pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (THESIS, {}),
        (DIRECT, {"scenario": ["solo", "embers"]}),
        (DIRECT, {"observation": "maps", "window": 8}),
        (DIRECT, {"task": CUSTOM_TASK}),
    ],
)


def sample_actions(envs, step_count):
    envs.action_space.seed(0)
    return [envs.action_space.sample() for _ in range(step_count)]


@for_each_env
def test_results_are_equal_for_any_thread_count(name, arguments):
    results = []
    for threads in 1, 2, 7:
        envs = gymnasium.make_vec(name, 5, threads=threads, max_episode_steps=25, **arguments)
        steps = [envs.reset(seed=0)]
        envs = copy.deepcopy(envs)
        results.append(steps + [envs.step(actions) for actions in sample_actions(envs, 60)])
    assert any(step[2].any() for step in results[0][1:])
    np.testing.assert_equal(results[1:], [results[0]] * 2)


def test_autoreset_draws_fires_concurrently(monkeypatch):
    envs, barrier = DirectVectorEnv(2, threads=2, max_episode_steps=1), threading.Barrier(2)

    def draw_at_barrier(*arguments):
        barrier.wait(timeout=30)
        return draw(*arguments)

    monkeypatch.setattr("fire_sim.envs.subgoal.draw", draw_at_barrier)
    envs.reset(seed=0)
    assert [envs.step(np.zeros((2, 2)))[3].all() for _ in range(2)] == [True, False]


@for_each_env
def test_reset_mask_resets_only_selected_episodes(name, arguments):
    envs = RecordEpisodeStatistics(gymnasium.make_vec(name, 3, **arguments))
    options = {"start": (1, 1)} if name == THESIS else {"fire": 4}
    initial, mask = envs.reset(seed=0, options=options)[0], np.array([False, True, False])
    first_actions, second_actions = sample_actions(envs, 2)
    stepped, unreset_envs = envs.step(first_actions)[0], copy.deepcopy(envs.unwrapped)
    assert (stepped[1] != initial[1]).any()
    observations, info = envs.reset(options=options | {"reset_mask": mask})
    np.testing.assert_equal(list(observations), [stepped[0], initial[1], stepped[2]])
    assert info["_contained"].tolist() == mask.tolist()
    assert envs.episode_lengths.tolist() == [1, 0, 1]
    actual, expected = (instance.step(second_actions)[0] for instance in (envs, unreset_envs))
    np.testing.assert_equal(actual[~mask], expected[~mask])


def test_reset_mask_restarts_step_count_and_cancels_autoreset():
    envs = gymnasium.make_vec(THESIS, 2, max_episode_steps=1)
    envs.reset(options={"start": (1, 1)})
    assert envs.step([1, 1])[3].tolist() == [True, True]
    envs.reset(options={"start": (1, 1), "reset_mask": np.array([True, False])})
    _, rewards, _, truncated, _ = envs.step([1, 1])
    assert (rewards.tolist(), truncated.tolist()) == ([-1, 0], [True, False])


@pytest.mark.parametrize("mask", [[True], [1, 0], None, [True, False]])
def test_invalid_or_premature_reset_mask_is_rejected(mask):
    with pytest.raises(InputError, match="reset_mask must be"):
        gymnasium.make_vec(THESIS, 2).reset(options={"reset_mask": mask})


@pytest.mark.parametrize(("name", "action"), [(THESIS, 0), (DIRECT, [0, 0.2])])
def test_max_episode_steps_matches_time_limit_wrapper(name, action):
    flags = []
    for mode in "vector_entry_point", "sync":
        envs = gymnasium.make_vec(name, 2, mode, max_episode_steps=2)
        envs.reset(seed=0)
        steps = [envs.step(np.array([action] * 2)) for _ in range(6)]
        flags.append([step[3].tolist() for step in steps])
    assert flags[0] == flags[1] == [[False] * 2, [True] * 2, [False] * 2] * 2


@pytest.mark.parametrize("env_id", [THESIS, DIRECT])
@pytest.mark.parametrize("name", ["max_episode_steps", "threads"])
@pytest.mark.parametrize("value", [0, 1.5, "2"])
def test_invalid_count_is_rejected_by_name(env_id, name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        gymnasium.make_vec(env_id, 2, **{name: value})


@pytest.mark.parametrize("scenario", ["solo", "gale", "village"])
def test_final_loss_equals_evaluation_and_leaves_view_unchanged(scenario):
    controller = FunctionController(lambda view: Place(0, 0.05), "direct")
    env = DirectEnv(scenario=scenario, stream="test")
    for fire, outcome in enumerate(evaluate(controller, scenario, 4, threads=1).outcomes):
        terminated, info = False, env.reset(options={"fire": fire})[1]
        while not terminated:
            assert "loss" not in info
            _, _, terminated, _, info = env.step([0, 0.05])
        assert info["loss"] == outcome.loss
        episode = env.vector_env.get_episode(0)
        assert episode.fire.counters.now == episode.status.now


def test_thesis_loss_counts_burnt_and_cut_cells():
    env, terminated = ThesisEnv(), False
    env.reset(options={"start": (5, 4)})
    while not terminated:
        _, _, terminated, _, info = env.step(2)
    assert info["loss"] == 2  # The crew cuts its start cell, and enters the only burning cell.


def test_vector_loss_is_masked_until_termination():
    envs = DirectVectorEnv(3)
    envs.reset(seed=0)
    steps = [envs.step(actions) for actions in sample_actions(envs, 60)]
    assert any(step[2].any() for step in steps)
    for _, _, terminated, _, info in steps:
        assert info["_loss"].tolist() == terminated.tolist() == (info["loss"] > 0).tolist()


def test_mixture_episode_equals_that_of_its_component():
    names, arguments = ["solo", "large"], {"observation": "maps", "window": 16, "crews": 2}
    envs = DirectVectorEnv(2, scenario=names, **arguments)
    observations, info = envs.reset(options={"fire": 0})
    assert info["component"].tolist() == [0, 1]
    for index, name in enumerate(names):
        env = DirectEnv(scenario=name, **arguments)
        np.testing.assert_equal(env.reset(options={"fire": index})[0], observations[index])
        assert len(env.view().team) == 2


@pytest.mark.parametrize("name", [THESIS, DIRECT])
def test_unseeded_copies_sample_different_actions(name):
    pickled = pickle.dumps(gymnasium.make_vec(name, 32))
    assert len({pickle.loads(pickled).action_space.sample().tobytes() for _ in range(4)}) == 4


def test_map_observation_pools_cells_and_skips_those_off_the_map():
    env = DirectEnv(scenario=create_map_scenario(create_grass_fuel(30, 40)))
    env.reset(seed=0)
    episode = env.vector_env.get_episode(0)
    fine = Window(window=48, cells_per_pixel=1).observe_global_map(episode, True)
    coarse = Window(window=6, cells_per_pixel=1).observe_global_map(episode, True)
    for layer in map(MAP_LAYERS.index, ("fuel", "impassable", "burning", "crew")):
        expected = fine[layer, :42, :42].reshape(6, 7, 6, 7).max(axis=(1, 3))
        np.testing.assert_equal(coarse[layer], expected)
    start_time = time.process_time()
    layers = Window(window=64, cells_per_pixel=2500).observe_local_map(episode, True)
    assert time.process_time() - start_time < 1  # The window covers 2.56e10 cells.
    assert np.argwhere(layers[MAP_LAYERS.index("burning")]).tolist() == [[32, 32]]
    assert layers[MAP_LAYERS.index("impassable")].all()
