"""A random number generator for kernels. Its state is four integers, which checkpoints store."""

import numpy as np

from fire_sim.jit import Array, inline

_MASK_32 = 0xFFFFFFFF


def create_rng_state(rng: np.random.Generator) -> Array:
    """Return a generator state seeded from `rng`."""
    return rng.integers(_MASK_32, size=4, dtype=np.int64)


@inline
def initialise_rng_state(rng_state: Array, initial_state: Array) -> None:
    """Copy `initial_state` into `rng_state`, unless that is already initialised."""
    if not rng_state[3]:
        for index in range(4):
            rng_state[index] = initial_state[index]


@inline
def sample_uniform(rng_state: Array) -> float:
    """Return a uniform sample from [0, 1), using Doty-Humphrey's sfc32 generator."""
    a = rng_state[0] & _MASK_32
    b = rng_state[1] & _MASK_32
    c = rng_state[2] & _MASK_32
    counter = rng_state[3] & _MASK_32
    output = (a + b + counter) & _MASK_32
    rng_state[0], rng_state[1] = b ^ b >> 9, 9 * c
    rng_state[2], rng_state[3] = (c << 21 | c >> 11) + output, counter + 1
    return float(output) / (_MASK_32 + 1)


@inline
def sample_integer(rng_state: Array, count: int) -> int:
    """Return a uniform random integer from 0 to `count - 1`."""
    return int(sample_uniform(rng_state) * count)
