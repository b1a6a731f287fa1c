"""Snapshots of a fire. Their size and restore time are proportional to the fire, not the map."""

from typing import NamedTuple

import numpy as np

from fire_sim.fire import spread
from fire_sim.fire.spread import Fire
from fire_sim.fire.timing_wheel import FIRST_SLOT, FireCounters, HeatSlot
from fire_sim.jit import Array, RecordArray, jitable
from fire_sim.jit.records import copy_fields


class FireSnapshot(NamedTuple):
    """The used parts of the mutable arrays of a `Fire`."""

    counters: FireCounters
    ignited_cells: Array
    dirty_cells: Array
    cell_flags: Array  # one entry for each dirty cell, as in `cells`
    cells: Array
    front: RecordArray[HeatSlot]  # without the bucket heads, which are derived from the slots


def save_fire(fire: Fire) -> FireSnapshot:
    """Return a copy of the mutable state of `fire`."""
    counters = fire.counters.copy()
    dirty_cells = fire.dirty_cells[: counters.dirty_count].copy()
    return FireSnapshot(
        counters,
        fire.ignited_cells[: counters.ignited_count].copy(),
        dirty_cells,
        fire.cell_flags.take(dirty_cells),
        np.asarray(fire.cells).take(dirty_cells),
        fire.front[FIRST_SLOT : counters.slot_count].copy(),
    )


@jitable
def restore_fire(fire: Fire, snapshot: FireSnapshot) -> None:
    """Restore `fire` to `snapshot`, which must have the same terrain and physics."""
    spread.clear_fire(fire)
    copy_fields(fire.counters, snapshot.counters)
    for index in range(len(snapshot.ignited_cells)):
        fire.ignited_cells[index] = snapshot.ignited_cells[index]
    for index in range(len(snapshot.dirty_cells)):
        fire.dirty_cells[index] = cell = snapshot.dirty_cells[index]
        fire.cell_flags[cell], fire.cells[cell] = snapshot.cell_flags[index], snapshot.cells[index]
    restore_front(fire, snapshot.front)


@jitable
def restore_front(fire: Fire, slots: RecordArray[HeatSlot]) -> None:
    """Copy `slots` into the empty timing wheel of `fire`, and rebuild its bucket heads."""
    for index in range(len(slots)):
        fire.front[FIRST_SLOT + index] = heat_slot = slots[index]
        if 0 < heat_slot.previous < FIRST_SLOT:
            fire.front[heat_slot.previous].next = FIRST_SLOT + index
