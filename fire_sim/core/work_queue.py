"""A queue of indices that kernels on several threads consume without taking the GIL.

It is one int64 array: the number of `pop_index` calls so far, followed by the indices.
"""

import numpy as np

from fire_sim.jit import Array, inline
from fire_sim.jit.atomics import fetch_and_increment

QUEUE_EMPTY = -1


def create_work_queue(indices: Array) -> Array:
    """Return a queue of `indices`, which must not be negative."""
    queue = np.zeros(len(indices) + 1, np.int64)
    queue[1:] = indices
    return queue


def rewind_work_queue(queue: Array) -> Array:
    """Make all indices of `queue` pending again, and return it. No thread may be consuming it."""
    queue[0] = 0
    return queue


@inline
def pop_index(queue: Array) -> int:
    """Return the next index of `queue`, which no other thread receives, or else `QUEUE_EMPTY`."""
    position = fetch_and_increment(queue) + 1
    return queue[position] if position < len(queue) else QUEUE_EMPTY
