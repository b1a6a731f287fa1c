"""Smooth random fields, for the fuel patches and elevation of generated maps."""

from functools import lru_cache

import numpy as np

from fire_sim.jit import Array, kernel, unsigned

CUTOFF_SIGMAS = 5
"""The distance, in standard deviations, at which the Gaussian is truncated."""


def sample_smooth_field(rng: np.random.Generator, size: int, width_cells: float) -> Array:
    """Return a column-major float32 square of side `size`, with features `width_cells` wide.

    The field is white noise on a coarse lattice of knots, with a separable Gaussian blur.
    """
    knot_count, first_knots, weights = _compute_blur_weights(size, width_cells)
    field = rng.standard_normal((knot_count, knot_count), np.float32)
    for _ in range(2):
        blurred = np.zeros((size, field.shape[1]), np.float32)
        _multiply_banded(first_knots, weights, np.ascontiguousarray(field), blurred)
        field = blurred.T
    return field


@lru_cache(4)
def _compute_blur_weights(size: int, width_cells: float) -> tuple[int, Array, Array]:
    """Return the knot count of an axis, each cell's first knot, and its weights from that knot."""
    # A straight line crosses the mean of such a field every pi * sqrt(2) * sigma cells.
    sigma = width_cells / (np.pi * np.sqrt(2))
    spacing, cells = max(1.2 * sigma, 1), np.arange(size)
    knots = np.arange(-2 * sigma, size + 2 * sigma, spacing)
    band_width = min(int(2 * CUTOFF_SIGMAS * sigma / spacing) + 1, len(knots))
    first_knots = np.searchsorted(knots, cells - CUTOFF_SIGMAS * sigma).clip(
        max=len(knots) - band_width
    )
    distance = (cells[:, None] - knots[first_knots[:, None] + np.arange(band_width)]) / sigma
    weights = np.where(abs(distance) < CUTOFF_SIGMAS, np.exp(-0.5 * distance**2), 0)
    return len(knots), first_knots, weights.astype(np.float32)


@kernel
def _multiply_banded(first_knots: Array, weights: Array, rows: Array, product: Array) -> None:
    """Add a banded matrix times `rows` to `product`. BLAS would leave its threads busy-waiting."""
    for index in range(len(product)):
        for step in range(weights.shape[1]):
            weight, row = weights[index, step], unsigned(first_knots[index] + step)
            for col in range(rows.shape[1]):
                product[index, col] += weight * rows[row, col]
