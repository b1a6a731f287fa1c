"""The contract that every optimiser must satisfy."""

import io
import random
from typing import get_args

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from esp_fire.evolution import Method, make_optimiser
from esp_fire.network import Shape
from fire_sim.core.validation import InputError

SHAPES = [Shape(3, 2, 1), Shape(2, 3, 2, recurrent=True)]
FREQUENT_BURST_SETTINGS = {"patience": 2, "bursts_before_resizing": 1, "trials_per_neuron": 2}

pytestmark = pytest.mark.parametrize("method", [*get_args(Method), "classic"])


def create_optimiser(method, shapes, settings=None, seed=0):
    """Call `make_optimiser`, where the `method` "classic" is ESP with classic credit."""
    if method == "classic":
        method, settings = "esp", {"credit": "classic"} | (settings or {})
    return make_optimiser(method, shapes, settings, seed)


def compute_fitness(teams):
    """Return a fitness that is highest when every weight other than padding is 0.5."""
    return -(np.where(teams == 0, 0, teams - 0.5) ** 2).sum(axis=(1, 2, 3))


def run_generations(optimiser, generation_count, fitness=compute_fitness):
    for _ in range(generation_count):
        optimiser.tell(fitness(optimiser.ask()))
    return optimiser


def test_teams_are_padded_with_zeros(method):
    optimiser = run_generations(create_optimiser(method, SHAPES), 3)
    weight_mask = np.ones((2, 3, 6), bool)
    weight_mask[0, 2:], weight_mask[0, :, 4:] = False, False
    for teams in optimiser.ask(), optimiser.favourites():
        assert teams.dtype == np.float32
        assert teams.flags.c_contiguous
        assert ((teams != 0) == weight_mask).all()
    assert (np.isfinite(optimiser.diversity()[:, :3]) == weight_mask.any(axis=2)).all()


@pytest.mark.parametrize("noise", [0, 0.3])
def test_fitness_improves(method, noise):
    optimiser, rng = create_optimiser(method, SHAPES), np.random.default_rng(0)
    initial_fitness = compute_fitness(optimiser.ask()).max()
    run_generations(
        optimiser, 60, lambda teams: compute_fitness(teams) + rng.normal(0, noise, len(teams))
    )
    assert compute_fitness(optimiser.favourites()).max() > initial_fitness / 4


def test_best_is_a_copy_of_the_best_trial(method):
    optimiser, trials = create_optimiser(method, SHAPES), []
    for generation in range(6):
        teams = optimiser.ask()
        fitness = compute_fitness(teams) - 100 * (generation > 2)
        trials += zip(fitness, teams, strict=True)
        optimiser.tell(fitness)
        if not optimiser.group_size:
            np.testing.assert_array_equal(optimiser.favourites()[0], teams[fitness.argmax()])
    best_fitness, best = max(trials, key=lambda pair: pair[0])
    assert (optimiser.record, optimiser.evaluations) == (best_fitness, len(trials))
    np.testing.assert_array_equal(optimiser.best[:, :3], best)


def test_modifying_asked_teams_does_not_affect_next_ask(method):
    optimiser = create_optimiser(method, SHAPES)
    teams = optimiser.ask()
    before = teams.copy()
    teams[:] = 0
    np.testing.assert_array_equal(optimiser.ask(), before)


def test_result_depends_on_seed_but_not_thread_count(method):
    def compute_final_teams(seed, threads):
        with threadpool_limits(threads):
            return run_generations(create_optimiser(method, [Shape(30, 8, 2)], seed=seed), 3).ask()

    np.testing.assert_array_equal(
        compute_final_teams(1, threads=1), compute_final_teams(1, threads=2)
    )
    assert not np.array_equal(compute_final_teams(1, threads=1), compute_final_teams(2, threads=1))


def test_global_random_state_is_preserved(method):
    before = random.getstate(), str(np.random.get_state())  # noqa: NPY002
    run_generations(create_optimiser(method, SHAPES), 2)
    assert before == (random.getstate(), str(np.random.get_state()))  # noqa: NPY002


def test_run_resumed_at_every_generation_matches_uninterrupted_run(method):
    settings = FREQUENT_BURST_SETTINGS if method == "classic" else {}
    uninterrupted, resumed = (create_optimiser(method, SHAPES, settings, seed=5) for _ in range(2))
    for generation in range(14):
        resumed.ask()
        np.savez(file := io.BytesIO(), **resumed.state())
        resumed = create_optimiser(method, SHAPES, settings)
        resumed.restore(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))
        for optimiser in uninterrupted, resumed:
            optimiser.tell(compute_fitness(optimiser.ask()), None if generation % 3 else 1.0)
    np.testing.assert_equal(resumed.state(), uninterrupted.state())
    np.testing.assert_array_equal(resumed.ask(), uninterrupted.ask())


