import io

import numpy as np
import pytest

from esp_fire.rl import replay
from esp_fire.training.evaluator import evaluate
from esp_fire.training.reinforcement import ReinforcementTrainer
from esp_fire.training.reinforcement_settings import TrainSettings
from fire_sim import InputError, load_scenario
from fire_sim.tasks.direct.action_set import PlaceMenu
from tests.scenario_factories import create_grass_fuel, create_map_scenario
from tests.tiny_runs import HIDDEN_UNIT_COUNT, run_to_completion

pytestmark = pytest.mark.slow

SMALL_SETTINGS = {
    "episodes": 12,
    "hidden": HIDDEN_UNIT_COUNT,
    "report_every": 4,
    "validation_fires": 2,
}
TEAM_SCENARIO = create_map_scenario(create_grass_fuel(40, 50), crews=2, pace=0.2)


def create_trainer(scenario="thesis-10", seed=0, **changes):
    return ReinforcementTrainer(scenario, TrainSettings.parse(SMALL_SETTINGS | changes), seed)


def run_training(*arguments, **changes):
    run = create_trainer(*arguments, **changes)
    run_to_completion(run)
    return run


def round_trip_state(run):
    file = io.BytesIO()
    np.savez(file, **run.get_state())
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def get_replay_steps(run):
    return replay.get_arrays(run.learner.replay)["steps"]


def test_team_learns_to_choose_subgoals():
    # Most of these actions reverse direction or stay far from the fire.
    menu = {"turns": [-0.25, 0.25], "margins": [1, 0.1], "stand_offs": [1, 0]}
    run = create_trainer(
        "pair",
        task="guided",
        episodes=1500,
        report_every=100,
        menu=menu,
        curriculum={"enabled": False},  # so that the first rewards compare with the last
        epsilon_decay=0.005,
        epsilon_end=0.02,
    )
    run_to_completion(run)
    assert run.get_summary()["final_reward"] > run.rewards[:50].mean() + 1
    assert evaluate(run.controller(), "pair", 40, threads=1).contained > 0.7


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("thesis-10", {"replay_size": 100, "target_unit": "episodes", "target_period": 3}),
        ("thesis-10", {"demos": 20, "replay_size": 100, "priority": 0.5, "n_step": 3}),
        (TEAM_SCENARIO, {"demos": 2, "episodes_per_fire": 3, "shaping": 1}),
        (TEAM_SCENARIO.replace(breaches=True), {"task": "guided", "demos": 1}),
    ],
)
def test_resumed_run_matches_uninterrupted_run(scenario, changes):
    uninterrupted, resumed = (
        create_trainer(scenario, **changes),
        create_trainer(scenario, **changes),
    )
    rows = []
    while not resumed.done:
        rows.append(resumed.step())
        get_state, resumed = round_trip_state(resumed), create_trainer(scenario, **changes)
        resumed.restore_state(get_state)
    assert rows == run_to_completion(uninterrupted)
    assert uninterrupted.get_summary()["updates"] > 20
    np.testing.assert_equal(round_trip_state(resumed), round_trip_state(uninterrupted))


@pytest.mark.parametrize("episodes", [1, 500])
def test_short_run_reaches_full_pace(episodes):
    settings = TrainSettings(episodes=episodes, hidden=HIDDEN_UNIT_COUNT, validation_fires=2)
    assert run_to_completion(ReinforcementTrainer(TEAM_SCENARIO, settings))[-1]["pace_scale"] == 1


def test_larger_budget_extends_a_run():
    extended = create_trainer(episodes=20)
    extended.restore_state(round_trip_state(run_training(episodes=10)))
    run_to_completion(extended)
    assert extended.rewards.tolist() == run_training(episodes=20).rewards.tolist()
    assert extended.get_summary()["final_reward"] == extended.rewards[15:].mean()


def test_champion_is_best_validated_policy_not_last():
    run = create_trainer(episodes=80, validation_fires=30)
    scores = [row["validation_reward"] for row in run_to_completion(run)]
    evaluation = evaluate(run.controller(), "thesis-10", 30, threads=1, stream="validation")
    assert scores[-1] < max(scores) == pytest.approx(evaluation.mean_reward)


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ({}, {"algo": "dueling-q"}),
        ({"algo": "dueling-q"}, {"double": True}),
        ({"priority": 0.5}, {"priority_correction": 1}),
        ({"demos": 5, "replay_size": 100}, {"unbounded_with_demos": False}),
        *(
            ({}, {name: value})
            for name, value in {
                "demos": 1,
                "hidden": HIDDEN_UNIT_COUNT - 1,
                "learning_rate": 0.001,
                "gradient_clip": 5,
                "batch_size": 8,
                "gamma": 0.5,
                "reward_scale": 0.1,
                "epsilon_start": 0.5,
                "epsilon_decay": 0.5,
                "target_period": 3,
                "target_unit": "episodes",
                "replay_size": 100,
                "pull_untaken": False,
                "n_step": 2,
                "priority": 0.5,
                "shaping": 100,
                "seed": 1,
            }.items()
        ),
        ({"epsilon_decay": 1}, {"epsilon_end": 0.5}),
        ({"scenario": TEAM_SCENARIO}, {"task": "guided"}),
        ({"scenario": TEAM_SCENARIO, "task": "guided"}, {"menu": {"stand_offs": [0.1]}}),
        *(
            ({"scenario": TEAM_SCENARIO}, {"places": {name: [choice + 0.1 for choice in choices]}})
            for name, choices in PlaceMenu()
        ),
        ({"scenario": TEAM_SCENARIO}, {"episodes_per_fire": 1}),
        ({"scenario": TEAM_SCENARIO}, {"curriculum": {"stages": [0.1, 1]}}),
    ],
    ids=lambda settings: "-".join(settings),
)
def test_every_setting_changes_learnt_weights(base, change):
    base_weights, changed_weights = (
        run_training(**settings).get_state()["online"] for settings in (base, base | change)
    )
    assert not np.array_equal(base_weights, changed_weights)


