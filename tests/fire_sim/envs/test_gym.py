import copy
import pickle
import subprocess
import sys
from collections import Counter
from itertools import product
from operator import attrgetter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from esp_fire.control import FunctionController
from esp_fire.training.evaluator import evaluate
from fire_sim import InputError, Order, OwnTask, draw, load_scenario
from fire_sim.core import grid
from fire_sim.envs import DirectEnv, Menu, SubgoalEnv, ThesisEnv, ThesisVectorEnv
from fire_sim.scenarios.crew_start import get_thesis_rings
from tests.scenario_factories import create_grass_fuel, create_map_scenario

THESIS, SUBGOAL, DIRECT = (f"fire_sim/{name}-v0" for name in ("Thesis", "Subgoal", "Direct"))
FORWARD_ACTION = np.array([0.3, 0.1, 0], np.float32)


def run_episode(env, action, **reset_arguments):
    env.reset(**reset_arguments)
    steps = [env.step(action)]
    while not any(steps[-1][2:4]):
        steps.append(env.step(action))
    return steps


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (THESIS, {}),
        (THESIS, {"size": 14}),
        *product(
            (SUBGOAL, DIRECT),
            [
                {},
                {"scenario": "pair", "discrete": True},
                {"scenario": "village", "observation": "maps"},
                {"observation": "maps", "action": "cell", "discrete": True},
            ],
        ),
    ],
)
def test_gymnasium_env_checker_passes(name, arguments):
    check_env(gymnasium.make(name, render_mode="rgb_array", **arguments).unwrapped)


@pytest.mark.slow
def test_start_is_uniform_over_rings_and_then_over_cells():
    envs = ThesisVectorEnv(40)
    start_offsets = [np.argwhere(envs.reset(seed=seed)[0][:, 0])[:, 1:] - 5 for seed in range(300)]
    counts = Counter(map(tuple, np.concatenate(start_offsets).tolist()))
    expected = {cell: 4000 / len(ring) for ring in get_thesis_rings() for cell in ring}
    assert counts == pytest.approx(expected, rel=0.2)


def test_thesis_vector_env_matches_single_envs():
    envs, rng = gymnasium.make_vec(THESIS, 3, size=9), np.random.default_rng(0)
    single_envs, ended, reset_count = [ThesisEnv(size=9) for _ in range(3)], np.ones(3, bool), 0
    layers, rewards, terminated = envs.reset(seed=1)[0], np.zeros(3), np.zeros(3, bool)
    moves = None
    for _ in range(150):
        for index, single in enumerate(single_envs):
            if ended[index]:
                start = np.argwhere(layers[index, 0])[0]
                step, reset_count = (
                    (single.reset(options={"start": start})[0], 0, False),
                    reset_count + 1,
                )
            else:
                step = single.step(moves[index])
            np.testing.assert_equal(step[:3], (layers[index], rewards[index], terminated[index]))
        moves, ended = rng.integers(4, size=3), terminated
        layers, rewards, terminated, _, _ = envs.step(moves)
    assert reset_count > 6


@pytest.mark.slow
def test_subgoal_vector_env_matches_single_envs_and_autoresets():
    envs = gymnasium.make_vec(SUBGOAL, 3, scenario="pair")
    envs.reset(seed=0, options={"fire": 5})
    steps = [envs.step(np.tile(FORWARD_ACTION, (3, 1))) for _ in range(120)]
    for index in range(3):
        single_steps = run_episode(
            SubgoalEnv(scenario="pair"), FORWARD_ACTION, options={"fire": 5 + index}
        )
        for vector_step, step in zip(steps, single_steps, strict=False):
            np.testing.assert_equal([part[index] for part in vector_step[:4]], list(step[:4]))
        _, rewards, terminated, _, info = steps[len(single_steps)]
        assert (rewards[index], terminated[index], info["minutes"][index]) == (0, False, 0)


@pytest.mark.slow
def test_vector_env_continues_after_crew_losses():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(SUBGOAL, 8, scenario="fast"))
    envs.reset(seed=0, options={"pace_scale": 3})
    loss_counts, unsafe_actions = set(), np.tile([0.1, -1, 0], (8, 1))
    for _ in range(2000):
        observations, rewards, terminated, truncated, info = envs.step(unsafe_actions)
        assert envs.observation_space.contains(observations)
        if (ended := terminated | truncated).any():
            np.testing.assert_array_equal(info["episode"]["r"][ended], rewards[ended])
            loss_counts |= set(info["crews_lost"][ended])
    assert loss_counts == {0, 1, 2}


@pytest.mark.slow
def test_subgoal_env_matches_evaluator():
    controller = FunctionController(lambda view: Order(*FORWARD_ACTION.tolist()))
    env = SubgoalEnv(scenario="pair", stream="test")
    for fire, outcome in enumerate(evaluate(controller, "pair", 4, threads=1).outcomes):
        steps = run_episode(env, FORWARD_ACTION, options={"fire": fire})
        assert [step[1] for step in steps] == [0] * (len(steps) - 1) + [outcome.reward]
        assert sum(step[4]["minutes"] for step in steps) == pytest.approx(outcome.minutes)
        assert steps[-1][4]["contained"] == outcome.contained
        assert {step[4]["crew"] for step in steps} == {0, 1}


def test_discrete_action_equals_its_continuous_action():
    scenario = create_map_scenario(create_grass_fuel(30, 40))
    action_set = Menu(
        turns=[-1, 0.5], anchor_turns=[-1, 0.5], margins=[0], anchor_margins=[0], stand_offs=[0]
    )
    discrete = run_episode(SubgoalEnv(scenario=scenario, discrete=action_set), 1, seed=0)
    np.testing.assert_equal(
        discrete, run_episode(SubgoalEnv(scenario=scenario), [0.5, 0, 0], seed=0)
    )


