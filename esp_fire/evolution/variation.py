"""Crossover and mutation of whole arrays of genes."""

import numpy as np

from fire_sim.jit import Array

# One Cauchy sample in 160 exceeds 100 times the scale, and a few would overflow a network.
_MAX_STANDARD_CAUCHY = 100


def sample_cauchy(scale: float, size: tuple[int, ...], random: np.random.Generator) -> Array:
    """Return clipped float32 Cauchy noise with the given `scale` and array shape `size`."""
    noise = np.clip(random.standard_cauchy(size), -_MAX_STANDARD_CAUCHY, _MAX_STANDARD_CAUCHY)
    return (scale * noise).astype(np.float32)


def apply_one_point_crossover(
    first_parents: Array, second_parents: Array, lengths: Array | int, random: np.random.Generator
) -> Array:
    """Return offspring with the genes of `first_parents` up to a random crossover point.

    The remaining genes come from `second_parents`. Genes lie on the last axis, and `lengths` is
    their number without padding.
    """
    crossover_points = random.integers(1, lengths, size=first_parents.shape[:-1])
    return np.where(
        np.arange(first_parents.shape[-1]) < crossover_points[..., None],
        first_parents,
        second_parents,
    )
