"""A* route planning from a crew to its subgoal, with time as the cost.

Cutting times come from the traversal costs. Finished or planned fireline, bare ground and shores
need no cutting, so they cost only the driving time. Penalties apply to houses, and to cells that
the crew would reach less than `margin_ticks` ahead of the forecast fire.

An exact search runs first, with a small node budget. If that is exhausted, weighted A* follows. Its
heuristic assumes that all remaining cells need cutting, so it skips detours along finished line.
"""

from fire_sim.core import grid, heap
from fire_sim.core.grid import BARRIER, FUEL, IGNITED, IMPASSABLE, PLANNED_LINE
from fire_sim.core.search import SearchNode, next_visit_id
from fire_sim.crews import safety
from fire_sim.crews.records import CrewState
from fire_sim.crews.state import CrewContext
from fire_sim.crews.traversal_costs import can_enter, get_cut_ticks, get_drive_ticks, is_too_steep
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import RecordArray, inline, jitable, unsigned

# Penalties are in multiples of the time to cut one cell of flat grass.
MAX_LATE_PENALTY_CUTS = 6
"""The maximum penalty for reaching a cell less than `margin_ticks` ahead of the forecast fire."""
BURNT_PENALTY_CUTS = 8
"""The penalty for routing a fireline over a burnt-out cell, which leaves a gap in it."""
HOUSE_PENALTY_CUTS = 8
"""The penalty for cutting a cell whose value exceeds 1."""
EXACT_NODES_PER_CELL, WEIGHTED_NODES_PER_CELL = 4, 16
"""The node budgets of the two searches, per cell of straight-line distance to the goal."""
HEURISTIC_WEIGHT = 1.5
"""The weighted search's estimate of the time per remaining cell, relative to flat grass."""
MAX_DETOUR_FACTOR, MAX_DETOUR_CELLS = 1.5, 16
"""A fireline avoids cells via which the distance exceeds factor * direct distance + cells."""


@inline
def follows_shore(episode: CrewContext, direction: int, target: int) -> bool:
    """Return whether one natural barrier touches both ends of a step, and so replaces fireline."""
    shore_mask = episode.fire.terrain.cell_properties[target].natural_barrier_mask
    return bool(shore_mask & grid.ADJACENT_NEIGHBOURS[grid.OPPOSITE[direction]])


@inline
def needs_cut(episode: CrewContext, direction: int, target: int) -> bool:
    """Return whether a fireline that enters `target` in `direction` must cut that cell."""
    has_fuel = bool(episode.fire.cell_flags[target] & FUEL)
    return has_fuel and not follows_shore(episode, direction, target)


@inline
def leaves_gap(episode: CrewContext, cell: int, direction: int, target: int) -> bool:
    """Return whether a step from `cell` to `target` leaves a gap unless `cell` is cut first."""
    shore_mask = episode.fire.terrain.cell_properties[cell].natural_barrier_mask
    is_anchored = shore_mask and (
        shore_mask >> direction & 1 or follows_shore(episode, direction, target)
    )
    return bool(episode.fire.cell_flags[cell] & FUEL) and not is_anchored


@inline
def get_passable_directions(episode: CrewContext, crew: CrewState, cell: int) -> int:
    """Return the mask of the directions in which `crew` can leave `cell`.

    It excludes steps into impassable or too steep cells, and diagonal steps between two cells
    that are impassable, too steep or ignited.
    """
    fire = episode.fire
    stride = fire.terrain.stride
    blocked_mask = grid.get_neighbour_mask(fire.cell_flags, cell, stride, IMPASSABLE)
    if len(episode.traversal_costs.slopes):
        for direction in range(8):
            target = grid.get_neighbour(cell, direction, stride)
            blocked_mask |= is_too_steep(episode.traversal_costs, crew, target) << direction
    wall_mask = blocked_mask & grid.ORTHOGONAL_MASK | grid.get_neighbour_mask(
        fire.cell_flags, cell, stride, IGNITED, 4
    )
    return int(grid.OPEN_DIRECTIONS[wall_mask] & fire.physics.direction_mask & ~blocked_mask)


@inline
def set_pivot(crew: CrewState, row: float, col: float) -> None:
    """Make the firelines of `crew` pass (`row`, `col`) on the side with the shorter arc."""
    crew.pivot_row, crew.pivot_col, crew.has_pivot = row, col, True


