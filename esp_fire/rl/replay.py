"""Experience replay, uniform or prioritised (Schaul and others), in a ring buffer.

Each state is stored once, with the action selected in it. That transition is *open* until its
reward is known and it is linked to the same crew's next transition. Only closed transitions are
sampled. The last transition of a truncated episode stays open, so that the previous one still
bootstraps from the correct state.

A transition's *id* is the number of transitions added before it. Its *slot* is its index in the
buffer, which is its id modulo the capacity.
"""

from typing import NamedTuple

import numpy as np

from fire_sim.core.random_numbers import sample_integer, sample_uniform
from fire_sim.core.validation import require_memory
from fire_sim.jit import Array, Record, RecordArray, inline, jitable, kernel
from fire_sim.jit.records import Float32, Int32, copy_fields

OPEN = -1


class Transition(Record):
    """An action and its result. Checkpoints store these field names."""

    action: Int32
    following: Int32  # the slot of the same crew's next transition, or OPEN
    reward: Float32
    discount: Float32  # the factor on the next state's value; 0 for a terminal transition


class ReplayCounters(Record):
    """The totals since a replay memory was created. Checkpoints store these field names."""

    added: int  # transitions opened, including those since overwritten
    closed: int
    top_priority: float  # the maximum so far, which each newly closed transition gets


class ReplayMemory(NamedTuple):
    """A ring buffer of states and transitions, both indexed by slot."""

    states: Array
    transitions: RecordArray[Transition]
    priorities: Array
    """A sum tree whose second half holds the slots' priorities; empty for uniform sampling."""
    counters: ReplayCounters


def create_replay_memory(capacity: int, word_count: int, prioritised: bool) -> ReplayMemory:
    """Return an empty memory for `capacity` transitions, with states of `word_count` words."""
    slot_bytes = 8 * word_count + Transition.DTYPE.itemsize + 16 * prioritised
    require_memory(capacity * slot_bytes, "the replay memory")
    return ReplayMemory(
        np.zeros((capacity, word_count), np.uint64),
        Transition.create_array(capacity),
        np.zeros(2 * capacity * prioritised),
        ReplayCounters(added=0, closed=0, top_priority=1.0),
    )


def get_arrays(replay: ReplayMemory) -> dict[str, Array]:
    """Return views of the used slots and a copy of the counters, by checkpoint key."""
    size, leaves = get_size(replay), replay.priorities[len(replay.transitions) :]
    return {
        "states": replay.states[:size],
        "steps": np.asarray(replay.transitions[:size]),
        "priorities": leaves[:size],
        "tally": ReplayCounters.convert_to_array([replay.counters]),
    }


def load_arrays(replay: ReplayMemory, saved: dict[str, Array]) -> None:
    """Copy `saved`, from `get_arrays`, into the empty `replay`, which must have the capacity."""
    copy_fields(replay.counters, ReplayCounters.convert_to_array(saved["tally"])[0])
    for key, array in get_arrays(replay).items():
        array[:] = saved[key]
    _rebuild_sum_tree(replay.priorities)


def ensure_capacity(replay: ReplayMemory, extra_count: int) -> ReplayMemory:
    """Return `replay`, or a larger copy if `extra_count` more transitions would overwrite any."""
    required = int(replay.counters.added) + extra_count
    if required <= len(replay.transitions):
        return replay
    larger = create_replay_memory(2 * required, replay.states.shape[1], len(replay.priorities) > 0)
    load_arrays(larger, get_arrays(replay))
    return larger


@kernel
def _rebuild_sum_tree(tree: Array) -> None:
    for node in range(len(tree) // 2 - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@inline
def get_size(replay: ReplayMemory) -> int:
    """Return the number of slots in use."""
    return min(int(replay.counters.added), len(replay.transitions))


@jitable
def open_transition(replay: ReplayMemory, state: Array, action: int) -> int:
    """Store `state` and `action`, over the oldest transition if full, and return the new id."""
    transition_id = int(replay.counters.added)
    replay.counters.added += 1
    slot = transition_id % len(replay.transitions)
    for word in range(len(state)):
        replay.states[slot, word] = state[word]
    replay.transitions[slot].action, replay.transitions[slot].following = action, OPEN
    set_priority(replay, slot, 0.0)
    return transition_id


@jitable
def close_transition(
    replay: ReplayMemory, transition_id: int, reward: float, discount: float, next_id: int
) -> None:
    """Store a transition's result. A terminal one has `discount` 0 and its own id as `next_id`."""
    capacity = len(replay.transitions)
    if transition_id + capacity < replay.counters.added:
        return  # Other crews' transitions overwrote it while it was open.
    transition = replay.transitions[transition_id % capacity]
    transition.reward, transition.discount = reward, discount
    transition.following = next_id % capacity
    replay.counters.closed += 1
    set_priority(replay, transition_id % capacity, replay.counters.top_priority)


@inline
def set_priority(replay: ReplayMemory, slot: int, priority: float) -> None:
    """Set the priority of `slot` and update the sum tree. Do nothing if sampling is uniform."""
    tree = replay.priorities
    if len(tree):
        replay.counters.top_priority = max(replay.counters.top_priority, priority)
        node = len(replay.transitions) + slot
        tree[node] = priority
        while node > 1:
            priority += tree[node ^ 1]
            node >>= 1
            tree[node] = priority


@inline
def get_priority(replay: ReplayMemory, slot: int) -> float:
    """Return the priority of `slot` in a prioritised memory."""
    return float(replay.priorities[len(replay.transitions) + slot])


@inline
def sample_slot(replay: ReplayMemory, rng_state: Array) -> int:
    """Return the slot of a random closed transition. At least one must exist."""
    tree, capacity = replay.priorities, len(replay.transitions)
    while True:
        if len(tree):
            node, remainder = 1, sample_uniform(rng_state) * tree[1]
            while node < capacity:
                left_sum = tree[2 * node]
                is_right = remainder >= left_sum
                node, remainder = 2 * node + is_right, remainder - left_sum * is_right
            slot = node - capacity
        else:
            slot = sample_integer(rng_state, get_size(replay))
        if slot < get_size(replay) and replay.transitions[slot].following != OPEN:
            return slot


@inline
def compute_n_step_return(
    replay: ReplayMemory, slot: int, max_steps: int
) -> tuple[float, float, int]:
    """Follow up to `max_steps` transitions from `slot`.

    Return their discounted reward, the product of their discounts, and the slot reached.
    """
    reward, discount = 0.0, 1.0
    for _ in range(max_steps):
        transition = replay.transitions[slot]
        if discount == 0 or transition.following == OPEN:
            break
        reward += discount * float(transition.reward)
        discount *= float(transition.discount)
        slot = int(transition.following)
    return reward, discount, slot
