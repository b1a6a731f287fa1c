"""A thread pool for parallel maps."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from fire_sim.core.out_of_memory import translate_memory_error
from fire_sim.core.validation import InputError

MAX_THREADS = 256


class ThreadPool:
    """A pool of threads, including the caller's, that take items from a shared iterator.

    With one future per item, the caller would wake for each result and take the GIL from the
    workers.
    """

    def __init__(self, count: int | None = None) -> None:
        """Create a pool of `count` threads, by default one for each available core."""
        if count is None:
            import joblib

            count = min(joblib.cpu_count(), MAX_THREADS)
        if not (isinstance(count, int | np.integer) and 1 <= count <= MAX_THREADS):
            raise InputError(f"threads must be from 1 to {MAX_THREADS}, not {count!r}")
        self.count = int(count)
        self._pool = ThreadPoolExecutor(max(count - 1, 1))

    def __reduce__(self) -> tuple[Any, ...]:
        """Give a copy its own threads."""
        return ThreadPool, (self.count,)

    def map[T, R](self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Return `function(item)` for each item, in order. No item starts after an exception.

        No call of `function` is still running when this returns or raises.
        """
        results: list[Any] = [None] * len(items)
        pending_indices = iter(range(len(items)))

        @translate_memory_error()
        def run_worker() -> None:
            try:
                for index in pending_indices:
                    results[index] = function(items[index])
            finally:
                deque(pending_indices, maxlen=0)  # Exhaust the iterator to stop the other threads.

        worker_count = min(self.count, len(items)) - 1
        futures = [self._pool.submit(run_worker) for _ in range(worker_count)]
        try:
            run_worker()
        finally:
            # A worker that has not started yet would find no item, so it need not be awaited.
            if futures := [future for future in futures if not future.cancel()]:
                wait(futures)
        for future in futures:
            future.result()
        return results