def test_abandoned_fire_terminates_without_truncation():
    scenario = create_map_scenario(create_grass_fuel(30, 40))
    env = DirectEnv(scenario=scenario, action="cell", stream="test")
    *_, reward, terminated, truncated, info = run_episode(env, [0, 0], options={"fire": 0})[-1]
    assert (terminated, truncated, info["contained"]) == (True, False, False)
    idle_controller = FunctionController(attrgetter("position"), "direct")
    assert reward == evaluate(idle_controller, scenario, 1, threads=1).outcomes[0].reward < 0


@pytest.mark.parametrize("task", ["direct", "guided"])
@pytest.mark.parametrize(("discrete", "action"), [(False, [-0.25, 0.75]), (True, 3 * 8 + 7)])
def test_cell_action_selects_window_cell(task, discrete, action):
    scenario = create_map_scenario(create_grass_fuel(60, 60), pace=0.005)
    arguments = {"action": "cell", "window": 8, "cells_per_pixel": 2, "discrete": discrete}
    env = SubgoalEnv(scenario=scenario, task=task, **arguments)
    env.reset(seed=0)
    row, col = env.view().position
    env.step(action)
    subgoal = env.vector_env.get_episode(0).crews[0].subgoal
    assert subgoal == grid.get_cell_index(row - 2, col + 6, 62)


@pytest.mark.slow
def test_pace_scale_multiplies_incident_pace():
    env = SubgoalEnv()
    env.reset(options={"fire": 3, "pace_scale": 0.5})
    assert env.vector_env.get_episode(0).incident.pace == pytest.approx(
        draw(load_scenario("solo"), 3, "training").pace / 2
    )


def test_step_changes_frame_but_not_previous_observation():
    env = ThesisEnv(render_mode="rgb_array")
    first_observation, frame = env.reset(options={"start": (2, 7)})[0], env.render()
    env.step(1)
    assert np.argwhere(first_observation[0]).tolist() == [[2, 7]]
    assert (env.render() != frame).any()


@pytest.mark.parametrize("action", [4, -1, 1.5, None, [0, 1], "N"])
def test_invalid_discrete_action_is_rejected(action):
    env = ThesisEnv()
    env.reset()
    with pytest.raises(InputError, match="integer from 0 to 3"):
        env.step(action)


@pytest.mark.parametrize("action", [1, [0, 0], [0, np.nan, 0], "go"])
def test_invalid_continuous_action_is_rejected(action):
    env = SubgoalEnv(scenario=create_map_scenario(create_grass_fuel(30, 40)))
    env.reset()
    with pytest.raises(InputError, match="3 numbers"):
        env.step(action)


@pytest.mark.parametrize(
    "options",
    [{"start": start} for start in ((5, 5), (10, 0), (-1, 2), (1.5, 2), 3)] + [{"strat": 0}],
)
def test_invalid_reset_options_are_rejected(options):
    env = ThesisEnv()
    with pytest.raises(InputError, match="start"):
        env.reset(options=options)
    with pytest.raises(InputError, match="call reset"):
        env.step(0)


def test_invalid_arguments_and_step_after_termination_are_rejected():
    with pytest.raises(InputError, match="no crews"):
        SubgoalEnv(scenario="open")
    for name, invalid_value in {
        "observation": "map",
        "action": 1,
        "window": 0,
        "task": "guide",
    }.items():
        with pytest.raises(InputError, match=name):
            SubgoalEnv(**{name: invalid_value})
    with pytest.raises(InputError, match="PlaceMenu"):
        DirectEnv(discrete=Menu())
    with pytest.raises(InputError, match="7 x 7"):
        ThesisEnv(size=5)
    with pytest.raises(InputError, match="num_envs"):
        ThesisVectorEnv(0)
    env = ThesisEnv()
    run_episode(env, 2, options={"start": (5, 4)})
    with pytest.raises(InputError, match="call reset"):
        env.step(0)


@pytest.mark.slow
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("num_envs", [None, 2])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (THESIS, {}),
        (SUBGOAL, {"scenario": "lightning"}),
        (DIRECT, {"scenario": "embers", "observation": "maps", "window": 8}),
        (DIRECT, {"scenario": "mixed", "task": OwnTask(inputs={"clock": attrgetter("minutes")})}),
    ],
)
def test_copied_env_continues_identically_and_independently(name, arguments, num_envs, clone):
    env = (
        gymnasium.make_vec(name, num_envs, **arguments)
        if num_envs
        else gymnasium.make(name, **arguments)
    )
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(60)]

    def iterate_steps(instance, actions):
        for action in actions:
            yield (step := instance.step(action))
            if not num_envs and step[2]:
                yield instance.reset()

    env = clone(env)
    env.reset(seed=0)
    list(iterate_steps(env, actions[:5]))
    np.testing.assert_equal(
        *(list(iterate_steps(instance, actions[5:])) for instance in (clone(env), env))
    )


def test_only_team_env_requires_pettingzoo():
    program = (
        "import sys; sys.modules['pettingzoo'] = None; from fire_sim.envs import *;"
        "DirectEnv(); ThesisVectorEnv(2); print('constructed'); TeamEnv()"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "constructed\n"
    assert result.stderr.count("Traceback") == 1
    assert result.stderr.endswith("does not support this Python version yet; use Python 3.14\n")
