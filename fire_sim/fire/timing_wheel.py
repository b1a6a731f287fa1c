"""A timing wheel: a circular array of buckets, each a linked list of the slots due at a tick."""

import numpy as np

from fire_sim.jit import Record, RecordArray, inline, unsigned
from fire_sim.jit.records import Int32

WHEEL_TICKS = 4096


class FireCounters(Record):
    """The scalar state of a fire."""

    now: int  # the current tick
    period: int  # the index of the current weather period
    ignited_count: int
    dirty_count: int
    burnt_out_at: int  # the tick at which the fire goes out, unless more cells ignite
    escaped_at: int  # the tick at which a border cell first ignited, or NEVER
    slot_count: int  # one more than the highest slot index allocated
    free_list_head: int  # the head of the list of free slots, or 0
    edge_list_head: int  # the head of a list that includes every burning cell that can heat fuel
    spot_fire_count: int  # the embers and breaches that ignited fuel with a heat rate of 0


class HeatSlot(Record):
    """The heat of one cell at the fire front."""

    offset: int  # the heat at tick t is rate * t - offset
    rate: Int32
    valid_until: Int32  # the last tick at which `rate` applies, unless the weather changes
    threshold: Int32
    cell: Int32  # in a free slot, the index of the next free slot
    next: Int32  # with `previous`, the links of the bucket's list
    previous: Int32


FIRST_SLOT = 1 + WHEEL_TICKS
"""Slot 0 means none, and the next `WHEEL_TICKS` slots are the list heads of the buckets."""


@inline
def compute_heat(heat_slot: HeatSlot, tick: int) -> int:
    """Return the heat of `heat_slot` at `tick`, assuming a constant heat rate."""
    return int(heat_slot.rate) * int(tick) - int(heat_slot.offset)


@inline
def is_scheduled_ignition(heat_slot: HeatSlot) -> bool:
    """Return whether `heat_slot` is a scheduled ignition, which has constant negative heat."""
    return bool(heat_slot.rate == 0 and heat_slot.offset > 0)


@inline
def allocate_slot(front: RecordArray[HeatSlot], counters: FireCounters) -> int:
    """Return the index of an unused slot, from the free list if possible."""
    slot = unsigned(counters.free_list_head or counters.slot_count)
    if counters.free_list_head:
        counters.free_list_head = front[slot].cell
    else:
        counters.slot_count += 1
    return slot


@inline
def release_slot(front: RecordArray[HeatSlot], counters: FireCounters, slot: int) -> None:
    """Remove `slot` from the wheel and add it to the free list."""
    unlink_slot(front, slot)
    front[slot].cell, counters.free_list_head = counters.free_list_head, slot


@inline
def schedule_slot(front: RecordArray[HeatSlot], slot: int, now: int) -> None:
    """Schedule `slot` for its ignition tick, or for an earlier tick at which its rate changes."""
    heat_slot = front[slot]
    # Floats represent these integers exactly, and compile without branches.
    rate = float(heat_slot.rate) + 1e-30  # a scheduled ignition has rate 0
    ticks_to_ignition = np.ceil(float(heat_slot.threshold - compute_heat(heat_slot, now)) / rate)
    delay = min(max(ticks_to_ignition, 0.0), float(heat_slot.valid_until - now), WHEEL_TICKS - 1.0)
    insert_slot(front, slot, now + int(delay))


@inline
def insert_slot(front: RecordArray[HeatSlot], slot: int, tick: int) -> None:
    """Move `slot` to the front of the bucket of `tick`."""
    heat_slot, bucket = front[slot], get_bucket_index(tick)
    unlink_slot(front, slot)
    first = front[bucket].next
    heat_slot.next, heat_slot.previous = first, bucket
    front[unsigned(first)].previous = front[bucket].next = slot


@inline
def find_next_event_tick(front: RecordArray[HeatSlot], now: int, last_tick: int) -> int:
    """Return the first tick after `now` with a non-empty bucket, or `last_tick` if earlier."""
    for tick in range(now + 1, min(last_tick, now + WHEEL_TICKS)):
        if front[get_bucket_index(tick)].next:
            return tick
    return last_tick


@inline
def get_bucket_index(tick: int) -> int:
    """Return the index of the list head of the bucket of `tick`."""
    return unsigned(1 + (tick & WHEEL_TICKS - 1))


@inline
def unlink_slot(front: RecordArray[HeatSlot], slot: int) -> None:
    """Remove `slot` from its bucket. If it is in none, this only writes to slot 0."""
    heat_slot = front[slot]
    front[unsigned(heat_slot.previous)].next = heat_slot.next
    front[unsigned(heat_slot.next)].previous = heat_slot.previous
    heat_slot.next = heat_slot.previous = 0
