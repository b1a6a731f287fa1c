"""The cellular automaton.

A cell that ignites at tick `t` and burns for `b` ticks heats its neighbours at ticks `t + 1` to
`t + b - 1`. A cell ignites when its heat reaches its threshold.

The implementation is event-driven. Between events a cell's heat grows linearly, so its ignition
tick is known. Each heated cell is scheduled in a timing wheel for that tick, or for an earlier one
at which a neighbour burns out. A weather change recomputes all heat rates. The cost is proportional
to the number of cells that burn, and integer heat makes the result exact.

Only cells at the front have heat. Each allocates a slot and releases it on ignition, so the working
set fits in the processor's caches on a map of any size. A scheduled ignition (from an ember, a
breach or a delayed start) is also a slot in the wheel, marked by negative heat.
"""

from typing import NamedTuple

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER, BORDER, CUT, DIRTY, FUEL, IGNITED
from fire_sim.fire import behaviour, hazards, timing_wheel
from fire_sim.fire.behaviour import NEVER, FireBehaviour, Physics
from fire_sim.fire.timing_wheel import (
    FIRST_SLOT,
    FireCounters,
    HeatSlot,
    compute_heat,
    is_scheduled_ignition,
)
from fire_sim.jit import Array, Record, RecordArray, inline, jitable, kernel, unsigned
from fire_sim.jit.intrinsics import find_lowest_bit, prefetch
from fire_sim.jit.records import Int32
from fire_sim.world.terrain import Terrain


class CellState(Record):
    """The state of one cell, which is valid only while the cell has the `DIRTY` flag."""

    ignited_at: Int32
    burnt_out_at: Int32  # the first tick at which the cell is burnt out
    link: Int32  # heated: its slot; ignited: the next cell of the edge list; cut: width in cm
    cluster_id: Int32  # set by the task's connected-component labelling


class Fire(NamedTuple):
    """The parameters and mutable state of the automaton."""

    terrain: Terrain
    physics: Physics
    cell_flags: Array  # the current flags of each cell
    cells: RecordArray[CellState]
    front: RecordArray[HeatSlot]  # the timing wheel and its slots
    ignited_cells: Array  # cells in the order that they ignited
    dirty_cells: Array  # cells to restore on reset
    counters: FireCounters


def compute_slot_capacity(cell_count: int) -> int:
    """Return the slot capacity for `cell_count` cells.

    A cell needs one slot while heated, or after ignition at most five: an ember and four breaches.
    """
    return FIRST_SLOT + 5 * cell_count + 64


@jitable
def start_fire(fire: Fire, cell: int) -> None:
    """Reset `fire`, ignite `cell` at tick 0, and apply or schedule the additional ignitions."""
    clear_fire(fire)
    for index in range(-1, len(fire.physics.extra_ignitions)):
        ignition_cell = cell if index < 0 else fire.physics.extra_ignitions[index, 0]
        if index >= 0 and fire.physics.extra_ignitions[index, 1]:
            _schedule_ignition(fire, ignition_cell, fire.physics.extra_ignitions[index, 1], False)
        elif fire.cell_flags[ignition_cell] & FUEL:
            _mark_dirty(fire, ignition_cell)
            _ignite_cell(fire, ignition_cell, compute_cell_behaviour(fire, ignition_cell))
    recompute_heat_rates(fire)


@jitable
def clear_fire(fire: Fire) -> None:
    """Reset `fire` to its unburnt state, in time proportional to the number of dirty cells."""
    counters = fire.counters
    for index in range(counters.dirty_count):
        cell = fire.dirty_cells[index]
        fire.cell_flags[cell] = fire.terrain.cell_flags[cell]
    for slot in range(FIRST_SLOT, counters.slot_count):
        timing_wheel.unlink_slot(fire.front, slot)
    counters.now = counters.period = counters.ignited_count = counters.dirty_count = 0
    counters.burnt_out_at = counters.free_list_head = 0
    counters.escaped_at = NEVER
    counters.slot_count = FIRST_SLOT
    counters.edge_list_head = 0
    counters.spot_fire_count = 0


