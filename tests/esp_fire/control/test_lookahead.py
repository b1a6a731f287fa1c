import dataclasses

import numpy as np
import pytest

import esp_fire
from esp_fire.control import Constant, Flank, FunctionController, Lookahead, Random, Ring, lookahead
from esp_fire.training.evaluator import evaluate
from fire_sim import SCENARIOS, ForecastError, InputError, Landscape, draw, record_episode
from fire_sim.episode import snapshots
from fire_sim.episode.rollouts import sample_rollout
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread, timing_wheel
from tests.hidden_state import PERTURBATIONS, create_incident_with_airborne_embers
from tests.scenario_factories import create_random_scenario

pytestmark = pytest.mark.slow
SINGLE_SEARCH_EFFORT = 1


def record_first_subgoal(controller, incident):
    return record_episode(incident, controller).events_of("refined")[0].tolist()


@pytest.mark.parametrize("base", [Constant(later=(0.5, 0, 0)), Constant("direct")], ids=repr)
def test_hidden_state_affects_only_clairvoyant_action(base):
    incident = create_incident_with_airborne_embers(base.task)
    planner = Lookahead(base, ForecastError(), SINGLE_SEARCH_EFFORT)
    subgoal = record_first_subgoal(planner, incident)
    assert subgoal != record_first_subgoal(base, incident)
    for perturb in PERTURBATIONS:
        assert record_first_subgoal(planner, perturb(incident)) == subgoal, perturb.__name__

    clairvoyant = dataclasses.replace(planner, clairvoyant=True)
    clairvoyant_subgoal = record_first_subgoal(clairvoyant, incident)
    assert any(
        record_first_subgoal(clairvoyant, perturb(incident)) != clairvoyant_subgoal
        for perturb in PERTURBATIONS
    )


@pytest.mark.parametrize("base", [Flank(), Ring(), Random("direct")], ids=type)
@pytest.mark.parametrize("seed", range(3))
def test_lookahead_without_overrides_matches_base_controller(base, seed, monkeypatch):
    incident = draw(create_random_scenario(np.random.default_rng(seed)))
    base_result = record_episode(incident, base)
    with monkeypatch.context() as patch:
        patch.setattr(lookahead, "PRUNE_AT_ROLLOUT_COUNTS", (1,))
        patch.setattr(lookahead, "MIN_REWARD_GAIN", np.inf)  # it searches but never overrides
        for effort in 0, SINGLE_SEARCH_EFFORT, 1e6:
            result = record_episode(incident, Lookahead(base, effort=effort))
            assert base_result.outcome == result.outcome
            np.testing.assert_array_equal(base_result.events, result.events)


@pytest.mark.parametrize("base", [Flank(), Ring(), Random("direct")], ids=type)
@pytest.mark.parametrize("seed", range(3))
def test_clairvoyant_reward_is_at_least_base_reward(base, seed):
    incident = draw(create_random_scenario(np.random.default_rng(seed)))
    base_result = record_episode(incident, base)
    if base_result.outcome.contained:
        clairvoyant = Lookahead(base, effort=1e5, clairvoyant=True)
        assert record_episode(incident, clairvoyant).outcome.reward >= base_result.outcome.reward


@pytest.mark.parametrize("task", ["direct", "guided"])
def test_lookahead_reduces_loss_of_constant_controller(task):
    base, fast = Constant(task), SCENARIOS["fast"]
    result, base_result = (evaluate(each, fast, 4) for each in (Lookahead(base, effort=5e5), base))
    assert result.loss < 0.9 * base_result.loss


def test_rollout_thresholds_are_resampled_above_current_heat():
    episode = Workspace().load(draw(SCENARIOS["gale"]))

    def sample_thresholds(seed):
        future = sample_rollout(episode, episode.start, seed, 1.0, 0.0)
        snapshots.restore_state(future, future.start)
        fire = future.fire
        heated = [
            c for c in fire.dirty_cells[: fire.counters.dirty_count] if spread.is_heated(fire, c)
        ]
        heat_states = [spread.get_heat_slot(fire, cell) for cell in heated]
        assert all(
            each.threshold > timing_wheel.compute_heat(each, fire.counters.now)
            for each in heat_states
        )
        return np.array([each.threshold for each in heat_states])

    assert (sample_thresholds(1) == sample_thresholds(1)).all()
    assert (sample_thresholds(1) != sample_thresholds(2)).mean() > 0.9


def test_lookahead_names_resolve_to_base_controllers():
    default_lookahead = esp_fire.load_controller("lookahead", "gale")
    assert default_lookahead.forecast_error == SCENARIOS["gale"].forecast_error
    np.testing.assert_array_equal(
        default_lookahead.base.weights, esp_fire.load_controller("gale").weights
    )
    assert esp_fire.load_controller("lookahead:flank", "fast").base == (
        esp_fire.load_controller("flank", "fast")
    )
    with pytest.raises(InputError, match="flnak"):
        esp_fire.load_controller("lookahead:flnak")
    with pytest.raises(InputError, match="script or a trained"):
        Lookahead(FunctionController(lambda view: (0, 0, 0)))


def test_default_base_is_general_on_custom_map():
    custom_scenario = SCENARIOS["gale"].replace(landscape=Landscape(np.zeros((99, 99), int)))
    base = esp_fire.load_controller("lookahead", custom_scenario).base
    np.testing.assert_array_equal(base.weights, esp_fire.load_controller("general").weights)
