import numpy as np
import pytest

from esp_fire.control.clockwise import Clockwise
from esp_fire.rl.controller import LearntController
from esp_fire.training.evaluator import evaluate
from esp_fire.training.reinforcement import ReinforcementTrainer
from esp_fire.training.reinforcement_settings import TrainSettings
from fire_sim import InputError, draw, load_scenario
from fire_sim.core.grid import get_position
from fire_sim.envs import SubgoalEnv, ThesisEnv
from tests.reference import q_learning as reference

pytestmark = pytest.mark.slow


def create_untrained_controller(scenario):
    return ReinforcementTrainer(scenario, TrainSettings(task="guided"), seed=3).controller()


@pytest.mark.parametrize(("scenario", "expected"), [("thesis-10", 1130), ("thesis-14", 1153)])
def test_clockwise_mean_reward_matches_published_value(scenario, expected):
    # One episode's reward has a standard deviation of about 300.
    assert evaluate(Clockwise(), scenario, 2000, threads=1).mean_reward == pytest.approx(
        expected, abs=25
    )


@pytest.mark.parametrize("scenario", ["thesis-10", "pair"])
def test_controller_matches_greedy_reference_policy_in_environment(scenario):
    controller = LearntController.from_arrays(create_untrained_controller(scenario).to_arrays())
    for fire, outcome in enumerate(evaluate(controller, scenario, 4, threads=2).outcomes):
        if scenario == "pair":
            env, options = SubgoalEnv(scenario="pair", discrete=True, stream="test"), {"fire": fire}
        else:
            start = draw(load_scenario(scenario), fire).parameters.start_cell
            env, options = ThesisEnv(), {"start": get_position(start, 12)}
        (observation, _), total_reward, end_flags = env.reset(options=options), 0, [False]
        while not any(end_flags):
            q_values = reference.compute_q_values(
                controller.shape, controller.weights, observation.reshape(1, -1)
            )
            observation, reward, *end_flags, _ = env.step(q_values.argmax())
            total_reward += reward
        assert total_reward == pytest.approx(outcome.reward)


def test_thesis_controllers_reject_other_scenarios():
    with pytest.raises(InputError, match="10 x 10"):
        evaluate(create_untrained_controller("thesis-10"), "thesis-14", 1)
    with pytest.raises(InputError, match="only the thesis task"):
        evaluate(Clockwise(), "solo", 1)


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("weights", lambda weights: weights[1:]),
        ("weights", lambda weights: weights * np.nan),
        ("layout", lambda layout: layout[:3]),
        ("layout", lambda layout: layout * [1, 1, -1, -1, 1]),
        ("layout", lambda layout: layout * [0, 1, 1, 1, 1]),
        ("orders", lambda orders: np.zeros((1, 4, 3))),
    ],
)
def test_from_arrays_rejects_corrupt_arrays(name, corrupt):
    arrays = create_untrained_controller("thesis-10").to_arrays()
    with pytest.raises(InputError, match="not a learnt controller"):
        LearntController.from_arrays(arrays | {name: corrupt(arrays[name])})