@jitable
def advance_fire(fire: Fire, end_tick: int, max_cells: int, past_border: bool) -> None:
    """Advance `fire` to `end_tick`.

    Stop early if the fire goes out, if `max_cells` cells have ignited, or if it reaches the border
    and `past_border` is false.
    """
    counters, front = fire.counters, fire.front
    while counters.ignited_count < max_cells and (past_border or counters.escaped_at == NEVER):
        now, last_tick = counters.now, min(end_tick, counters.burnt_out_at, NEVER - 1)
        if now >= last_tick:
            return
        period_end = fire.physics.periods[counters.period].end
        now = counters.now = timing_wheel.find_next_event_tick(
            front, now, min(last_tick, period_end)
        )

        bucket = front[timing_wheel.get_bucket_index(now)]
        while bucket.next:
            slot = unsigned(bucket.next)
            cell = unsigned(front[slot].cell)
            _prefetch_next_cell(fire, front[unsigned(front[slot].next)])
            if compute_heat(front[slot], now) >= front[slot].threshold:
                timing_wheel.release_slot(fire.front, fire.counters, slot)
                fire_behaviour = compute_cell_behaviour(fire, cell)
                _ignite_cell(fire, cell, fire_behaviour)
                _heat_neighbours(fire, cell, fire_behaviour)
                if fire.physics.hazards.is_enabled:
                    _schedule_spot_fires(fire, cell, fire_behaviour)
            elif front[slot].valid_until > now:
                timing_wheel.schedule_slot(fire.front, slot, fire.counters.now)
            elif is_scheduled_ignition(front[slot]):
                _apply_scheduled_ignition(fire, slot)
            else:
                _recompute_cell_heat_rate(fire, cell)
        if now == period_end:
            counters.period += 1
            recompute_heat_rates(fire)


@jitable
def cut_cell(fire: Fire, cell: int, width_m: float) -> None:
    """Convert `cell`, which must not be burning, to fireline of `width_m` before the next tick."""
    if is_heated(fire, cell):
        timing_wheel.release_slot(fire.front, fire.counters, _get_slot_index(fire, cell))
    elif not fire.cell_flags[cell] & DIRTY:
        _mark_dirty(fire, cell)
    fire.cell_flags[cell] = fire.cell_flags[cell] & (0xFF ^ FUEL) | CUT | BARRIER
    if not fire.cell_flags[cell] & IGNITED:
        fire.cells[cell].link = round(100 * width_m)
    # The cut may block a diagonal or long step between two of the cell's neighbours.
    for direction in range(8):
        neighbour = grid.get_neighbour(cell, direction, fire.terrain.stride)
        if is_heated(fire, neighbour):
            _recompute_cell_heat_rate(fire, neighbour)


@jitable
def recompute_heat_rates(fire: Fire) -> None:
    """Recompute the heat rates of all cells, and keep their accumulated heat."""
    counters = fire.counters
    for slot in range(FIRST_SLOT, counters.slot_count):
        if not is_scheduled_ignition(fire.front[slot]):
            _clear_heat_rate(fire, slot)
    cell, counters.edge_list_head = counters.edge_list_head, 0
    while cell:
        next_cell = fire.cells[cell].link
        if _get_last_heating_tick(fire, cell) > counters.now and get_heat_direction_mask(
            fire, cell, FUEL
        ):
            fire.cells[cell].link, counters.edge_list_head = counters.edge_list_head, cell
            _heat_neighbours(fire, cell, compute_cell_behaviour(fire, cell))
        cell = next_cell


@inline
def is_heated(fire: Fire, cell: int) -> bool:
    """Return whether `cell` is unburnt fuel that has a heat slot."""
    return bool(fire.cell_flags[cell] & (FUEL | DIRTY) == FUEL | DIRTY)


@jitable
def cancel_scheduled_ignitions(fire: Fire) -> None:
    """Remove all scheduled ignitions from the timing wheel."""
    for slot in range(FIRST_SLOT, fire.counters.slot_count):
        if is_scheduled_ignition(fire.front[slot]):
            timing_wheel.unlink_slot(fire.front, slot)


@inline
def is_burning(fire: Fire, cell: int) -> bool:
    """Return whether `cell` has ignited and has not yet burnt out."""
    return bool(fire.cell_flags[cell] & IGNITED) and fire.counters.now < get_burnout_tick(
        fire, cell
    )


@inline
def get_burnout_tick(fire: Fire, cell: int) -> int:
    """Return the first tick at which the ignited `cell` is burnt out."""
    return int(fire.cells[cell].burnt_out_at)


@inline
def get_heat_slot(fire: Fire, cell: int) -> HeatSlot:
    """Return the heat slot of `cell`, which must be heated."""
    return fire.front[_get_slot_index(fire, cell)]


@inline
def compute_cell_behaviour(fire: Fire, cell: int) -> FireBehaviour:
    """Return the fire behaviour of the fuel cell `cell` in the weather of the next tick."""
    return behaviour.compute_behaviour(fire.physics, fire.terrain, fire.counters.period, cell)


@inline
def get_nominal_threshold(fire: Fire, cell: int) -> int:
    """Return the ignition threshold of the fuel of `cell`, without noise."""
    return int(fire.physics.responses[0, fire.terrain.cell_properties[cell].fuel].threshold)


