"""The cause of a lost fire: where, when and how it first got past the crews.

The analysis follows the spread path from the ignition to the cell at which the fire escaped. A
fire is behind the crews while that path is inside the convex hull of the fireline cut so far.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from fire_sim.core import grid
from fire_sim.episode.outcomes import Controller, Outcome, Recording, compute_outcome
from fire_sim.episode.state import Episode
from fire_sim.jit import Array
from fire_sim.render.durations import format_duration
from fire_sim.render.recording_layers import get_ignition_cells
from fire_sim.render.spread_paths import PathStep, Position, SpreadTracer
from fire_sim.tasks.recording import create_recording, play_with_log

CAUSE_LABELS = {
    "gap": "open gap",
    "anchor": "overrun anchor",
    "breach": "breach",
    "ember": "ember",
    "edge": "map's edge",
}
"""The display label of each value of `Cause.kind`."""
LOST_OUTCOMES = "escaped", "timeout"

_HULL_MARGIN_CELLS = 2.0
"""The distance by which the hull is dilated, so that it includes a path round a line's end."""
_ANCHOR_RADIUS_CELLS = 6.0
"""The distance from a crew's first cut within which an exit from the hull is at its anchor."""
_ANGLES = np.linspace(0, math.tau, 32, endpoint=False)
_HULL_NORMALS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)])


class Cause(NamedTuple):
    """The point at which a lost fire first got past the crews."""

    kind: str
    """One of `gap`, `anchor`, `breach`, `ember` and `edge`."""
    minute: float
    """The time at which the cell ignited, in minutes since ignition."""
    row: int
    col: int

    @property
    def label(self) -> str:
        """The display name of `kind`, such as "open gap"."""
        return CAUSE_LABELS[self.kind]

    def describe(self) -> str:
        """Return the label and the time, such as "open gap at 22 min"."""
        return f"{self.label} at {format_duration(self.minute)}"


def find_cause(recording: Recording) -> Cause | None:
    """Return why the fire of `recording` was lost, or None if it was contained or died out."""
    if recording.outcome.outcome not in LOST_OUTCOMES:
        return None
    tracer = SpreadTracer(recording)
    target, is_at_edge = _find_escape_cell(recording)
    path = tracer.trace_path(target)
    cuts = _select_cuts_of_fire(recording, tracer, path[0])
    cut_cells = np.stack([cuts["row"], cuts["col"]], axis=1)
    if jump := _find_line_crossing(path, cut_cells):
        return Cause(jump.mechanism, jump.minute, jump.row, jump.col)
    if step := _find_hull_exit(path, cuts["minute"], cut_cells):
        # A flank can reach the edge first, although the head passed the line before it.
        head_path = tracer.trace_path(_find_head_cell(recording.ignited_min, path))
        if head_path[0] == path[0]:
            head_step = _find_hull_exit(head_path, cuts["minute"], cut_cells) or step
            step = min(step, head_step, key=lambda candidate: candidate.minute)
        if step.mechanism == "ember":
            return Cause("ember", step.minute, step.row, step.col)
        is_earlier = cuts["minute"] <= step.minute
        anchors = cut_cells[np.unique(cuts["crew"][is_earlier], return_index=True)[1]]
        is_at_anchor = np.hypot(*(anchors - step[:2]).T).min() <= _ANCHOR_RADIUS_CELLS
        return Cause("anchor" if is_at_anchor else "gap", step.minute, step.row, step.col)
    return Cause("edge" if is_at_edge else "gap", path[-1].minute, *target)


def play_with_cause(controller: Controller, episode: Episode) -> tuple[Outcome, Cause | None]:
    """Run `controller` on `episode`, and return the outcome and the cause if the fire was lost.

    Only a lost fire is recorded. One with more events than a recording holds has no cause.
    """
    episode = play_with_log(controller, episode)
    outcome = compute_outcome(episode.incident, episode)
    if outcome.outcome not in LOST_OUTCOMES or episode.status.event_count > len(episode.events):
        return outcome, None
    return outcome, find_cause(create_recording(episode, outcome))


