"""Detection of whether a fire is enclosed.

A fire is enclosed if no four-connected path that avoids barriers leads from a burning cell to the
border. Heat also passes diagonally, but never between two barriers, so such paths cover those
steps.
"""

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER, BORDER
from fire_sim.core.search import SearchBuffers, next_visit_id
from fire_sim.fire import spread
from fire_sim.fire.spread import Fire
from fire_sim.jit import inline, jitable

BASE_SEARCH_LIMIT = 16_384
"""The search visits at most this many cells plus 8 per ignited cell. A larger enclosure is
reported as open, so crews continue to work, but the fire is contained if it goes out inside."""


@inline
def may_close_enclosure(fire: Fire, cell: int) -> bool:
    """Return whether cutting `cell` joined barriers, which is necessary to close an enclosure."""
    barrier_mask = grid.get_neighbour_mask(fire.cell_flags, cell, fire.terrain.stride, BARRIER)
    return bool(not grid.IS_CONNECTED[barrier_mask] or fire.cell_flags[cell] & BORDER)


@jitable
def is_enclosed(fire: Fire, search: SearchBuffers, cluster_id: int, max_cells: int) -> bool:
    """Return whether the cluster `cluster_id` is enclosed, or the whole fire if that is 0.

    An enclosure of more than about `max_cells` cells, such as a large island, is reported as open.
    """
    nodes, stack, visit_id = search.nodes, search.queue, next_visit_id(search)
    budget = min(BASE_SEARCH_LIMIT + 8 * fire.counters.ignited_count, max_cells, len(stack) - 4)
    for index in range(fire.counters.ignited_count - 1, -1, -1):
        source = fire.ignited_cells[index]
        if nodes[source].visit_id == visit_id or not spread.is_burning(fire, source):
            continue
        if cluster_id and fire.cells[source].cluster_id != cluster_id:
            continue
        nodes[source].visit_id, stack[0], stack_size = visit_id, source, 1
        while stack_size:
            stack_size -= 1
            cell = stack[stack_size]
            if fire.cell_flags[cell] & BORDER or budget <= 0:
                return False
            for direction in range(4):
                neighbour = grid.get_neighbour(cell, direction, fire.terrain.stride)
                if (
                    not fire.cell_flags[neighbour] & BARRIER
                    and nodes[neighbour].visit_id != visit_id
                ):
                    nodes[neighbour].visit_id, stack[stack_size] = visit_id, neighbour
                    stack_size += 1
                    budget -= 1
    return True
