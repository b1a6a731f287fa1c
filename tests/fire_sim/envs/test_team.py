import copy
import pickle
from functools import partial

import numpy as np
import pytest

from fire_sim import SCENARIOS, InputError
from fire_sim.envs import SubgoalEnv, TeamEnv
from tests.optional_packages import require_pettingzoo

pettingzoo_test = require_pettingzoo("pettingzoo.test")
pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", ["direct", "guided"])
@pytest.mark.parametrize(("observation", "discrete"), [("features", False), ("maps", True)])
def test_pettingzoo_api_and_seed_tests_pass(task, observation, discrete):
    create_env = partial(TeamEnv, task=task, observation=observation, discrete=discrete)
    pettingzoo_test.parallel_api_test(create_env(), num_cycles=100)
    pettingzoo_test.parallel_seed_test(create_env)


@pytest.mark.parametrize("name", [name for name, scenario in SCENARIOS.items() if scenario.pace])
def test_observations_and_state_are_in_their_spaces(name):
    for task, observation in ("direct", "maps"), ("guided", "features"), ("direct", "features"):
        env = TeamEnv(name, task=task, observation=observation, discrete=True)
        env.reset(seed=0)
        initial_state = env.state()
        for _ in range(len(env.agents) + 1):
            observations = env.step(dict.fromkeys(env.agents, 0))[0]
        assert all(
            env.observation_space(agent).contains(observations[agent]) for agent in observations
        )
        assert env.state_space.contains(env.state())
        assert (env.state() != initial_state).any()


def test_copied_env_continues_identically():
    env, actions = TeamEnv("embers", task="direct"), {f"crew_{index}": [0, 0] for index in range(4)}
    env.reset(seed=0)
    env.step(actions)
    envs = copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env
    *copy_steps, original_steps = [
        [(instance.step(actions), instance.state()) for _ in range(9)] for instance in envs
    ]
    np.testing.assert_equal(copy_steps, [original_steps, original_steps])


def test_only_active_crew_action_is_applied():
    team, single, rng = TeamEnv(), SubgoalEnv(scenario="pair"), np.random.default_rng(0)
    observations, infos = team.reset(options={"fire": 2})
    observation, info = single.reset(options={"fire": 2})
    while team.agents:
        active_agent = f"crew_{info['crew']}"
        assert [agent for agent in team.agents if infos[agent]["asked"]] == [active_agent]
        assert observations[active_agent].tolist() == [*observation, 1]
        actions = {agent: rng.uniform(0, 0.5, 3) for agent in team.agents}
        observations, rewards, _, _, infos = team.step(actions)
        observation, reward, _, _, info = single.step(actions[active_agent])
        assert rewards == {"crew_0": reward, "crew_1": reward}
    with pytest.raises(InputError, match="call reset"):
        team.step(actions)


@pytest.mark.parametrize("lost_count", [1, 2])
def test_lost_crews_remain_agents_and_receive_reward(lost_count):
    env, unsafe_action = TeamEnv("fast"), [0.1, -1, 0]
    for fire in range(200):
        env.reset(options={"fire": fire, "pace_scale": 3})
        while env.agents:
            assert env.agents == env.possible_agents
            results = env.step(dict.fromkeys(env.agents, unsafe_action))
            assert all(list(result) == env.possible_agents for result in results)
        observations, rewards, terminated, truncated, infos = results
        if infos["crew_0"]["crews_lost"] == lost_count:
            break
    assert infos["crew_1"]["crews_lost"] == lost_count
    assert rewards["crew_0"] == rewards["crew_1"] < 0
    assert all(terminated[agent] != truncated[agent] for agent in rewards)
    assert all(env.observation_space(agent).contains(observations[agent]) for agent in rewards)


def test_missing_action_error_names_active_agent():
    env = TeamEnv()
    env.reset(seed=0)
    with pytest.raises(InputError, match="active agent crew_0"):
        env.step({"crew_1": [0, 0, 0]})


def test_view_and_input_names_describe_active_crew():
    env = TeamEnv(crews=3)
    with pytest.raises(InputError, match="call reset before view"):
        env.view()
    env.reset(seed=0)
    observations, *_, infos = env.step(dict.fromkeys(env.agents, (0, 0, 0)))
    view = env.view()
    assert env.agents == ["crew_0", "crew_1", "crew_2"]
    assert infos[agent := f"crew_{view.crew}"]["asked"]
    assert view.inputs == dict(zip(env.input_names, observations[agent][:-1], strict=True))


@pytest.mark.parametrize("name", ["fires", "pace", "reset_mask"])
def test_unknown_reset_option_is_rejected(name):
    with pytest.raises(InputError, match=f"unknown option '{name}'"):
        TeamEnv().reset(options={name: 1})


def test_unseeded_copies_and_agents_have_independent_generators():
    pickled = pickle.dumps(TeamEnv())
    envs = [pickle.loads(pickled) for _ in range(4)]
    assert len({env.reset()[0]["crew_0"].tobytes() for env in envs}) == 4
    samples = [env.action_space(agent).sample() for env in envs for agent in env.agents]
    assert len({sample.tobytes() for sample in samples}) == 8


@pytest.mark.filterwarnings("ignore:No agents present")  # `solo` lacks two possible agents.
@pytest.mark.parametrize("observation", ["features", "maps"])
def test_mixture_has_agents_of_each_component(observation):
    env = TeamEnv(["solo", "mixed"], observation=observation, max_episode_steps=4)
    for fire, crew_count in (1, 3), (0, 1):
        env.reset(options={"fire": fire})
        assert env.agents == env.possible_agents[:crew_count]
        for _ in range(4):
            observations, _, _, truncated, _ = env.step(dict.fromkeys(env.agents, (0, 0, 0)))
        assert (list(truncated.values()), env.agents) == ([True] * crew_count, [])
        assert env.observation_space("crew_0").contains(observations["crew_0"])
        assert env.state_space.contains(env.state())
    pettingzoo_test.parallel_api_test(env, num_cycles=20)


def test_final_info_has_loss_for_every_agent():
    env = TeamEnv()
    _, infos = env.reset(seed=0)
    while env.agents:
        assert "loss" not in infos["crew_0"]
        infos = env.step(dict.fromkeys(env.agents, (0.3, 0.1, 0)))[-1]
    assert infos["crew_0"]["loss"] == infos["crew_1"]["loss"] >= env.view().burnt_cells
