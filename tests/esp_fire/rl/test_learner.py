import numba
import numpy as np
import pytest

from esp_fire.rl.adam import MAX_IDLE_UPDATES
from esp_fire.rl.learner import create_learner, update_online_network
from esp_fire.rl.network import QShape, create_network
from esp_fire.rl.replay import close_transition, get_priority, open_transition
from esp_fire.rl.settings import LearnerSettings
from fire_sim.jit import kernel
from fire_sim.jit.simd import view_as_matrix
from tests.reference import q_learning as reference

ALGORITHMS = "q", "sarsa", "dueling-q", "dueling-sarsa"


@kernel
def run_update(learner):
    update_online_network(learner)


def create_test_learner(binary=True, action_count=4, **options):
    settings = LearnerSettings(hidden=9, **options)
    settings = settings.replace(hidden=9 if settings.dueling else 18)
    shape = QShape(70, True, 60, settings.hidden, action_count, settings.dueling)
    if not binary:
        shape = shape._replace(input_count=5, binary=False, first_inverted_input=5)
    return create_learner(shape, settings, np.random.default_rng(0))


def sample_state(shape, rng):
    if not shape.binary:
        return np.append(rng.normal(size=5), 0).astype(np.float32).view(np.uint64)
    bits = (rng.random(128) < 0.2) & (np.arange(128) < shape.input_count)
    return np.packbits(bits, bitorder="little").view(np.uint64)


def add_random_transitions(learner, count, rng):
    for step in range(count):
        open_transition(learner.replay, sample_state(learner.online.shape, rng), rng.integers(4))
        if step:
            close_transition(learner.replay, step - 1, rng.normal(scale=20), 0.9, step)


def perturb_network(network, rng):
    """Return a copy of `network` with Gaussian noise added to its weights and biases."""
    weights = view_as_matrix(network.weights).astype(float)
    for layers in reference.get_layers(network.shape, weights):
        for layer in layers:
            layer += rng.normal(scale=0.3, size=layer.shape)
    return create_network(network.shape, weights.astype(np.float32))


def get_last_batch(learner, sarsa):
    """Return the inputs and the reference targets of the most recent minibatch."""
    shape, replay, slots = learner.online.shape, learner.replay, learner.batch.samples["slot"]
    transitions, target = (
        replay.transitions[slots],
        view_as_matrix(learner.target.weights).astype(float),
    )
    inputs = reference.decode_states(shape, replay.states[slots])
    next_q_values = reference.compute_q_values(
        shape, target, reference.decode_states(shape, replay.states[transitions["following"]])
    )
    indices = np.arange(len(slots))
    next_values = (
        next_q_values[indices, replay.transitions["action"][transitions["following"]]]
        if sarsa
        else next_q_values.max(axis=1)
    )
    targets = reference.compute_q_values(shape, target, inputs)
    targets[indices, transitions["action"]] = (
        transitions["reward"] + transitions["discount"] * next_values
    )
    return inputs, targets


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("algo", ["q", "dueling-q"])
def test_gradients_match_finite_differences(algo, binary):
    rng = np.random.default_rng(1)
    learner = create_test_learner(binary, algo=algo, gradient_clip=1e9)
    learner = learner._replace(online=perturb_network(learner.online, rng))
    add_random_transitions(learner, 50, rng)
    shape, weights = learner.online.shape, view_as_matrix(learner.online.weights).astype(float)
    run_update(learner)

    inputs, targets = get_last_batch(learner, sarsa=False)
    expected = np.zeros_like(weights)
    for index in np.ndindex(weights.shape):
        perturbation = np.zeros_like(weights)
        perturbation[index] = 1e-5
        loss_above, loss_below = (
            reference.compute_loss(shape, weights + offset, inputs, targets)
            for offset in (perturbation, -perturbation)
        )
        expected[index] = (loss_above - loss_below) / 2e-5
    first_moments = view_as_matrix(learner.adam.moments)[::2]
    assert abs(expected).max() > 0.5
    np.testing.assert_allclose(first_moments, expected, rtol=1e-4, atol=2e-6)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="too slow without the JIT")
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_sparse_updates_match_dense_adam_when_rows_are_skipped(algo):
    rng, learner = np.random.default_rng(2), create_test_learner(algo=algo)
    add_random_transitions(learner, 200, rng)
    shape, weights = learner.online.shape, view_as_matrix(learner.online.weights).astype(float)
    initial_weights, states = weights.copy(), learner.replay.states.copy()
    adam = reference.Adam(0.005, 1.0)
    for step in range(100 + 4 * MAX_IDLE_UPDATES):
        is_idle = 50 <= step < 50 + 4 * MAX_IDLE_UPDATES
        learner.replay.states[:, 0] = states[:, 0] & np.uint64(2**64 - (256 if is_idle else 1))
        run_update(learner)
        batch = get_last_batch(learner, algo.endswith("sarsa"))
        adam.apply_step(weights, reference.compute_gradient(shape, weights, *batch))
    assert abs(weights - initial_weights).max() > 1
    np.testing.assert_allclose(view_as_matrix(learner.online.weights), weights, atol=5e-3)