@inline
def compute_threshold(fire: Fire, cell: int) -> int:
    """Return the ignition threshold of `cell`, with noise."""
    threshold = get_nominal_threshold(fire, cell) * behaviour.hash_to_noise(fire.physics, cell)
    return int(min(threshold, 2.0**31 - 1))


@inline
def get_heat_direction_mask(
    fire: Fire, cell: int, flag: int, long_step_mask: int = grid.LONG_STEP_MASK
) -> int:
    """Return the directions in which heat can pass between `cell` and a cell with `flag`."""
    cell_flags, stride = fire.cell_flags, fire.terrain.stride
    unblocked = int(
        grid.UNBLOCKED_DIRECTIONS[grid.get_neighbour_mask(cell_flags, cell, stride, BARRIER)]
    )
    mask = (
        grid.get_neighbour_mask(cell_flags, cell, stride, flag)
        & unblocked
        & fire.physics.direction_mask
    )
    # An unblocked long step crosses no padding, so it ends within the array.
    steps = unblocked & long_step_mask
    while steps:
        direction = find_lowest_bit(steps)
        steps &= steps - 1
        mask |= (
            int(cell_flags[unsigned(grid.get_neighbour(cell, direction, stride))] & flag != 0)
            << direction
        )
    return mask


@inline
def compute_emitted_heat(fire: Fire, source: int, direction: int) -> int:
    """Return the heat per tick that `source` emits in `direction` while it burns."""
    return behaviour.compute_heat_rate(
        fire.physics, compute_cell_behaviour(fire, source), direction
    )


@jitable
def _schedule_spot_fires(fire: Fire, cell: int, fire_behaviour: FireBehaviour) -> None:
    """Schedule the ignitions from the ember and the breaches of the newly ignited `cell`."""
    physics, stride = fire.physics, fire.terrain.stride
    ignition_tick = fire.counters.now + hazards.compute_ignition_delay(physics)
    target = hazards.sample_ember_target(
        physics, fire.terrain, fire.counters.period, cell, fire_behaviour
    )
    if target:
        _schedule_ignition(fire, target, ignition_tick, True)
    for direction in range(4 * physics.hazards.breaches):
        line = grid.get_neighbour(cell, direction, stride)
        if fire.cell_flags[line] & CUT and hazards.breaches_line(
            physics, cell, fire_behaviour, direction, fire.cells[line].link / 100
        ):
            _schedule_ignition(
                fire, grid.get_neighbour(line, direction, stride), ignition_tick, True
            )


@jitable
def _schedule_ignition(fire: Fire, cell: int, tick: int, is_spot: bool) -> None:
    """Schedule the ignition of `cell` at `tick`. With `is_spot` it can count as a spot fire."""
    slot = timing_wheel.allocate_slot(fire.front, fire.counters)
    ignition_slot, tick = fire.front[slot], min(tick, NEVER - 1)
    ignition_slot.cell = cell
    ignition_slot.offset = 1
    ignition_slot.rate = 0
    ignition_slot.valid_until = tick
    ignition_slot.threshold = is_spot  # stores the flag, since negative heat never reaches it
    fire.counters.burnt_out_at = max(fire.counters.burnt_out_at, tick)
    timing_wheel.schedule_slot(fire.front, slot, fire.counters.now)


@jitable
def _apply_scheduled_ignition(fire: Fire, slot: int) -> None:
    """Set the threshold of the target cell of `slot` to 0, so that it ignites in this tick."""
    cell, is_spot = fire.front[slot].cell, fire.front[slot].threshold
    timing_wheel.release_slot(fire.front, fire.counters, slot)
    if fire.cell_flags[cell] & FUEL:
        slot = _get_slot_index(fire, cell) if is_heated(fire, cell) else _allocate_slot(fire, cell)
        heat_slot = fire.front[slot]
        fire.counters.spot_fire_count += is_spot and heat_slot.rate == 0 and heat_slot.threshold > 0
        heat_slot.threshold = 0
        timing_wheel.insert_slot(fire.front, slot, fire.counters.now)


@jitable
def _recompute_cell_heat_rate(fire: Fire, cell: int) -> None:
    """Recompute the heat rate of the heated `cell`, and keep its accumulated heat."""
    slot = _get_slot_index(fire, cell)
    _clear_heat_rate(fire, slot)
    direction_mask = get_heat_direction_mask(fire, cell, IGNITED)
    while direction_mask:
        direction = find_lowest_bit(direction_mask)
        direction_mask &= direction_mask - 1
        source = grid.get_neighbour(cell, direction, fire.terrain.stride)
        if _get_last_heating_tick(fire, source) > fire.counters.now:
            _add_heat_source(
                fire, slot, source, compute_emitted_heat(fire, source, grid.OPPOSITE[direction])
            )


