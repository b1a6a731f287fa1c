import numpy as np
import pytest

from esp_fire import load_controller
from esp_fire.control import EvolvedController, team_shapes
from esp_fire.control.settings import ControllerSettings
from esp_fire.training.evaluator import evaluate
from esp_fire.training.evolve import Evolution
from esp_fire.training.inputs import TrainingInputs
from esp_fire.training.reinforcement import ReinforcementTrainer
from esp_fire.training.reinforcement_settings import TrainSettings
from esp_fire.training.settings import EvolveSettings
from fire_sim import InputError, load_scenario
from tests.tiny_runs import TRAIN_SETTINGS

pytestmark = pytest.mark.slow


def create_controller(crews=2, **changes):
    settings = ControllerSettings(task="guided", placement_neurons=3, **changes)
    shapes, rng = team_shapes(settings, crews), np.random.default_rng(0)
    weights = np.zeros((len(shapes), 3, max(shape.width for shape in shapes)))
    for network, shape in zip(weights, shapes, strict=True):
        network[: shape.hidden, : shape.width] = rng.normal(0, 0.2, (shape.hidden, shape.width))
    return EvolvedController(weights, settings)


def start_evolution(controller, scenario, **settings):
    inputs = TrainingInputs(initial_controller=controller)
    return Evolution(load_scenario(scenario), EvolveSettings(**settings), threads=1, inputs=inputs)


@pytest.mark.parametrize(
    ("source", "scenario", "networks"),
    [
        ({}, "village", {"placement_neurons": 6, "recurrent": True}),
        ({"shared": True, "recurrent": True}, "lightning", {}),
        ({"shared": True, "refinement": False}, "village", {"shared": False, "refinement": True}),
        ({"extra_inputs": True, "assigner": True}, "pair", {}),
    ],
)
def test_evolution_first_behaves_as_its_initial_controller(source, scenario, networks):
    controller = create_controller(**source)
    started = start_evolution(controller, scenario, networks=networks).controller()
    assert started.settings.extra_inputs
    assert evaluate(started, scenario, 4).outcomes == evaluate(controller, scenario, 4).outcomes


def test_initial_controller_stays_champion_until_it_is_beaten():
    controller = load_controller("pair")
    run = start_evolution(controller, "pair", episodes=8, validation_fires=4, esp={"population": 4})
    run.optimiser.favourites = lambda: np.full_like(run.champion[None], -3)
    row, expected = run.step(), evaluate(controller, "pair", 4, stream="validation")
    assert row["validation_reward"] < row["champion_reward"] == expected.mean_reward
    assert row["champion_loss"] == expected.loss


@pytest.mark.parametrize(
    ("source", "scenario", "settings", "message"),
    [
        ({}, "pair", {"task": "direct"}, "task='guided', but this run has task='direct'"),
        ({}, "lightning", {}, "crews=2, but this run has crews=4"),
        ({}, ["pair", "solo"], {}, "separate networks for 2 crews"),
        ({}, "pair", {"networks": {"placement_neurons": 2}}, "placement_neurons=3, but"),
        ({}, "pair", {"networks": {"refinement": False}}, "refinement=True, but"),
        ({}, "pair", {"networks": {"forecast": False}}, "forecast=True, but"),
        ({"extra_inputs": True}, "pair", {"networks": {"extra_inputs": False}}, "inputs that this"),
    ],
)
def test_incompatible_controller_is_rejected_with_the_difference(
    source, scenario, settings, message
):
    with pytest.raises(InputError, match=f"init_from has .*{message}"):
        start_evolution(create_controller(**source), scenario, **settings)


def test_learner_first_behaves_as_its_initial_controller():
    controller = ReinforcementTrainer("pair", TrainSettings(**TRAIN_SETTINGS), seed=4).controller()
    inputs = TrainingInputs(initial_controller=controller)
    run = ReinforcementTrainer("village", TrainSettings(), inputs=inputs)
    started = run.controller()
    assert started.shape.input_count > controller.shape.input_count
    assert evaluate(started, "village", 3).outcomes == evaluate(controller, "village", 3).outcomes
    for key in "online", "target":
        np.testing.assert_array_equal(run.get_state()[key], started.weights)
    assert run.settings.epsilon_start == run.settings.epsilon_end
    with pytest.raises(InputError, match="hidden=7, but this run has hidden=3"):
        ReinforcementTrainer("pair", TrainSettings(hidden=3), inputs=inputs)
    with pytest.raises(InputError, match="from evolve, got one from train"):
        start_evolution(controller, "pair")
