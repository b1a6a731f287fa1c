"""Layers derived from a recording for figures and exports: cuts, lost values and spot fires."""

from typing import NamedTuple

import numpy as np

from fire_sim.core import grid
from fire_sim.episode.outcomes import Recording
from fire_sim.fire.behaviour import Physics
from fire_sim.jit import Array
from fire_sim.scenarios.free_burn import Simulation
from fire_sim.world.landscape import Landscape

_HEAT_RADIUS_CELLS = 2
"""The maximum distance at which a burning cell heats another, in cells."""


class ValuesAtRisk(NamedTuple):
    """The cells whose value exceeds that of ordinary ground, which is 1."""

    cells: Array
    """The (row, col) of each cell."""
    cell_values: Array
    lost_min: Array
    """The minute at which each cell ignited or was cut, or infinity if it survived."""

    @classmethod
    def from_maps(cls, value_map: Array | None, lost_min: Array) -> ValuesAtRisk:
        """Build from per-cell maps. `lost_min` is NaN for cells that were not lost."""
        if value_map is None:
            return NO_VALUES
        at_risk = value_map > 1
        return cls(np.argwhere(at_risk), value_map[at_risk], np.fmin(lost_min[at_risk], np.inf))

    def compute_lost_fraction(self, minute: float) -> float:
        """Return the fraction of the total value that is lost by `minute`."""
        return float(self.cell_values[self.lost_min <= minute].sum() / self.cell_values.sum())

    def merge_into_blocks(self, block_size: int) -> ValuesAtRisk:
        """Merge the cells in each square of `block_size` cells per side into one entry.

        A block is lost once half of its cells are.
        """
        _, block, counts = np.unique(self.cells // block_size, False, True, True, axis=0)
        order, starts = np.lexsort([self.lost_min, block]), counts.cumsum() - counts
        return ValuesAtRisk(
            np.add.reduceat(self.cells[order], starts) / counts[:, None],
            np.add.reduceat(self.cell_values[order], starts),
            self.lost_min[order][starts + (counts - 1) // 2],
        )


NO_VALUES = ValuesAtRisk(np.zeros((0, 2), int), np.zeros(0), np.zeros(0))


def get_last_minute(recording: Recording) -> float:
    """Return the later of the episode's end and the last ignition, in minutes.

    An uncontained fire keeps spreading after the episode ends, for as long as `loss` counts it.
    """
    return max(recording.end_min, float(np.nanmax(recording.ignited_min)))


def compute_cut_minutes(recording: Recording) -> Array:
    """Return a map of the minute at which each cell became fireline, with NaN for uncut cells."""
    cuts = recording.events_of("cut")
    minutes = np.full_like(recording.ignited_min, np.nan)
    minutes[cuts["row"], cuts["col"]] = cuts["minute"]
    return minutes


def get_ignition_cells(subject: Recording | Simulation) -> Array:
    """Return the (row, col) of the first ignition and of each additional one."""
    if isinstance(subject, Simulation):
        conditions = subject.initial_conditions
        first, physics, terrain = conditions.ignition_cell, conditions.physics, conditions.terrain
    else:
        incident = subject.incident
        first, physics, terrain = (
            incident.parameters.ignition_cell,
            incident.physics,
            incident.terrain,
        )
    cells = np.append(first, physics.extra_ignitions[:, 0])
    return np.asarray(np.stack(np.divmod(cells, terrain.stride), axis=1) - 1)


def get_values_at_risk(recording: Recording) -> ValuesAtRisk:
    """Return the values at risk as `loss` counts them: moved to the nearest burnable cell."""
    incident = recording.incident
    if not len(incident.excess_value):
        return NO_VALUES
    value_map = 1 + grid.view_as_map(incident.excess_value, incident.terrain.stride)
    return ValuesAtRisk.from_maps(
        value_map, np.fmin(recording.ignited_min, compute_cut_minutes(recording))
    )


def find_recorded_spot_fires(recording: Recording) -> Array:
    """Return the (row, col) of each spot fire that started before the episode ended."""
    incident, ignited_min = recording.incident, recording.ignited_min
    cells = find_spot_fires(
        incident.landscape, incident.physics, ignited_min, compute_cut_minutes(recording)
    )
    return np.asarray(cells[ignited_min[*cells.T] <= np.float32(recording.end_min)])


def find_spot_fires(
    landscape: Landscape, physics: Physics, ignited_min: Array, cut_min: Array | None = None
) -> Array:
    """Return the (row, col) of each cell that ignited without being heated, sorted by time.

    Args:
        ignited_min: The minute at which each cell ignited, or NaN.
        cut_min: The minute at which each cell became fireline, or NaN.
    """
    if not physics.hazards.is_enabled:
        return np.zeros((0, 2), int)
    blocked_min = np.where(
        landscape.compute_burnable_mask(), np.nan if cut_min is None else cut_min, 0
    )
    ignited, blocked = (
        np.pad(layer, _HEAT_RADIUS_CELLS, constant_values=np.nan)
        for layer in (ignited_min, blocked_min)
    )
    initial_cells = np.divmod(physics.extra_ignitions[:, 0], landscape.shape[1] + 2)
    is_candidate = ignited_min > 0
    is_candidate[initial_cells[0] - 1, initial_cells[1] - 1] = False
    cells, minutes = np.argwhere(is_candidate), ignited_min[is_candidate]

    def get_neighbour_values(values: Array, direction: int) -> Array:
        rows, cols = (
            cells + _HEAT_RADIUS_CELLS + (grid.ROW_STEP[direction], grid.COL_STEP[direction])
        ).T
        return np.asarray(values[rows, cols])

    open_directions = grid.UNBLOCKED_DIRECTIONS[
        sum(
            (get_neighbour_values(blocked, direction) <= minutes) << direction
            for direction in range(8)
        )
    ]
    heated_directions = sum(
        (get_neighbour_values(ignited, direction) < minutes) << direction
        for direction in range(len(grid.LENGTH))
    )
    is_unheated = open_directions & heated_directions == 0
    return np.asarray(cells[is_unheated][minutes[is_unheated].argsort(kind="stable")])
