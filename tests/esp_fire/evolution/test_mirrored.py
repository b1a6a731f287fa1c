"""Paired ESP and PGPE, which evaluate mirrored pairs of teams in groups."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.evolution import EspSettings, make_optimiser
from esp_fire.network import Shape
from fire_sim.core.validation import InputError

SHAPES = [Shape(4, 3, 1), Shape(2, 2, 1)]
for_each_method = pytest.mark.parametrize("method", ["esp", "pgpe"])


def compute_fitness(teams):
    return -(np.where(teams == 0, 0, teams - 0.5) ** 2).sum(axis=(1, 2, 3), dtype=float)


@for_each_method
@given(population=st.integers(4, 40), pairs_per_group=st.integers(1, 8))
def test_teams_are_mirrored_pairs_in_whole_groups(method, population, pairs_per_group):
    settings = {"population": population, "pairs_per_group": pairs_per_group}
    optimiser = make_optimiser(method, SHAPES, settings)
    optimiser.tell(compute_fitness(optimiser.ask()))
    teams = optimiser.ask()
    assert optimiser.group_size in range(2, 2 * pairs_per_group + 1, 2)
    assert len(teams) % optimiser.group_size == 0
    assert np.abs((teams[::2] + teams[1::2]) / 2 - optimiser.mean).max() < 1e-6


@for_each_method
def test_constant_added_to_each_group_does_not_affect_the_step(method):
    plain, shifted = (make_optimiser(method, SHAPES) for _ in range(2))
    fitness = compute_fitness(plain.ask())
    offsets = np.random.default_rng(0).normal(0, 100, len(shifted.ask()) // shifted.group_size)
    plain.tell(fitness)
    shifted.tell(fitness + offsets.repeat(shifted.group_size))
    np.testing.assert_allclose(shifted.mean, plain.mean, atol=1e-6)


@for_each_method
def test_step_decays_with_budget_fraction(method):
    def compute_step(budget_fraction):
        optimiser = make_optimiser(method, SHAPES)
        initial_mean, optimiser.budget_fraction = optimiser.mean.copy(), budget_fraction
        optimiser.tell(compute_fitness(optimiser.ask()))
        return np.linalg.norm(optimiser.mean - initial_mean)

    assert compute_step(1) == pytest.approx(0.2 * compute_step(0), rel=1e-3)


@for_each_method
def test_average_converges_without_budget_fraction(method):
    optimiser, rng = make_optimiser(method, SHAPES), np.random.default_rng(0)
    for _ in range(600):
        teams = optimiser.ask()
        optimiser.tell(compute_fitness(teams) + rng.normal(0, 0.1, len(teams)))
    (average_fitness,) = compute_fitness(optimiser.favourites())
    assert average_fitness > max(-0.02, *compute_fitness(optimiser.mean[None]))


def test_each_member_has_equal_trials_with_different_partners():
    optimiser = make_optimiser("esp", SHAPES, {"population": 12, "trials_per_neuron": 5})
    teams = optimiser.ask()
    for network, shape in enumerate(SHAPES):
        for neuron in range(shape.hidden):
            members = optimiser.population[:, network, neuron]
            is_member = (teams[:, None, network, neuron] == members).all(axis=2)
            assert is_member.sum(axis=0).tolist() == [5] * 12
    assert len(np.unique(teams, axis=0)) == 60


def test_credit_goes_to_the_members_of_the_winning_team():
    optimiser = make_optimiser("esp", SHAPES, {"weight_decay": 0})
    initial_mean, teams = optimiser.mean.copy(), optimiser.ask()
    optimiser.tell(np.arange(len(teams)) == 5)
    step, offset = (optimiser.mean - initial_mean).ravel(), (teams[5] - initial_mean).ravel()
    assert np.corrcoef(step, offset)[0, 1] == pytest.approx(1, abs=1e-4)


def test_weights_decay_towards_zero_or_the_warm_start():
    cold, warm = (make_optimiser("esp", SHAPES) for _ in range(2))
    team = cold.favourites()[0]
    warm.start_from(team)
    for optimiser in cold, warm:
        optimiser.tell(np.zeros(len(optimiser.ask())))
    np.testing.assert_allclose(cold.mean, team * (1 - 0.025 * 0.1), rtol=1e-6)
    np.testing.assert_array_equal(warm.mean, team)


@pytest.mark.parametrize(
    ("values", "expected_credit"),
    [
        ({}, "paired"),
        ({"population": 8, "learning_rate": 0.1}, "paired"),
        ({"jitter": 0.05}, "classic"),
        ({"credit": "classic"}, "classic"),
    ],
)
def test_credit_is_implied_and_survives_serialisation(values, expected_credit):
    settings = EspSettings(**values)
    assert settings.credit == settings.replace(population=6).credit == expected_credit
    for exclude_unset in False, True:
        restored = EspSettings.parse(settings.model_dump(exclude_unset=exclude_unset))
        assert dict(restored) == dict(settings)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"credit": "paired", "jitter": 0.1}, "jitter has no effect with credit='paired'"),
        ({"credit": "classic", "noise_scale": 1}, "noise_scale has no effect"),
        ({"blend": 0, "learning_rate": 1}, "credit='classic', which blend implies"),
    ],
)
def test_setting_of_the_other_credit_is_rejected(values, message):
    with pytest.raises(InputError, match=message):
        EspSettings(**values)
