"""The dynamics of a cart with two poles, controlled by a network."""

import numpy as np

from esp_fire.network import step, tanh
from fire_sim.jit import Array, inline, jitable, kernel

State = tuple[float, float, float, float, float, float]
"""Position and speed of the cart, then angle and angular speed of the long and the short pole."""

GRAVITY = -9.8
CART_KG = 1.0
LONG_KG, LONG_HALF_M = 0.1, 0.5
SHORT_KG, SHORT_HALF_M = 0.01, 0.05
HINGE_FRICTION = 2e-6
MAX_FORCE_N = 10.0
TRACK_HALF_M = 2.4
MAX_ANGLE_RAD = float(np.radians(36))
RK4_STEP_S = 0.01
OSCILLATION_STEPS = 100


@kernel
def simulate_balancing(
    weights: Array,
    initial_state: State,
    max_steps: int,
    inputs: Array,
    recurrent_state: Array,
    scratch: Array,
) -> tuple[int, float]:
    """Return the steps survived, and the oscillation summed over the last `OSCILLATION_STEPS`.

    The network observes velocities if `inputs` has length 6, but not if it has length 3. `scratch`
    holds the network's output, followed by a ring buffer of oscillation values.
    """
    output, oscillations = scratch[:1], scratch[1:]
    recurrent_state[:] = 0
    oscillations[:] = 0
    state, step_count = initial_state, 0
    while step_count < max_steps:
        x, speed, long_angle, long_speed, short_angle, short_speed = state
        inputs[0], inputs[1], inputs[2] = x / 4.8, long_angle / 0.52, short_angle / 0.52
        if len(inputs) > 3:
            inputs[3], inputs[4], inputs[5] = speed / 2, long_speed / 2, short_speed / 2
        step(weights, inputs, recurrent_state, output)
        state = advance_state(state, MAX_FORCE_N * np.float64(tanh(output[0])))
        x, speed, long_angle, long_speed, short_angle, _ = state
        if abs(x) > TRACK_HALF_M or max(abs(long_angle), abs(short_angle)) > MAX_ANGLE_RAD:
            break
        oscillations[step_count % OSCILLATION_STEPS] = (
            abs(x) + abs(speed) + abs(long_angle) + abs(long_speed)
        )
        step_count += 1
    oscillation = 0.0
    for value in oscillations:
        oscillation += value
    return step_count, oscillation


@jitable
def advance_state(state: State, force_n: float) -> State:
    """Return `state` after one control step, which is two Runge-Kutta steps."""
    for _ in range(2):
        k1 = _compute_derivatives(state, force_n)
        k2 = _compute_derivatives(_add_scaled(state, RK4_STEP_S / 2, k1), force_n)
        k3 = _compute_derivatives(_add_scaled(state, RK4_STEP_S / 2, k2), force_n)
        k4 = _compute_derivatives(_add_scaled(state, RK4_STEP_S, k3), force_n)
        state = _add_scaled(
            state,
            RK4_STEP_S / 6,
            _add_scaled(_add_scaled(k1, 1.0, k4), 2.0, _add_scaled(k2, 1.0, k3)),
        )
    return state


@inline
def _compute_derivatives(state: State, force_n: float) -> State:
    """Return the time derivative of `state` when `force_n` newtons act on the cart."""
    _, speed, long_angle, long_speed, short_angle, short_speed = state
    force1, mass1, cos1, k1 = _compute_pole_terms(long_angle, long_speed, LONG_KG, LONG_HALF_M)
    force2, mass2, cos2, k2 = _compute_pole_terms(short_angle, short_speed, SHORT_KG, SHORT_HALF_M)
    cart_acceleration = (force_n + force1 + force2) / (CART_KG + mass1 + mass2)
    long_acceleration = -0.75 / LONG_HALF_M * (cart_acceleration * cos1 + k1)
    short_acceleration = -0.75 / SHORT_HALF_M * (cart_acceleration * cos2 + k2)
    return speed, cart_acceleration, long_speed, long_acceleration, short_speed, short_acceleration


@inline
def _compute_pole_terms(
    angle: float, speed: float, mass_kg: float, half_length_m: float
) -> tuple[float, float, float, float]:
    """Return a pole's effective force and mass, its cosine, and its friction and gravity term."""
    # Taylor series are accurate to 1e-9 up to MAX_ANGLE_RAD, and much faster than libm.
    a2 = angle * angle
    a4 = a2 * a2
    sin = angle * (1 - a2 * (1 / 6) + a4 * (1 / 120 - a2 * (1 / 5040) + a4 * (1 / 362_880)))
    cos = 1 - a2 / 2 + a4 * (1 / 24 - a2 * (1 / 720) + a4 * (1 / 40_320 - a2 * (1 / 3_628_800)))
    k = HINGE_FRICTION / (mass_kg * half_length_m) * speed + GRAVITY * sin
    force = mass_kg * half_length_m * speed * speed * sin + 0.75 * mass_kg * k * cos
    return force, mass_kg * (1 - 0.75 * cos * cos), cos, k


@inline
def _add_scaled(a: State, scale: float, b: State) -> State:
    """Return `a + scale * b`, element by element."""
    return (
        a[0] + scale * b[0],
        a[1] + scale * b[1],
        a[2] + scale * b[2],
        a[3] + scale * b[3],
        a[4] + scale * b[4],
        a[5] + scale * b[5],
    )
