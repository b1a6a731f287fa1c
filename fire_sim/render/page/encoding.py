"""The compact encodings of a page's times and arrays. `decode.js` is the inverse."""

import base64
import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fire_sim.jit import Array
from fire_sim.render.scene import Scene, compute_timeline

NO_STEP = -1
"""The step of an event that never happens."""
_MAX_ACTIVE_STEPS = 4000
_MAX_STEPS = 2**28
_MAX_PRECISE_CELLS = 2_200_000
"""A page with more burnt cells has a tenth of the time steps, which halves its size."""
_MAX_EXACT_FLAME_CELLS = 100_000


class TimeGrid(NamedTuple):
    """The times that a page can show, which are the multiples of `step_min`."""

    step_min: float

    @classmethod
    def from_scenes(cls, scenes: Sequence[Scene]) -> TimeGrid:
        """Choose a power of ten that gives the main part of the timeline up to 4,000 steps."""
        minutes = compute_timeline(scenes)[1]
        active_min = minutes[-2] or minutes[-1]
        is_precise = sum(len(scene.ignitions_min) for scene in scenes) <= _MAX_PRECISE_CELLS
        step_count = _MAX_ACTIVE_STEPS if is_precise else _MAX_ACTIVE_STEPS / 10
        min_step = max(active_min / step_count, minutes[-1] / _MAX_STEPS, 0.01)
        return cls(10.0 ** min(math.ceil(math.log10(min_step)), 30))

    def convert_to_steps(self, minutes: ArrayLike) -> Array:
        """Return the first step at or after each of `minutes`, or `NO_STEP` if it is not finite."""
        # The tolerance allows for float32 times that were rounded up.
        steps = np.ceil(np.asarray(minutes, float) / (self.step_min * (1 + 2e-7)))
        return np.where(np.isfinite(steps), np.minimum(steps, 2 * _MAX_STEPS), NO_STEP).astype(int)

    def convert_to_step(self, minute: float) -> int:
        """Return `convert_to_steps` for one time."""
        return int(self.convert_to_steps(minute))


def pack_flame_durations(durations: Array) -> dict[str, dict[str, str]]:
    """Return a table of the distinct `durations`, in steps, and each cell's index in that table.

    In a large fire they are first rounded down to two significant bits, which saves 70%.
    """
    if np.count_nonzero(durations) > _MAX_EXACT_FLAME_CELLS:
        shifts = np.maximum(np.frexp(durations)[1] - 2, 0)
        durations = durations >> shifts << shifts
    table, indices = np.unique(durations, return_inverse=True)
    return {"table": pack_integers(table), "indices": pack_integers(indices)}


def pack_integers(values: ArrayLike) -> dict[str, str]:
    """Return the flattened `values`, whose magnitudes are below 2**30, as compressed text.

    The differences of consecutive values are zigzag-encoded and split into byte planes, so that
    the high bytes form long runs of zeros.
    """
    deltas: Array = np.diff(np.ravel(values).astype(np.int32), prepend=np.int32(0))
    planes = ((deltas << 1) ^ (deltas >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T
    return {"packed": base64.b64encode(zlib.compress(planes.tobytes())).decode()}