@inline
def _prefetch_next_cell(fire: Fire, next_slot: HeatSlot) -> None:
    """Prefetch the data of the cell of `next_slot`, since a long front spans many cache lines."""
    prefetch(fire.front, next_slot.next)
    for row_offset in range(-1, 2):
        cell = next_slot.cell + row_offset * fire.terrain.stride
        prefetch(fire.cell_flags, cell)
        prefetch(fire.cells, cell)
        prefetch(fire.terrain.cell_properties, cell)


@inline
def _ignite_cell(fire: Fire, cell: int, fire_behaviour: FireBehaviour) -> None:
    """Mark `cell` as ignited at the current tick, and add it to the edge list."""
    counters, state = fire.counters, fire.cells[cell]
    fire.cell_flags[cell] ^= FUEL | IGNITED
    state.ignited_at = counters.now
    state.burnt_out_at = min(counters.now + fire_behaviour.burn_ticks, NEVER)
    state.link, counters.edge_list_head = counters.edge_list_head, cell
    fire.ignited_cells[unsigned(counters.ignited_count)] = cell
    counters.ignited_count += 1
    counters.burnt_out_at = max(counters.burnt_out_at, state.burnt_out_at)
    if fire.cell_flags[cell] & BORDER:
        counters.escaped_at = min(counters.escaped_at, counters.now)


@inline
def _heat_neighbours(fire: Fire, cell: int, fire_behaviour: FireBehaviour) -> None:
    """Add the burning `cell` as a heat source of each fuel cell that it reaches."""
    direction_mask = get_heat_direction_mask(
        fire, cell, FUEL, fire.physics.shapes[unsigned(fire_behaviour.shape)].long_steps
    )
    while direction_mask:
        direction = find_lowest_bit(direction_mask)
        direction_mask &= direction_mask - 1
        target = unsigned(grid.get_neighbour(cell, direction, fire.terrain.stride))
        slot = (
            _get_slot_index(fire, target)
            if fire.cell_flags[target] & DIRTY
            else _allocate_slot(fire, target)
        )
        _add_heat_source(
            fire, slot, cell, behaviour.compute_heat_rate(fire.physics, fire_behaviour, direction)
        )


@inline
def _add_heat_source(fire: Fire, slot: int, source: int, heat_rate: int) -> None:
    """Add `heat_rate` from the cell `source` to `slot`, and reschedule the slot."""
    if heat_rate:
        heat_slot = fire.front[slot]
        heat_slot.rate += heat_rate
        heat_slot.offset += heat_rate * fire.counters.now
        heat_slot.valid_until = min(heat_slot.valid_until, _get_last_heating_tick(fire, source))
        timing_wheel.schedule_slot(fire.front, slot, fire.counters.now)


@inline
def _clear_heat_rate(fire: Fire, slot: int) -> None:
    """Set the heat rate of `slot` to 0 and unschedule it, keeping its accumulated heat."""
    heat_slot = fire.front[slot]
    heat_slot.offset = -compute_heat(heat_slot, fire.counters.now)
    heat_slot.rate, heat_slot.valid_until = 0, NEVER
    timing_wheel.unlink_slot(fire.front, slot)


@inline
def _get_last_heating_tick(fire: Fire, source: int) -> int:
    return get_burnout_tick(fire, source) - 1


@inline
def _mark_dirty(fire: Fire, cell: int) -> None:
    fire.cell_flags[cell] |= DIRTY
    fire.dirty_cells[unsigned(fire.counters.dirty_count)] = cell
    fire.counters.dirty_count += 1


@inline
def _get_slot_index(fire: Fire, cell: int) -> int:
    return unsigned(fire.cells[cell].link)


@inline
def _allocate_slot(fire: Fire, cell: int) -> int:
    """Allocate and return a slot for `cell`, which has not been heated before."""
    slot = timing_wheel.allocate_slot(fire.front, fire.counters)
    heat_slot = fire.front[slot]
    _mark_dirty(fire, cell)
    fire.cells[cell].link = slot
    heat_slot.cell, heat_slot.offset, heat_slot.rate, heat_slot.valid_until = cell, 0, 0, NEVER
    heat_slot.threshold = compute_threshold(fire, cell)
    return slot


@kernel
def run_fire(fire: Fire, ignition: int, end_tick: int, max_cells: int, past_border: bool) -> None:
    """Start a fire at the cell `ignition` and advance it without crews. See `advance_fire`."""
    start_fire(fire, ignition)
    advance_fire(fire, end_tick, max_cells, past_border)
