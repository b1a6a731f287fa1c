"""Tracing of the chain of cells by which a recorded fire reached a given cell."""

from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.episode.outcomes import Recording
from fire_sim.fire.hazards import compute_ignition_delay
from fire_sim.jit import Array
from fire_sim.render.recording_layers import compute_cut_minutes, get_ignition_cells

Position = tuple[int, int]

_PADDING = 2
_STEPS = list(zip(range(16), grid.ROW_STEP.tolist(), grid.COL_STEP.tolist(), strict=True))
_NEIGHBOUR_STEPS, _LONG_STEPS = _STEPS[:8], _STEPS[8:]
"""The (direction, south, east) of each step of heat. Neighbours are preferred as sources."""
_UNBLOCKED = grid.UNBLOCKED_DIRECTIONS
_AFFECTED_MASKS = [
    int(np.bitwise_or.reduce(_UNBLOCKED ^ _UNBLOCKED[np.arange(256) | 1 << neighbour]))
    for neighbour in range(8)
]
_BLOCKING_STEPS = [
    [step for step in _NEIGHBOUR_STEPS if _AFFECTED_MASKS[step[0]] >> direction & 1]
    for direction in range(16)
]
"""For each direction, the neighbours at which a barrier can block it."""


class PathStep(NamedTuple):
    """One cell of a spread path."""

    row: int
    col: int
    minute: float
    mechanism: str
    """How the cell ignited: `ignition`, `heat`, `ember` or `breach`."""


class SpreadTracer:
    """Finds the source of each ignition from the times in a recording."""

    def __init__(self, recording: Recording) -> None:
        self._recording, incident = recording, recording.incident
        self._cut_min = compute_cut_minutes(recording)
        self._ignitions = set(map(tuple, get_ignition_cells(recording).tolist()))
        cell_flags = grid.view_as_map(incident.terrain.cell_flags, incident.terrain.stride)
        blocked_min = np.where(cell_flags & grid.BARRIER, np.float32(0), self._cut_min)
        self._ignited, self._burnt_out, self._blocked = map(
            _pad_map, (recording.ignited_min, recording.burnt_out_min, blocked_min)
        )

    def trace_path(self, target: Position) -> list[PathStep]:
        """Return the cells from an ignition to the burnt cell `target`, in time order."""
        steps: list[PathStep] = []
        cell: Position | None = target
        while cell is not None:
            minute = float(self._recording.ignited_min[cell])
            source, mechanism = self._find_source(cell, minute)
            steps.append(PathStep(*cell, minute, mechanism))
            cell = source
        return steps[::-1]

    def _find_source(self, cell: Position, minute: float) -> tuple[Position | None, str]:
        if cell in self._ignitions:
            return None, "ignition"
        if source := self._find_heat_source(cell, minute):
            return source, "heat"
        return self._find_spot_source(cell, minute)

    def _find_heat_source(self, cell: Position, minute: float) -> Position | None:
        """Return the earliest ignited of the cells that heated `cell` at `minute`, if any."""
        row, col = cell[0] + _PADDING, cell[1] + _PADDING
        nearby_min = self._ignited[row - 2 : row + 3, col - 2 : col + 3].tolist()
        for steps in _NEIGHBOUR_STEPS, _LONG_STEPS:
            candidates = [
                (ignited_min, direction, south, east)
                for direction, south, east in steps
                if (ignited_min := nearby_min[2 + south][2 + east]) < minute
            ]
            for _, direction, south, east in sorted(candidates):
                is_burning = self._burnt_out.item(row + south, col + east) >= minute
                if is_burning and self._is_unblocked(row, col, direction, minute):
                    return cell[0] + south, cell[1] + east
        return None

    def _is_unblocked(self, row: int, col: int, direction: int, minute: float) -> bool:
        """Return whether heat passes from the padded (`row`, `col`) in `direction` at `minute`."""
        barrier_mask = 0
        for neighbour, south, east in _BLOCKING_STEPS[direction]:
            barrier_mask |= (self._blocked.item(row + south, col + east) <= minute) << neighbour
        return bool(_UNBLOCKED.item(barrier_mask) >> direction & 1)

    def _find_spot_source(self, cell: Position, minute: float) -> tuple[Position | None, str]:
        """Return the nearest cell that ignited one ignition delay earlier, and the mechanism."""
        incident, ignited_min = self._recording.incident, self._recording.ignited_min
        tick_min = incident.clock.tick_min
        source_min = minute - compute_ignition_delay(incident.physics) * tick_min
        tolerance_min = max(tick_min / 2, 1e-6 * minute)
        is_source = (abs(ignited_min - source_min) <= tolerance_min) & (ignited_min < minute)
        if not incident.physics.hazards.is_enabled or not len(sources := np.argwhere(is_source)):
            return None, "ignition"
        row, col = sources[np.hypot(*(sources - cell).T).argmin()].tolist()
        is_breach = (
            incident.physics.hazards.breaches
            and sorted((abs(row - cell[0]), abs(col - cell[1]))) == [0, 2]
            and self._cut_min[(row + cell[0]) // 2, (col + cell[1]) // 2] <= minute
        )
        return (row, col), "breach" if is_breach else "ember"


def _pad_map(minutes: Array) -> Array:
    """Return `minutes` with a border of NaN that is as wide as the longest step of heat."""
    padded = np.full(np.add(minutes.shape, 2 * _PADDING), np.nan, np.float32)
    padded[_PADDING:-_PADDING, _PADDING:-_PADDING] = minutes
    return padded