def create_constant_learner(transitions, **options):
    """Return a learner with constant Q-values and `transitions` in its replay memory.

    The online Q-values are (1, 5, 2) and the target ones (10, 20, 40). Each transition is
    (action, reward, discount), and stays open if its reward is None.
    """
    learner = create_test_learner(action_count=3, batch_size=64, **options)
    for network, q_values in (learner.online, [1, 5, 2]), (learner.target, [10, 20, 40]):
        outputs = view_as_matrix(network.weights)[71:]
        outputs[:] = 0
        # The offset of 7 checks that dueling subtracts the mean advantage.
        outputs[:, 0] = (
            [*np.add(q_values, 7), np.mean(q_values)] if network.shape.dueling else q_values
        )
    for action, _, _ in transitions:
        open_transition(learner.replay, np.zeros(2, np.uint64), action)
    for transition_id, (_, reward, discount) in enumerate(transitions):
        if reward is not None:
            close_transition(
                learner.replay, transition_id, reward, discount, transition_id + (discount > 0)
            )
    return learner


def measure_errors(learner, slot=0):
    """Run one update, and return each action's error at `slot`, from the output gradients."""
    run_update(learner)
    index = list(learner.batch.samples["slot"]).index(slot)
    gradients = learner.batch.output_gradients[index] * 64 * 3 / 2
    return gradients[:3] + gradients[3] / 3 if learner.online.shape.dueling else gradients


@pytest.mark.parametrize("prefix", ["", "dueling-"])
@pytest.mark.parametrize(
    ("algo", "options", "td_target"),
    [
        ("q", {}, 3 + 0.5 * 40),  # the target network's maximum
        ("sarsa", {}, 3 + 0.5 * 10),  # the next action taken
        ("q", {"double": True}, 3 + 0.5 * 20),  # the online network's greedy action
        ("q", {"n_step": 5}, 3 + 0.5 * 40),  # the return stops at an open transition
    ],
)
def test_td_target_matches_hand_computed_value(prefix, algo, options, td_target):
    learner = create_constant_learner([(2, 3, 0.5), (0, None, None)], algo=prefix + algo, **options)
    assert measure_errors(learner) == pytest.approx([1 - 10, 5 - 20, 2 - td_target], abs=1e-4)


@pytest.mark.parametrize(
    ("n_step", "td_target"),
    [(2, 3 + 0.5 * 8 + 0.5 * 0.25 * 20), (3, 3 + 0.5 * 8 + 0.5 * 0.25 * -80)],
)
def test_n_step_return_stops_at_terminal_transition(n_step, td_target):
    transitions = [(2, 3, 0.5), (0, 8, 0.25), (1, -80, 0), (0, 999, 0)]
    learner = create_constant_learner(transitions, algo="sarsa", n_step=n_step)
    assert measure_errors(learner)[2] == pytest.approx(2 - td_target)
    learner = create_constant_learner(transitions, algo="sarsa", n_step=9)
    assert measure_errors(learner, slot=2)[1] == pytest.approx(5 + 80)


def test_untaken_actions_have_no_error_without_pull_untaken():
    learner = create_constant_learner([(2, 3, 0)], algo="q", pull_untaken=False)
    assert measure_errors(learner) == pytest.approx([0, 0, 2 - 3])


def test_priorities_track_td_errors_and_importance_weights_correct_bias():
    learner = create_constant_learner(
        [(0, 2, 0), (0, 17, 0)], algo="q", priority=0.5, priority_correction=1
    )
    run_update(learner)
    assert [get_priority(learner.replay, slot) for slot in (0, 1)] == pytest.approx([1, 4], 1e-3)
    run_update(learner)
    samples = learner.batch.samples
    assert samples["slot"].mean() == pytest.approx(0.8, abs=0.12)
    assert samples["weight"] == pytest.approx(np.where(samples["slot"], 0.25, 1), 1e-3)
    assert learner.batch.output_gradients[:, 0] * 96 == pytest.approx(
        np.where(samples["slot"], -4, -1), 0.1
    )
