"""Adapters that make DEAP deterministic and preserve the caller's global random state."""

import random as python_random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()


@contextmanager
def seed_global_generators(random: np.random.Generator) -> Iterator[None]:
    """Temporarily seed DEAP's global generators from `random`, and limit BLAS to one thread."""
    with _LOCK, _get_threadpool_controller().limit(limits=1, user_api="blas"):
        python_state, numpy_state = python_random.getstate(), np.random.get_state()  # noqa: NPY002
        seed = int(random.integers(2**32))
        python_random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            python_random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


class Individual(list[float]):
    """A list of weights with a `fitness`. DEAP's crossover operators corrupt numpy arrays."""

    def __init__(self, weights: list[float], fitness: float) -> None:
        super().__init__(weights)
        self.fitness = fitness


@cache
def _get_threadpool_controller() -> Any:
    return ThreadpoolController()
