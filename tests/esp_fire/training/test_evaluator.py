import weakref
from functools import partial

import numpy as np
import pytest

from esp_fire.control import ControllerSettings, EvolvedController, team_shapes
from esp_fire.control.evolved import ControllerBatch
from esp_fire.evolution import make_optimiser
from esp_fire.training.evaluator import Evaluator, evaluate
from fire_sim import SCENARIOS, draw

pytestmark = pytest.mark.slow

PAIR, SETTINGS = SCENARIOS["pair"], ControllerSettings()


@pytest.fixture
def teams():
    return ControllerBatch(make_optimiser("ga", team_shapes(SETTINGS, 2)).ask()[:20], SETTINGS)


@pytest.mark.parametrize(("threads", "fires"), [(1, 3), (2, 1), (2, 5), (8, 3)])
def test_batch_scores_match_individual_evaluations(teams, threads, fires):
    rewards, contained = Evaluator(threads).score_teams(teams, partial(draw, PAIR), fires)
    expected = [evaluate(EvolvedController(team), PAIR, fires, threads=1) for team in teams.weights]
    assert rewards == pytest.approx([evaluation.mean_reward for evaluation in expected], abs=1e-12)
    np.testing.assert_array_equal(contained, [evaluation.contained for evaluation in expected])


def test_each_incident_is_sampled_once_and_released_after_use(teams):
    sampled_indices, live_incidents, live_counts = [], weakref.WeakSet(), []

    def sample_fire(index):
        sampled_indices.append(index)
        live_incidents.add(incident := draw(PAIR, index))
        live_counts.append(len(live_incidents))
        return incident

    Evaluator(2).score_teams(teams, sample_fire, 12)
    assert sorted(sampled_indices) == list(range(12))
    assert max(live_counts) <= 4


def test_trial_taken_by_another_thread_is_skipped(teams):
    (trials,) = teams.create_trials(1)
    trials["is_claimed"][::2], trials["reward"] = True, np.nan
    teams.run_trials(Evaluator(1).load_episode(draw(PAIR)), trials)
    assert trials["is_claimed"].all()
    assert np.isnan(trials["reward"]).tolist() == [True, False] * 10