@jitable
def plan_route(episode: CrewContext, crew_index: int) -> None:
    """Write the crew's route to its subgoal, or to the nearest cell that the searches reach."""
    crew, stride = episode.crews[crew_index], episode.fire.terrain.stride
    goal = _clamp_goal(episode, crew, crew.subgoal)
    row, col = grid.get_position(crew.cell, stride)
    goal_row, goal_col = grid.get_position(goal, stride)
    span = max(abs(row - goal_row), abs(col - goal_col)) + 4
    for is_weighted in range(2):
        max_nodes = span * (WEIGHTED_NODES_PER_CELL if is_weighted else EXACT_NODES_PER_CELL)
        if not crew.is_cutting_route and (is_weighted or crew.road_ticks):
            # A driving crew may need a long detour, round an obstacle or along a road.
            max_nodes += span * span
        is_exhausted = search_route(
            episode, crew_index, goal, max_nodes, is_weighted * HEURISTIC_WEIGHT
        )
        if is_exhausted or not crew.is_route_partial:
            break
    crew.is_route_partial |= goal != crew.subgoal and not crew.route_length


@inline
def _clamp_goal(episode: CrewContext, crew: CrewState, goal: int) -> int:
    """Return the last cell that `crew` can enter on the straight line to `goal`."""
    stride = episode.fire.terrain.stride
    row, col = grid.get_position(crew.cell, stride)
    goal_row, goal_col = grid.get_position(goal, stride)
    step_count = max(abs(row - goal_row), abs(col - goal_col))
    for step in range(step_count, 0, -1):
        fraction = step / step_count
        step_row, step_col = row + fraction * (goal_row - row), col + fraction * (goal_col - col)
        cell = grid.get_cell_index(int(step_row + 0.5), int(step_col + 0.5), stride)
        if can_enter(episode.traversal_costs, crew, cell):
            return cell
    return int(crew.cell)


