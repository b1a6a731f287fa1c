import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from experiments.poles.__main__ import main
from experiments.poles.cart import advance_state
from experiments.poles.tasks import (
    GENERALISATION_STATES,
    INITIAL_STATE,
    SHAPES,
    CartEvaluator,
    solve_task,
)
from fire_sim.core.validation import InputError

ZERO_WEIGHTS = np.zeros((5, 7), np.float32)


def compute_reference_derivatives(_, state, force):
    mass, half_length, angle, speed = (
        np.array([0.1, 0.01]),
        np.array([0.5, 0.05]),
        state[2::2],
        state[3::2],
    )
    k = 2e-6 * speed / (mass * half_length) - 9.8 * np.sin(angle)
    pole_forces = mass * half_length * speed**2 * np.sin(angle) + 0.75 * mass * k * np.cos(angle)
    cart_acceleration = (force + pole_forces.sum()) / (
        1 + (mass * (1 - 0.75 * np.cos(angle) ** 2)).sum()
    )
    pole_accelerations = -0.75 * (cart_acceleration * np.cos(angle) + k) / half_length
    return [
        state[1],
        cart_acceleration,
        speed[0],
        pole_accelerations[0],
        speed[1],
        pole_accelerations[1],
    ]


@given(st.tuples(*[st.floats(-0.6, 0.6)] * 6), st.floats(-10, 10))
def test_advance_state_matches_scipy_integrator(state, force):
    expected = solve_ivp(
        compute_reference_derivatives, (0, 0.02), state, args=(force,), rtol=1e-9, atol=1e-9
    )
    np.testing.assert_allclose(advance_state(state, force), expected.y[:, -1], atol=1e-4)


def test_poles_fall_on_step_23_without_force():
    assert advance_state(INITIAL_STATE, 0.0)[2] > INITIAL_STATE[2]
    assert CartEvaluator(SHAPES["double"]).count_steps(ZERO_WEIGHTS, 1000) == 22


def test_early_failure_has_no_damping_term_and_does_not_generalise():
    evaluator = CartEvaluator(SHAPES["double-hidden"])
    assert evaluator.compute_damping_fitness(ZERO_WEIGHTS) == pytest.approx(0.1 * 22 / 1000)
    assert not evaluator.passes_generalisation_test(ZERO_WEIGHTS)
    assert len(set(GENERALISATION_STATES)) == 625


def test_solve_task_returns_none_when_budget_is_exhausted():
    assert solve_task("double", "esp", {}, seed=0, budget=1) is None


def test_evaluation_count_includes_evaluations_before_restart():
    settings = {"population": 12, "initial_scale": 0.5}
    restart_settings = settings | {"restart_after": 180}
    assert solve_task("double", "cmaes", settings, seed=0, budget=180) is None
    evaluations_after_restart = solve_task(
        "double", "cmaes", restart_settings, seed=180 << 32, budget=10_000
    )
    assert (
        solve_task("double", "cmaes", restart_settings, seed=0, budget=10_180)
        == 180 + evaluations_after_restart
    )


@pytest.mark.parametrize(("task", "max_evaluations"), [("double", 1900), ("double-hidden", 13_171)])
def test_esp_needs_under_half_the_published_evaluations(task, max_evaluations, capsys):
    main(task=task, runs=4, as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert result["solved"] == 4
    assert result["mean_evaluations"] < max_evaluations


def test_method_without_tuned_settings_requires_config():
    with pytest.raises(InputError, match="pgpe has no tuned settings for task=double-hidden"):
        main(task="double-hidden", method="pgpe")