def _find_escape_cell(recording: Recording) -> tuple[Position, bool]:
    """Return the first cell to ignite on the map's border and True, or else the last and False."""
    terrain, ignited_min = recording.incident.terrain, recording.ignited_min
    is_border = grid.view_as_map(terrain.cell_flags, terrain.stride) & grid.BORDER > 0
    border_indices = np.flatnonzero(is_border & np.isfinite(ignited_min))
    index = (
        border_indices[ignited_min.flat[border_indices].argmin()]
        if len(border_indices)
        else np.nanargmax(ignited_min)
    )
    return divmod(int(index), ignited_min.shape[1]), len(border_indices) > 0


def _find_head_cell(ignited_min: Array, path: list[PathStep]) -> Position:
    """Return the cell furthest from the start of `path`, of those that ignited near its end."""
    end_min = np.float32(path[-1].minute)
    cells = np.argwhere((ignited_min >= 0.9 * end_min) & (ignited_min <= end_min))
    row, col = cells[np.hypot(*(cells - path[0][:2]).T).argmax()].tolist()
    return row, col


def _select_cuts_of_fire(recording: Recording, tracer: SpreadTracer, origin: PathStep) -> Array:
    """Return the cut events, without the lines that were cut against another ignition's fire."""
    cuts = recording.events_of("cut")
    ignitions = get_ignition_cells(recording)
    if len(ignitions) == 1 or not len(cuts):
        return cuts
    # Ignitions that touch, as in an observed perimeter, are one fire.
    is_burning = recording.ignited_min <= cuts["minute"][0]
    is_burning[*ignitions.T] = True
    fire_ids, _ = ndimage.label(is_burning, np.ones((3, 3)))
    burnt_cells = np.argwhere(recording.ignited_min <= cuts["minute"][-1] + 1e-3)
    burnt_min = recording.ignited_min[*burnt_cells.T]
    is_selected = np.zeros(len(cuts), bool)
    for line in _split_into_lines(cuts):
        middle = cuts[line[len(line) // 2]]
        cells = burnt_cells[burnt_min <= max(middle["minute"], burnt_min.min())]
        row, col = cells[np.hypot(*(cells - (middle["row"], middle["col"])).T).argmin()].tolist()
        line_origin = tracer.trace_path((row, col))[0]
        is_selected[line] = fire_ids[line_origin[:2]] == fire_ids[origin[:2]]
    return np.asarray(cuts[is_selected])


def _split_into_lines(cuts: Array) -> list[Array]:
    """Return the indices into `cuts` of each run of nearby cells that one crew cut."""
    order = cuts["crew"].argsort(kind="stable")
    step_cells = np.hypot(np.diff(cuts["row"][order]), np.diff(cuts["col"][order]))
    is_break = (step_cells > 3) | (np.diff(cuts["crew"][order]) != 0)
    return np.split(order, np.flatnonzero(is_break) + 1)


def _find_line_crossing(path: list[PathStep], cut_cells: Array) -> PathStep | None:
    """Return the first step of `path` that is a breach, or an ember that landed beyond a line.

    The line can be cut after the ember landed, which leaves the spot fire outside it.
    """
    for source, step in itertools.pairwise(path):
        if step.mechanism == "breach":
            return step
        if step.mechanism == "ember" and len(cut_cells):
            flight, offsets = np.subtract(step[:2], source[:2]), cut_cells - source[:2]
            fractions = (offsets @ flight / (flight @ flight)).clip(0, 1)
            # A segment that crosses an 8-connected line passes within sqrt(0.5) of a cell centre.
            if np.hypot(*(offsets - fractions[:, None] * flight).T).min() < 0.75:
                return step
    return None


def _find_hull_exit(path: list[PathStep], cut_min: Array, cut_cells: Array) -> PathStep | None:
    """Return the first step of `path` that leaves the convex hull of the cells cut so far."""
    if not len(cut_cells):
        return None
    table = np.array([step[:3] for step in path])
    cut_counts = np.searchsorted(cut_min, table[:, 2], "right")
    supports = np.maximum.accumulate(cut_cells @ _HULL_NORMALS)[cut_counts - 1]
    distances = (table[:, :2] @ _HULL_NORMALS - supports).max(axis=1)
    is_inside = (cut_counts > 0) & (distances <= _HULL_MARGIN_CELLS)
    exits = np.flatnonzero(is_inside[:-1] & ~is_inside[1:])
    return path[exits[0] + 1] if len(exits) else None
