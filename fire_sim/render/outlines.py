"""The fire front at one time, as polylines."""

import contourpy
import numpy as np

from fire_sim.jit import Array

LINE_BREAK = np.full((1, 2), np.nan)
"""The point that separates two polylines in one array."""


def compute_front(ignited_min: Array, minute: float) -> Array:
    """Return the boundary between the cells that ignited by `minute` and those that ignite later.

    The points are (col, row), and each polyline is preceded by `LINE_BREAK`.
    """
    cells = np.argwhere(ignited_min <= minute)
    if not len(cells):
        return LINE_BREAK
    (top, left), (bottom, right) = np.maximum(cells.min(axis=0) - 1, 0), cells.max(axis=0) + 2
    minutes = ignited_min[top:bottom, left:right]
    if min(minutes.shape) < 2:
        return LINE_BREAK
    is_ignited = np.ma.masked_where(np.isnan(minutes), minutes <= minute)
    lines = contourpy.contour_generator(z=is_ignited, line_type="Separate").lines(0.5)
    parts = (
        part for line in lines for part in (np.asarray(line) + np.array([left, top]), LINE_BREAK)
    )
    return np.vstack([LINE_BREAK, *parts])
