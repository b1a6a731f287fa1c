"""Detection of fires that would die out without crews, usually without simulating them.

A cell is guaranteed to ignite if one burning neighbour alone gives it enough heat in every weather
period. A chain of such cells from the ignition to the map's edge proves that the fire escapes, and
has far fewer cells than a simulation would burn.
"""

from fire_sim.core import grid
from fire_sim.core.grid import BORDER, FUEL
from fire_sim.fire import behaviour, spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.fire.spread import Fire
from fire_sim.jit import inline, kernel
from fire_sim.jit.intrinsics import find_lowest_bit


def would_die_out(fire: Fire, ignition: int, max_cells: int) -> bool:
    """Return whether the fire dies out before it burns `max_cells` or reaches the edge.

    The state of `fire` is overwritten.
    """
    # One search step costs about as much as simulating one cell per weather period.
    if is_escape_guaranteed(fire, ignition, max_cells // len(fire.physics.periods)):
        return False
    spread.run_fire(fire, ignition, end_tick=NEVER, max_cells=max_cells, past_border=False)
    return bool(fire.counters.now >= fire.counters.burnt_out_at)


@kernel
def is_escape_guaranteed(fire: Fire, ignition: int, max_steps: int) -> bool:
    """Return whether a depth-first search finds a chain of guaranteed ignitions to the edge.

    The search overwrites the buffers of `fire` and stops after `max_steps`. False is inconclusive.
    """
    spread.clear_fire(fire)
    chain, length, cell = fire.ignited_cells, 0, ignition
    for _ in range(max_steps):
        if fire.cell_flags[cell] & FUEL:
            if fire.cell_flags[cell] & BORDER:
                return True
            fire.cell_flags[cell] ^= FUEL
            chain[length] = fire.dirty_cells[fire.counters.dirty_count] = cell
            fire.counters.dirty_count += 1
            length += 1
        else:
            length -= 1
        if length <= 0:
            break
        cell = _find_next_chain_cell(fire, chain[length - 1], ignition)
    return False


@inline
def _find_next_chain_cell(fire: Fire, cell: int, ignition: int) -> int:
    """Return the guaranteed-to-ignite neighbour of `cell` furthest from `ignition`, or 0."""
    physics, terrain = fire.physics, fire.terrain
    ignition_row, ignition_col = grid.get_position(ignition, terrain.stride)
    direction_mask = spread.get_heat_direction_mask(fire, cell, FUEL, 0)
    best_cell = 0
    max_distance = 0.0
    while direction_mask:
        direction = find_lowest_bit(direction_mask)
        direction_mask &= direction_mask - 1
        min_heat = min_burn_ticks = NEVER
        for period in range(len(physics.periods)):
            cell_behaviour = behaviour.compute_behaviour(physics, terrain, period, cell)
            min_heat = min(
                min_heat, behaviour.compute_heat_rate(physics, cell_behaviour, direction)
            )
            min_burn_ticks = min(min_burn_ticks, cell_behaviour.burn_ticks - 1)
        target = grid.get_neighbour(cell, direction, terrain.stride)
        row, col = grid.get_position(target, terrain.stride)
        distance = grid.compute_distance(row - ignition_row, col - ignition_col)
        if distance > max_distance and min_heat * min_burn_ticks >= spread.compute_threshold(
            fire, target
        ):
            best_cell, max_distance = target, distance
    return best_cell
