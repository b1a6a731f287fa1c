"""When a crew abandons its action to escape the fire, and how it finds a safe cell."""

from fire_sim.core import grid
from fire_sim.core.grid import BARRIER
from fire_sim.core.search import next_visit_id
from fire_sim.crews import routes, safety
from fire_sim.crews.records import CrewState
from fire_sim.crews.state import CrewContext
from fire_sim.crews.traversal_costs import can_enter, get_drive_ticks
from fire_sim.fire import spread
from fire_sim.jit import inline, jitable, unsigned

SIGHT_RANGE_CELLS = 6
"""The distance up to which a crew checks each of the eight directions for flames."""
MIN_TRAPPED_DIRECTIONS = 6
"""A crew flees when at least this many directions have flames within `SIGHT_RANGE_CELLS`."""
MAX_REFUGE_FLAME_DIRECTIONS = 3
"""A refuge has flames in at most this many directions, within twice `SIGHT_RANGE_CELLS`."""
MAX_CONSECUTIVE_ESCAPES = 3
"""After this many escapes without a cut, a crew stops fleeing and continues its route."""
MAX_REFUGE_SEARCH_NODES = 300
REFUGE_STAY_CUTS = 3
"""The time for which a refuge must stay safe, in multiples of the time to cut flat grass."""
MIN_ARRIVAL_AREA_CELLS = 400
"""A crew has an escape route if it can reach this many cells, or the map's edge."""


@inline
def should_flee(episode: CrewContext, crew: CrewState) -> bool:
    """Return whether `crew` is nearly surrounded by flames and is still allowed to flee."""
    may_flee = not crew.has_fled and crew.escape_count < MAX_CONSECUTIVE_ESCAPES
    return bool(
        may_flee and _has_flames(episode, crew.cell, MIN_TRAPPED_DIRECTIONS, SIGHT_RANGE_CELLS)
    )


@jitable
def _has_flames(episode: CrewContext, cell: int, min_directions: int, range_cells: int) -> bool:
    """Return whether at least `min_directions` rays from `cell` hit a burning cell.

    A ray ends at a barrier, at an ignited cell, or after `range_cells` cells.
    """
    fire, clear_count = episode.fire, 0
    for direction in range(8):
        ray_cell = cell
        for _ in range(range_cells):
            ray_cell = grid.get_neighbour(ray_cell, direction, fire.terrain.stride)
            if fire.cell_flags[ray_cell] & (BARRIER | grid.IGNITED):
                break
        clear_count += not spread.is_burning(fire, ray_cell)
        if clear_count > 8 - min_directions:
            return False
    return True


@jitable
def find_refuge(episode: CrewContext, crew_index: int) -> int:
    """Return the safe cell that is the fewest steps from the crew, or 0 if none is near.

    The breadth-first search leaves the path in `episode.search`, for `routes.write_route`.
    """
    crew, nodes, queue = episode.crews[crew_index], episode.search.nodes, episode.search.queue
    stride, now = episode.fire.terrain.stride, episode.status.now
    visit_id = next_visit_id(episode.search)
    nodes[crew.cell].visit_id, nodes[crew.cell].ticks = visit_id, 0
    queue[0], head, tail = crew.cell, 0, 1
    while head < tail and tail < min(MAX_REFUGE_SEARCH_NODES, len(queue) - 8):
        cell = queue[head]
        end_tick = now + nodes[cell].ticks + REFUGE_STAY_CUTS * episode.parameters.cut_ticks
        if head and not (
            safety.is_unsafe(episode, cell, end_tick)
            or _has_flames(episode, cell, MAX_REFUGE_FLAME_DIRECTIONS + 1, 2 * SIGHT_RANGE_CELLS)
        ):
            return int(cell)
        head += 1
        direction_mask = routes.get_passable_directions(episode, crew, cell)
        direction_mask &= ~routes.get_visited_directions(nodes, cell, stride, visit_id)
        while direction_mask:
            direction = grid.FIRST_DIRECTION[unsigned(direction_mask)]
            direction_mask &= direction_mask - 1
            target = grid.get_neighbour(cell, direction, stride)
            ticks = nodes[cell].ticks + get_drive_ticks(
                episode.traversal_costs, crew, target, direction
            )
            if not safety.is_too_hot(episode, target, now + ticks):
                node = nodes[target]
                node.visit_id, node.ticks, node.direction = visit_id, ticks, direction
                queue[tail], tail = target, tail + 1
    return 0


@jitable
def find_arrival_cell(episode: CrewContext, crew: CrewState) -> int:
    """Return the safe cell with an escape route that is nearest to `crew.cell`.

    If no safe cell has an escape route, return the nearest safe cell, or 0 if none exists.
    """
    fire, origin, visit_id = episode.fire, crew.cell, next_visit_id(episode.search)
    stride, end_tick = fire.terrain.stride, episode.status.now + episode.parameters.cut_ticks
    (row, col), row_count = grid.get_position(origin, stride), len(fire.cell_flags) // stride - 2
    nearest_safe_cell = 0
    for radius in range(max(row_count, stride)):
        for south in range(max(-radius, -row), min(radius, row_count - 1 - row) + 1):
            for east in range(-radius, radius + 1, 1 if abs(south) == radius else 2 * radius):
                cell = origin + south * stride + east
                if (
                    not 0 <= col + east < stride - 2
                    or fire.cell_flags[cell] & grid.IGNITED
                    or episode.search.nodes[cell].visit_id == visit_id
                    or not can_enter(episode.traversal_costs, crew, cell)
                    or safety.is_unsafe(episode, cell, end_tick)
                ):
                    continue
                if _has_escape_route(episode, crew, cell, visit_id):
                    return int(cell)
                nearest_safe_cell = nearest_safe_cell or cell
    return int(nearest_safe_cell)


@jitable
def _has_escape_route(episode: CrewContext, crew: CrewState, start: int, visit_id: int) -> bool:
    """Return whether `crew` can drive from `start` to the edge or `MIN_ARRIVAL_AREA_CELLS` cells.

    The search marks cells with `visit_id` and skips those that have it, so that repeated calls
    explore each closed region once. A position from the crew's settings that terrain alone
    encloses is accepted.
    """
    fire, nodes, queue = episode.fire, episode.search.nodes, episode.search.queue
    stride, now = fire.terrain.stride, episode.status.now
    nodes[start].visit_id, nodes[start].ticks = visit_id, episode.parameters.cut_ticks
    queue[0], head, tail, is_blocked_by_fire = start, 0, 1, False
    max_nodes = min(MIN_ARRIVAL_AREA_CELLS, len(queue) - 8)
    while head < tail:
        cell = queue[head]
        if fire.cell_flags[cell] & grid.BORDER or tail >= max_nodes:
            return True
        head += 1
        direction_mask = routes.get_passable_directions(episode, crew, cell)
        direction_mask &= ~routes.get_visited_directions(nodes, cell, stride, visit_id)
        while direction_mask:
            direction = grid.FIRST_DIRECTION[unsigned(direction_mask)]
            direction_mask &= direction_mask - 1
            target = grid.get_neighbour(cell, direction, stride)
            ticks = nodes[cell].ticks + get_drive_ticks(
                episode.traversal_costs, crew, target, direction
            )
            if safety.is_unsafe(episode, target, now + ticks):
                is_blocked_by_fire = True
            else:
                nodes[target].visit_id, nodes[target].ticks = visit_id, ticks
                queue[tail], tail = target, tail + 1
    return bool(
        not is_blocked_by_fire and start == crew.cell and start != episode.parameters.start_cell
    )