def test_demonstrations_are_successful_and_truncated_at_containment():
    run = run_training(demos=200, episodes=1, replay_size=100)
    steps = get_replay_steps(run)
    ends = np.flatnonzero(steps["following"] == replay.OPEN)
    assert len(ends) == 200
    assert set(steps["reward"][ends - 1]) == {1000}
    assert set(steps["discount"][ends - 1]) == {np.float32(0.999)}
    assert ends[-1] / 200 - 1 == pytest.approx(35, abs=3)  # The thesis counts 35 steps in each.


@pytest.mark.parametrize("scenario", ["thesis-10", TEAM_SCENARIO])
def test_shaping_offsets_return_by_initial_potential(scenario):
    def compute_first_return(shaping):
        run = run_training(scenario, episodes=1, gamma=0.9, shaping=shaping, epsilon_end=1)
        return replay.compute_n_step_return(run.learner.replay, 0, 10**6)[0], get_replay_steps(run)[
            "reward"
        ]

    (unshaped, rewards), (shaped, shaped_rewards) = (
        compute_first_return(0),
        compute_first_return(100),
    )
    assert (rewards != shaped_rewards).any()
    if scenario is TEAM_SCENARIO:
        assert shaped == pytest.approx(unshaped, abs=1e-3)
    else:  # Four open sides, and 0 to 3 moves to the nearest.
        assert round(unshaped - shaped, 2) in (40, 35, 30, 25)


def test_each_crew_has_separate_step_chain_discounted_by_time():
    run = run_training(TEAM_SCENARIO, episodes=1, gamma=0.99, reward_scale=1, shaping=0)
    steps = get_replay_steps(run)
    ends = steps["discount"] == 0
    assert steps["reward"][ends] == pytest.approx([run.rewards[0]] * 2)
    assert not steps["reward"][~ends].any()
    assert sorted(steps["following"][~ends]) == list(range(2, len(steps)))
    assert len(set(steps["discount"])) > 3


def test_explicit_settings_override_scenario_defaults():
    settings = TrainSettings(learning_rate=0.005)
    assert settings.with_scenario_defaults(load_scenario("thesis-10")) == settings
    resolved = settings.with_scenario_defaults(TEAM_SCENARIO)
    assert (resolved.learning_rate, resolved.gamma) == (0.005, 1.0)
    assert TrainSettings().compute_epsilon(200) == pytest.approx(0.01 + 0.99 * np.exp(-1))


def create_field_corrupter(field, value):
    def corrupt(steps):
        steps[field][3] = value
        return steps

    return corrupt


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("online", lambda weights: weights[1:]),
        ("moments", lambda moments: moments * np.nan),
        ("steps", create_field_corrupter("action", 4)),
        ("steps", create_field_corrupter("following", 10**6)),
        ("steps", lambda steps: steps[:-1]),
        ("states", lambda states: ~states),
        ("priorities", np.zeros_like),
        ("capacity", lambda capacity: capacity // 2),
        ("counts", lambda counts: counts + 9),
    ],
)
def test_corrupt_checkpoint_is_rejected_without_changing_state(name, corrupt):
    state, run = (
        round_trip_state(run_training(episodes=2, priority=0.5)),
        create_trainer(priority=0.5),
    )
    before = round_trip_state(run)
    with pytest.raises(InputError, match="checkpoint"):
        run.restore_state(state | {name: corrupt(state[name])})
    np.testing.assert_equal(round_trip_state(run), before)


def test_invalid_runs_are_rejected():
    with pytest.raises(InputError, match="no crews"):
        create_trainer("open")
    with pytest.raises(InputError, match="menu would change nothing"):
        create_trainer(TEAM_SCENARIO, menu={"turns": [0.1]})
    with pytest.raises(InputError, match="places would change nothing"):
        create_trainer(TEAM_SCENARIO, task="guided", places={"turns": [0.1]})
    with pytest.raises(InputError, match="double"):
        create_trainer(algo="sarsa", double=True)
    with pytest.raises(InputError, match="checkpoint"):
        create_trainer(algo="q").restore_state(round_trip_state(create_trainer()))
    with pytest.raises(InputError, match="set demos to 0"):
        create_trainer(TEAM_SCENARIO.replace(pace=10), demos=1).step()
