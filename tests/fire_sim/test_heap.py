import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fire_sim.core import heap


@given(st.integers(0, 2**32), st.floats(0.5, 0.9))
def test_pop_order_matches_heapq(seed, push_probability):
    rng, keys, expected = np.random.default_rng(seed), np.full(302, -1), []
    for key in rng.integers(100, size=300):
        if not expected or rng.random() < push_probability:
            heap.push_key(keys, len(expected), key)
            heapq.heappush(expected, key)
        else:
            assert heap.pop_min_key(keys, len(expected)) == heapq.heappop(expected)
    assert [heap.pop_min_key(keys, size) for size in range(len(expected), 0, -1)] == sorted(
        expected
    )