def test_restore_rejects_incompatible_or_corrupt_state(method):
    optimiser = create_optimiser(method, SHAPES)
    valid_state = optimiser.state()
    other = create_optimiser("ga" if method != "ga" else "cosyne", SHAPES)
    for state, message in [
        (other.state(), "method"),
        (create_optimiser(method, SHAPES[::-1]).state(), "other shapes"),
        (create_optimiser(method, SHAPES, {"population": 8}).state(), "population does not match"),
        (valid_state | {"best": valid_state["best"] * np.nan}, "best is corrupt"),
        (valid_state | {"hidden": valid_state["hidden"] + 50}, "hidden is corrupt"),
        (valid_state | {"generation": np.array(-1)}, "generation is corrupt"),
    ]:
        with pytest.raises(InputError, match=message):
            optimiser.restore(state)
    np.testing.assert_equal(optimiser.state(), valid_state)


def test_tell_rejects_invalid_fitness(method):
    optimiser = create_optimiser(method, SHAPES)
    with pytest.raises(InputError, match="ask before"):
        optimiser.tell([1.0])
    fitness = compute_fitness(optimiser.ask())
    with pytest.raises(InputError, match=f"expected {len(fitness)} fitness"):
        optimiser.tell(fitness[1:])
    for arguments in [(fitness * np.inf,), (fitness, np.nan)]:
        with pytest.raises(InputError, match="finite"):
            optimiser.tell(*arguments)


@pytest.mark.parametrize("budget_fraction", [-0.1, 1.1, np.nan])
def test_tell_rejects_invalid_budget_fraction(method, budget_fraction):
    optimiser = create_optimiser(method, SHAPES)
    optimiser.budget_fraction = budget_fraction
    with pytest.raises(InputError, match="budget_fraction must be from 0 to 1"):
        run_generations(optimiser, 1)


def test_warm_start_centres_the_search_on_the_team(method):
    optimiser = create_optimiser(method, SHAPES)
    team = np.where(optimiser.ask()[0] == 0, 0, np.float32(0.5))
    optimiser.start_from(team)
    np.testing.assert_array_equal(optimiser.favourites()[0], team)
    assert 0 < np.abs(optimiser.ask() - team).max() < 0.3
    assert np.abs(run_generations(optimiser, 10).favourites() - team).max() < 0.2


def test_warm_start_pads_missing_neurons_with_zeros(method):
    optimiser = create_optimiser(method, SHAPES)
    team = optimiser.ask()[0]
    optimiser.start_from(team[:, :1])
    team[:, 1:] = 0
    np.testing.assert_array_equal(optimiser.favourites()[0], team)


def test_warm_start_rejects_invalid_team(method):
    optimiser = create_optimiser(method, SHAPES)
    team = optimiser.ask()[0]
    for invalid_team, message in [
        (team[:1], r"\[2, neuron, 6\], got shape \[1, 3, 6\]"),
        (team * np.nan, "must be finite"),
        (team + 1, "network 0 must have at most 2 neurons of 4 weights, got 3 neurons of 6"),
    ]:
        with pytest.raises(InputError, match=message):
            optimiser.start_from(invalid_team)
    with pytest.raises(InputError, match="requires generation 0, got generation 1"):
        run_generations(optimiser, 1).start_from(team)


def test_smallest_problem_stays_finite_with_constant_fitness(method):
    optimiser = create_optimiser(method, [Shape(1, 1, 1)], {"population": 4})
    run_generations(optimiser, 300, lambda teams: np.zeros(len(teams)))
    assert np.isfinite(optimiser.ask()).all()


def test_every_setting_changes_the_result(method):
    def compute_final_teams(settings):
        optimiser = create_optimiser(method, SHAPES, settings)
        for _ in range(20):
            optimiser.tell(
                -(compute_fitness(optimiser.ask()) ** 2) + optimiser.ask().any(3).sum((1, 2)) * 1e3,
                0,
            )
        return optimiser.ask()

    base_settings = FREQUENT_BURST_SETTINGS if method == "classic" else {}
    base = create_optimiser(method, SHAPES, base_settings).settings.model_dump()
    base.pop("credit", None)
    overrides = {"min_step": 1, "lesion_tolerance": 1e9, "max_added_neurons": 0}
    if method in {"esp", "pgpe"}:
        overrides |= {"population": 16, "pairs_per_group": 2}
    if method == "esp":
        del base["pairs_per_group"]  # it only sets group_size
    for name, value in base.items():
        changed = overrides.get(name, value + 1 if isinstance(value, int) else value / 2)
        assert not np.array_equal(
            compute_final_teams(base | {name: changed}), compute_final_teams(base)
        ), name


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "one Shape for each"),
        ((Shape(2, 2, 1),), "one Shape for each"),
        (([Shape(2, 0, 1)],), "hidden must be"),
        (([Shape(10**6, 10**5, 1)],), "GB of memory"),
        ((SHAPES, {"population": 10_001}), "population"),
        ((SHAPES, {"populaton": 8}), "did you mean 'population'"),
        ((SHAPES, None, -1), "seed"),
    ],
)
def test_invalid_arguments_are_rejected(method, arguments, message):
    with pytest.raises(InputError, match=message):
        create_optimiser(method, *arguments)
