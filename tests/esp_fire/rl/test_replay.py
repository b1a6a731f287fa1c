import numpy as np
import pytest

from esp_fire.rl import replay
from esp_fire.rl.replay import (
    close_transition,
    compute_n_step_return,
    create_replay_memory,
    open_transition,
)
from fire_sim.core.random_numbers import create_rng_state, sample_uniform


def create_filled_memory(capacity, step_count, prioritised=False):
    """Return a memory of one episode, whose states and rewards equal the step index.

    The last transition is open.
    """
    memory = create_replay_memory(capacity, 1, prioritised)
    for step in range(step_count):
        open_transition(memory, np.array([step], np.uint64), 0)
        if step:
            close_transition(memory, step - 1, step - 1, 0.5, step)
    return memory


def measure_frequencies(memory):
    """Return the fraction of 1,500 samples that each state accounts for."""
    rng_state = create_rng_state(np.random.default_rng(0))
    sampled = [int(memory.states[replay.sample_slot(memory, rng_state), 0]) for _ in range(1500)]
    return {state: sampled.count(state) / len(sampled) for state in set(sampled)}


@pytest.mark.parametrize("prioritised", [False, True])
def test_newest_closed_transitions_are_sampled_uniformly(prioritised):
    assert measure_frequencies(create_filled_memory(5, 13, prioritised)) == pytest.approx(
        dict.fromkeys(range(8, 12), 0.25), abs=0.04
    )


def test_sampling_is_proportional_to_priority_before_and_after_resize():
    memory = create_filled_memory(7, 4, prioritised=True)
    for slot, priority in enumerate([1.0, 3.0, 6.0]):
        replay.set_priority(memory, slot, priority)
    assert replay.ensure_capacity(memory, 3) is memory
    larger = replay.ensure_capacity(memory, 4)
    assert len(larger.transitions) >= 8
    for each in memory, larger:
        assert measure_frequencies(each) == pytest.approx({0: 0.1, 1: 0.3, 2: 0.6}, abs=0.04)


def test_n_step_return_wraps_around_ring_buffer():
    assert compute_n_step_return(create_filled_memory(5, 13), 9 % 5, 2) == (
        9 + 0.5 * 10,
        0.25,
        11 % 5,
    )


def test_truncated_episode_does_not_bootstrap_from_next_episode():
    memory = create_filled_memory(10, 3)
    next_id = open_transition(memory, np.array([99], np.uint64), 0)
    close_transition(memory, next_id, 1000, 0, next_id)
    assert compute_n_step_return(memory, 1, 5) == (1, 0.5, 2)


def test_closing_overwritten_transition_does_not_modify_its_slot():
    memory = create_filled_memory(5, 13)
    close_transition(memory, 4, -1, 0, 4)
    assert memory.transitions[4].reward == 9


def test_random_numbers_are_uniform_and_independent():
    rng_state = create_rng_state(np.random.default_rng(0))
    pairs = np.reshape([sample_uniform(rng_state) for _ in range(32_000)], (2, -1), order="F")
    counts, *_ = np.histogram2d(*pairs, bins=4, range=[(0, 1)] * 2)
    assert counts == pytest.approx(np.full((4, 4), 1000), rel=0.1)
