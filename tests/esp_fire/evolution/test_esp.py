import numpy as np
import pytest

from esp_fire.evolution import GaSettings, make_optimiser
from esp_fire.network import Shape
from fire_sim.core.validation import InputError

SHAPES = [Shape(4, 3, 1), Shape(2, 2, 1)]
NO_NOISE = {"blend": 0, "jitter": 0, "mutation_rate": 0}


def create_esp(**settings):
    return make_optimiser("esp", SHAPES, {"credit": "classic"} | settings)


def tell_constant_fitness(optimiser, fitness=0.0, progress=None):
    optimiser.tell(np.full(len(optimiser.ask()), fitness), progress)
    return optimiser.burst


def test_members_have_equal_trial_counts_and_survive_by_mean_fitness():
    optimiser = create_esp(population=12, trials_per_neuron=5)
    before, teams = optimiser.population.copy(), optimiser.ask()
    fitness = np.random.default_rng(0).normal(size=len(teams))
    optimiser.tell(fitness)
    for network, shape in enumerate(SHAPES):
        for neuron in range(shape.hidden):
            members = before[:, network, neuron]
            trials = [(teams[:, network, neuron] == member).all(axis=1) for member in members]
            assert [trial_mask.sum() for trial_mask in trials] == [5] * 12
            ranking = np.argsort([-fitness[trial_mask].mean() for trial_mask in trials])
            survivors = optimiser.population[:6, network, neuron]
            np.testing.assert_array_equal(survivors, members[ranking[:6]])


def test_offspring_are_one_point_crossovers_of_subpopulation_elite():
    optimiser = create_esp(population=16, **NO_NOISE)
    optimiser.tell(optimiser.ask().sum(axis=(1, 2, 3)))
    for members in optimiser.population[:, 0, :3].swapaxes(0, 1):
        elite, offspring = members[:4], {tuple(child) for child in members[8:]}
        crossovers = {
            (*a[:point], *b[point:]) for a in elite for b in elite for point in range(1, 5)
        }
        assert offspring <= crossovers
        assert offspring - set(map(tuple, elite))


def test_mutation_changes_one_weight_of_some_offspring():
    optimiser = create_esp(population=400, **NO_NOISE | {"mutation_rate": 0.4})
    optimiser.population[:] = optimiser.population[0]
    tell_constant_fitness(optimiser)
    changed = (optimiser.population[200:, 0, :3] != optimiser.population[0, 0, :3]).sum(axis=2)
    assert changed.max() == 1
    assert changed.mean() == pytest.approx(0.4, abs=0.06)


def test_stagnation_triggers_burst_around_best_team():
    optimiser = create_esp(patience=12, burst_scale=0.1, **NO_NOISE | {"blend": 1})
    assert not any(tell_constant_fitness(optimiser) for _ in range(12))
    converged = optimiser.diversity()
    assert tell_constant_fitness(optimiser)
    assert (optimiser.diversity()[0, :3] > converged[0, :3]).all()
    np.testing.assert_array_equal(optimiser.population[0], optimiser.best)
    offsets = (optimiser.population - optimiser.best)[1:, 0, :3]
    assert np.median(np.abs(offsets)) == pytest.approx(0.1, rel=0.2)


def test_fitness_outlier_causes_no_burst_while_progress_improves():
    optimiser = create_esp(patience=3)
    tell_constant_fitness(optimiser, 1000)
    assert not any(
        tell_constant_fitness(optimiser, 0, None if step % 2 else step) for step in range(10)
    )


def test_rising_fitness_does_not_prevent_burst_when_progress_stagnates():
    optimiser = create_esp(patience=3)
    tell_constant_fitness(optimiser, progress=1)
    assert [tell_constant_fitness(optimiser, fitness) for fitness in (10, 20, 30)] == [
        False,
        False,
        True,
    ]


def test_burst_starts_from_latest_elite_mean_when_progress_is_given():
    optimiser = create_esp(patience=3)
    for _ in range(3):
        tell_constant_fitness(optimiser, progress=1)
    elite_mean = optimiser.favourites()[1]
    assert tell_constant_fitness(optimiser)
    np.testing.assert_array_equal(optimiser.population[0, :, :3], elite_mean)


def test_forget_prevents_burst_after_fitness_drops():
    optimiser = create_esp(patience=3)
    tell_constant_fitness(optimiser, 1000)
    optimiser.forget()
    assert not any(tell_constant_fitness(optimiser, fitness) for fitness in range(10))


def test_lesions_count_as_evaluations_and_resize_networks():
    def count_required_neurons(teams):
        return teams[:, 0, [0, 2]].any(axis=2).sum(axis=1) + teams[:, 1].any(axis=2).sum(axis=1)

    optimiser = create_esp(population=8, trials_per_neuron=1, patience=2, bursts_before_resizing=1)
    for _ in range(4):
        optimiser.tell(count_required_neurons(optimiser.ask()))
    best = optimiser.best.copy()
    optimiser.tell(count_required_neurons(optimiser.ask()))
    assert optimiser.evaluations == 5 * 8 + 1 + 5
    assert optimiser.hidden.tolist() == [2, 3]
    np.testing.assert_array_equal(optimiser.population[0, 0, :2], best[0, [0, 2]])
    np.testing.assert_array_equal(optimiser.best, best)
    assert optimiser.ask().any(axis=(0, 3)).tolist() == [[True, True, False], [True] * 3]


def test_growth_is_limited_by_max_added_neurons():
    optimiser = create_esp(patience=1, bursts_before_resizing=0, max_added_neurons=2)
    for _ in range(30):
        optimiser.tell(optimiser.ask().any(axis=3).sum(axis=(1, 2)))
    assert optimiser.hidden.tolist() == [5, 4]


def test_unknown_method_or_mismatched_settings_are_rejected():
    with pytest.raises(InputError, match="did you mean 'cmaes'"):
        make_optimiser("cma-es", SHAPES)
    with pytest.raises(InputError, match="esp takes EspSettings"):
        make_optimiser("esp", SHAPES, GaSettings())
