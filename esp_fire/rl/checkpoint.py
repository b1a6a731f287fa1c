"""Conversion of a learner to and from the arrays of a checkpoint."""

from collections.abc import Mapping

import numpy as np

from esp_fire.rl import replay
from esp_fire.rl.learner import Learner
from esp_fire.rl.network import QShape
from fire_sim.jit import Array
from fire_sim.jit.simd import view_as_matrix


def get_learner_state(learner: Learner) -> dict[str, Array]:
    """Return the state of `learner` by checkpoint key.

    The replay memory is large, so its arrays are views, which the next episode can modify.
    """
    state = {key: array.copy() for key, array in _get_fixed_size_arrays(learner).items()}
    capacity = np.array(len(learner.replay.transitions))
    return state | replay.get_arrays(learner.replay) | {"capacity": capacity}


def restore_learner(learner: Learner, state: Mapping[str, Array]) -> Learner:
    """Load `state`, from `get_learner_state`, into the new `learner` and return the result.

    Raises ValueError for a state that kernels, which do not check bounds, could not use safely.
    """
    for key, array in _get_fixed_size_arrays(learner).items():
        validate_saved_array(key, state[key], array)
        array[:] = state[key]

    capacity, min_capacity = int(state["capacity"]), len(learner.replay.transitions)
    if capacity < min_capacity:
        raise ValueError(f"replay capacity must be at least {min_capacity}, got {capacity}")
    validate_saved_array("tally", state["tally"], replay.ReplayCounters.create_array(1))
    added, closed, top_priority = state["tally"].item()
    if not 0 <= closed <= added or not top_priority > 0:
        raise ValueError(
            "tally must have 0 <= closed <= added and top_priority > 0, "
            f"got {closed=}, {added=} and {top_priority=}"
        )

    shape, prioritised = learner.online.shape, bool(learner.hyperparameters.priority)
    memory = replay.create_replay_memory(capacity, shape.word_count, prioritised)
    memory.counters.added = added
    saved = {key: state[key] for key in replay.get_arrays(memory)}
    for key, array in replay.get_arrays(memory).items():
        validate_saved_array(key, saved[key], array)
    _validate_transitions(saved, shape, closed, prioritised)
    replay.load_arrays(memory, saved)
    return learner._replace(replay=memory)


def validate_saved_array(name: str, saved: Array, expected: Array) -> None:
    """Raise ValueError unless `saved` is finite and has the dtype and shape of `expected`."""
    if (saved.shape, saved.dtype) != (expected.shape, expected.dtype):
        raise ValueError(
            f"{name} must be {expected.dtype}{expected.shape}, got {saved.dtype}{saved.shape}"
        )
    if saved.dtype.kind == "f" and not np.isfinite(saved).all():
        raise ValueError(f"{name} must be finite, got {saved[~np.isfinite(saved)][0]}")


def _validate_transitions(
    saved: Mapping[str, Array], shape: QShape, closed_count: int, prioritised: bool
) -> None:
    """Raise ValueError if the `saved` arrays of a replay memory are inconsistent."""
    actions, next_slots = saved["steps"]["action"], saved["steps"]["following"]
    is_closed = next_slots != replay.OPEN
    used_bit_count = (shape.input_count - 1) % 64 + 1
    padding_mask = np.uint64((1 << 64) - (1 << used_bit_count) if shape.binary else 0)
    checks = {
        f"actions from 0 to {shape.action_count - 1}": (
            ((actions >= 0) & (actions < shape.action_count)).all()
        ),
        f"following slots from {replay.OPEN} to {len(next_slots) - 1}": (
            ((next_slots >= replay.OPEN) & (next_slots < len(next_slots))).all()
        ),
        f"transitions consistent with closed={closed_count}": is_closed.any() == (closed_count > 0),
        "zero padding bits in states": not (saved["states"][:, -1] & padding_mask).any(),
        "positive priorities for closed transitions and 0 for open ones": (
            not prioritised or (np.sign(saved["priorities"]) == is_closed).all()
        ),
    }
    for expected, is_satisfied in checks.items():
        if not is_satisfied:
            raise ValueError(f"the replay memory is corrupt: expected {expected}")


def _get_fixed_size_arrays(learner: Learner) -> dict[str, Array]:
    """Return views of all state except the replay memory. The keys are stored in checkpoints."""
    return {
        "online": view_as_matrix(learner.online.weights),
        "online_sums": view_as_matrix(learner.online.base_preactivations),
        "target": view_as_matrix(learner.target.weights),
        "target_sums": view_as_matrix(learner.target.base_preactivations),
        "moments": view_as_matrix(learner.adam.moments),
        "idle": learner.adam.idle_counts,
        "draws": learner.rng_state,
        "updates": learner.update_count,
    }