@jitable
def search_route(
    episode: CrewContext, crew_index: int, goal: int, max_nodes: int, heuristic_weight: float
) -> bool:
    """Write the crew's route to `goal`, or to the nearest of at most `max_nodes` expanded cells.

    If `heuristic_weight` is 0, the route is optimal and its cost is that of its last node.

    Returns:
        True if the open set is empty, so that a larger `max_nodes` would not help.
    """
    crew, nodes, queue = episode.crews[crew_index], episode.search.nodes, episode.search.queue
    stride, now = episode.fire.terrain.stride, episode.status.now
    goal_row, goal_col = grid.get_position(goal, stride)
    start_row, start_col = grid.get_position(crew.cell, stride)
    direct_distance = grid.compute_distance(start_row - goal_row, start_col - goal_col)
    max_distance = MAX_DETOUR_FACTOR * direct_distance + MAX_DETOUR_CELLS
    uncut_radius = (
        _get_uncut_radius(episode, goal, crew.cell)
        if crew.is_cutting_route and not heuristic_weight
        else 0
    )
    ticks_per_cell = heuristic_weight * (
        crew.cut_ticks if crew.is_cutting_route else crew.drive_ticks
    )
    bisector = _get_pivot_bisector(crew, stride)
    open_id = next_visit_id(episode.search)
    closed_id = open_id + 1

    start_node = nodes[crew.cell]
    start_node.visit_id, start_node.cost, start_node.ticks = open_id, 0, 0
    queue[0], queue_size = crew.cell, 1
    nearest_cell, min_squared_distance = crew.cell, NEVER
    max_nodes = min(max_nodes, len(queue) // 8)
    while queue_size and max_nodes and min_squared_distance:
        cell = unsigned(heap.pop_min_key(queue, queue_size) & 0xFFFFFFFF)
        queue_size -= 1
        node = nodes[cell]
        if node.visit_id == closed_id:
            continue
        node.visit_id = closed_id
        max_nodes -= 1
        row, col = grid.get_position(cell, stride)
        south, east = row - goal_row, col - goal_col
        if south * south + east * east < min_squared_distance:
            nearest_cell, min_squared_distance = cell, south * south + east * east

        # A crew must also cut the cell that it leaves, where it starts a line or leaves a shore.
        origin_cut_ticks = 0
        if crew.is_cutting_route:
            start_distance = grid.compute_distance(row - start_row, col - start_col)
            if start_distance + grid.compute_distance(south, east) > max_distance or (
                crew.has_pivot and _is_behind_pivot(crew, row, col, bisector)
            ):
                continue
            if cell == crew.cell or episode.fire.terrain.cell_properties[cell].natural_barrier_mask:
                origin_cut_ticks = get_cut_ticks(episode.traversal_costs, crew, cell, 0)
                if cell != crew.cell and safety.is_too_hot(
                    episode, cell, now + node.ticks + origin_cut_ticks
                ):
                    origin_cut_ticks = NEVER

        direction_mask = get_passable_directions(episode, crew, cell)
        direction_mask &= ~get_visited_directions(nodes, cell, stride, closed_id)
        while direction_mask:
            direction = grid.FIRST_DIRECTION[unsigned(direction_mask)]
            direction_mask &= direction_mask - 1
            target = unsigned(grid.get_neighbour(cell, direction, stride))
            target_node = nodes[target]
            step_ticks = _get_step_ticks(episode, crew, direction, target)
            if origin_cut_ticks and leaves_gap(episode, cell, direction, target):
                if origin_cut_ticks == NEVER:
                    continue
                step_ticks += origin_cut_ticks
            ticks, cost = node.ticks + step_ticks, node.cost + step_ticks
            if cost >= NEVER or (target_node.visit_id == open_id and target_node.cost <= cost):
                continue
            is_hot = safety.is_too_hot(episode, target, now + ticks)
            if is_hot or (cell == crew.cell and safety.is_unsafe(episode, target, now + ticks)):
                if target == goal:  # Heat only increases, so end the route next to the goal.
                    nearest_cell, min_squared_distance = cell, 0
                continue
            if target != goal:
                cost += _get_penalty_ticks(episode, crew, target, now + ticks)
            if target_node.visit_id == open_id and target_node.cost <= cost:
                continue
            target_node.visit_id, target_node.cost = open_id, cost
            target_node.ticks, target_node.direction = ticks, direction
            row_offset = south + grid.ROW_STEP[direction]
            col_offset = east + grid.COL_STEP[direction]
            remaining_cost = (
                int(ticks_per_cell * grid.compute_distance(row_offset, col_offset))
                if heuristic_weight
                else _estimate_remaining_cost(crew, row_offset, col_offset, uncut_radius)
            )
            heap.push_key(
                queue, queue_size, min(int(cost + remaining_cost), NEVER) << 32 | int(target)
            )
            queue_size += 1

    write_route(episode, crew_index, nearest_cell)
    crew.is_route_partial = min_squared_distance > 0
    return queue_size == 0


@inline
def get_visited_directions(
    nodes: RecordArray[SearchNode], cell: int, stride: int, visit_id: int
) -> int:
    """Return the mask of the directions from `cell` to neighbours that are marked `visit_id`."""
    # Testing all eight neighbours at once avoids an unpredictable branch for each.
    direction_mask = 0
    for direction in range(8):
        node = nodes[unsigned(grid.get_neighbour(cell, direction, stride))]
        direction_mask |= int(node.visit_id == visit_id) << direction
    return direction_mask


@inline
def _get_pivot_bisector(crew: CrewState, stride: int) -> tuple[float, float]:
    """Return the unit vector (south, east) that bisects the angle crew-pivot-subgoal."""
    south = east = 0.0
    for cell in int(crew.cell), int(crew.subgoal):
        row, col = grid.get_position(cell, stride)
        row_offset, col_offset = row - crew.pivot_row, col - crew.pivot_col
        pivot_distance = grid.compute_distance(row_offset, col_offset) + 1e-9
        south, east = south + row_offset / pivot_distance, east + col_offset / pivot_distance
    length = grid.compute_distance(south, east) + 1e-9
    return south / length, east / length


@inline
def _is_behind_pivot(crew: CrewState, row: int, col: int, bisector: tuple[float, float]) -> bool:
    """Return whether (`row`, `col`) is on the ray from the pivot that is opposite to `bisector`.

    Firelines may not cross this ray. Otherwise, driving back along a nearly closed ring would
    often be cheaper than cutting its last gap.
    """
    row_offset, col_offset = row - crew.pivot_row, col - crew.pivot_col
    parallel = row_offset * bisector[0] + col_offset * bisector[1]
    perpendicular = row_offset * bisector[1] - col_offset * bisector[0]
    return bool(parallel < -0.5 and abs(perpendicular) < 0.75)


@inline
def _get_step_ticks(episode: CrewContext, crew: CrewState, direction: int, target: int) -> int:
    """Return the ticks to enter `target`, assuming that teammates cut their planned fireline."""
    is_planned = episode.fire.cell_flags[target] & PLANNED_LINE
    if crew.is_cutting_route and not is_planned and needs_cut(episode, direction, target):
        return get_cut_ticks(episode.traversal_costs, crew, target, direction)
    return get_drive_ticks(episode.traversal_costs, crew, target, direction)


@inline
def _get_penalty_ticks(episode: CrewContext, crew: CrewState, target: int, tick: int) -> int:
    """Return the cost that is added to the step time for reaching `target` at `tick`."""
    grass_cut_ticks = int(episode.parameters.cut_ticks)
    if crew.is_cutting_route:
        if episode.fire.cell_flags[target] & (IGNITED | BARRIER) == IGNITED:
            return BURNT_PENALTY_CUTS * grass_cut_ticks
        if len(episode.excess_value) and episode.excess_value[target] > 0:
            return HOUSE_PENALTY_CUTS * grass_cut_ticks
    late_ticks = int(crew.margin_ticks) - safety.get_time_margin(episode, target, tick)
    return min(max(late_ticks, 0), MAX_LATE_PENALTY_CUTS * grass_cut_ticks)


@inline
def _estimate_remaining_cost(
    crew: CrewState, row_offset: int, col_offset: int, uncut_radius: int
) -> int:
    """Return a lower bound on the ticks to the goal, which is the exact search's heuristic.

    It assumes the top driving speed, except for the last `uncut_radius` cells, which are cut.
    """
    step_count = max(abs(row_offset), abs(col_offset))
    diagonal_count = min(abs(row_offset), abs(col_offset))
    min_drive_ticks = min(crew.drive_ticks, crew.road_ticks or crew.drive_ticks)
    straight_ticks = int(min_drive_ticks + 0.5)
    diagonal_ticks = int(min_drive_ticks * grid.LENGTH[4] + 0.5)
    cut_count = min(step_count + (diagonal_count >> 2), uncut_radius)
    return (
        step_count * straight_ticks
        + diagonal_count * (diagonal_ticks - straight_ticks)
        + cut_count * int(crew.min_cut_ticks - straight_ticks)
    )


@inline
def _get_uncut_radius(episode: CrewContext, goal: int, start: int) -> int:
    """Return how many final steps of any fireline from `start` to `goal` need cutting."""
    fire = episode.fire
    stride = fire.terrain.stride
    (row, col), (start_row, start_col) = (
        grid.get_position(goal, stride),
        grid.get_position(start, stride),
    )
    max_radius = max(abs(row - start_row), abs(col - start_col))
    # The radius increases, so the map's padding ends the loop before an index is out of bounds.
    for radius in range(max_radius):
        for side_offset in range(-radius, radius + 1):
            for offset in radius * stride + side_offset, side_offset * stride + radius:
                for cell in goal + offset, goal - offset:
                    if (
                        fire.cell_flags[cell] & (BARRIER | PLANNED_LINE)
                        or fire.terrain.cell_properties[cell].natural_barrier_mask
                    ):
                        return radius
    return max_radius


@jitable
def write_route(episode: CrewContext, crew_index: int, end_cell: int) -> None:
    """Store the last search's path to `end_cell` as the crew's route.

    A path that exceeds the route's capacity is truncated. The crew replans when it reaches the end.
    """
    crew, route = episode.crews[crew_index], episode.routes[crew_index]
    stride = episode.fire.terrain.stride
    length, cell = 0, end_cell
    while cell != crew.cell:
        cell = grid.get_neighbour(cell, grid.OPPOSITE[episode.search.nodes[cell].direction], stride)
        length += 1
    crew.route_end = end_cell
    crew.route_step, crew.route_length, cell = 0, min(length, len(route)), end_cell
    for step in range(length - 1, -1, -1):
        direction = episode.search.nodes[cell].direction
        if step < len(route):
            route[step].cell, route[step].direction = cell, direction
        cell = grid.get_neighbour(cell, grid.OPPOSITE[direction], stride)
