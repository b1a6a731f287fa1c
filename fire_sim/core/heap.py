"""A 4-ary min-heap of integers in an array.

The caller tracks `size`, the number of keys, and provides a capacity of at least `size + 2`.
"""

from fire_sim.jit import Array, inline, unsigned


@inline
def push_key(heap: Array, size: int, key: int) -> None:
    """Insert `key` into a heap that holds `size` keys."""
    index = unsigned(size)
    while index and heap[(index - 1) >> 2] > key:
        heap[index] = heap[(index - 1) >> 2]
        index = unsigned((index - 1) >> 2)
    heap[index] = key


@inline
def pop_min_key(heap: Array, size: int) -> int:
    """Remove and return the minimum key of a heap that holds `size` keys."""
    min_key, key, index = heap[0], heap[size - 1], unsigned(0)
    heap[size] = heap[size + 1] = key  # sentinels for missing children
    while 4 * index + 2 < size:
        child = unsigned(4 * index + 1)
        a, b, c, d = heap[child], heap[child + 1], heap[child + 2], heap[child + 3]
        left, right = min(a, b), min(c, d)
        if min(left, right) >= key:
            break
        heap[index] = min(left, right)
        index = unsigned(child + (2 + int(d < c) if right < left else int(b < a)))
    heap[index] = key
    return int(min_key)
