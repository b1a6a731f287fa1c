"""The search for a later subgoal: the cheapest line to any cell further round the fire."""

import math
from typing import NamedTuple

from fire_sim.core import grid, heap
from fire_sim.core.grid import BARRIER, IGNITED, PLANNED_LINE
from fire_sim.core.search import next_visit_id
from fire_sim.crews import routes, safety
from fire_sim.crews.records import CrewState
from fire_sim.crews.traversal_costs import get_cut_ticks, get_drive_ticks
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable, unsigned
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import to_polar
from fire_sim.tasks.planner.calibration import get_corrected_margin

MAX_LATE_PENALTY, BURNT_PENALTY, VALUE_PENALTY = 8, 3, 8
"""The costs of a late, a burnt and a valued cell, in multiples of the crew's `cut_ticks`."""
BACKTRACK_ANGLE = 0.6
"""How far, in radians, a line may stray outside the sector that it sweeps."""
MAX_NODE_COUNT = 1500
MIN_PARTIAL_PROGRESS = 0.15
"""The sine of the angle that a line must sweep to be used although it ends short of the ray."""
MIN_COMMITTED_CUTS = 2.5


class SearchParameters(NamedTuple):
    """The parameters of `search_line`, decoded from an action."""

    sweep_angle: float  # in radians, from the crew to the goal ray
    margin_ticks: float  # by which each cut should precede the fire
    relative_margin: float  # the further margin for each tick until the cut
    time_scale: float  # see `get_corrected_margin`
    radius_cost: float  # in cuts, for each cell between the line's end and the fire's centre
    heuristic_weight: float  # in cuts, for each cell left to the goal ray


@jitable
def search_line(episode: Episode, crew_index: int, parameters: SearchParameters) -> int:
    """Return the end of the best line from a crew to the goal ray.

    If none is found, return the end of the line that gets furthest round, or 0 if all are short.
    This is a best-first search, which leaves its tree in `episode.search`. With a `radius_cost`
    and a `heuristic_weight` of 0 it is Dijkstra's algorithm.
    """
    crew, nodes, queue = episode.crews[crew_index], episode.search.nodes, episode.search.queue
    cluster, stride = get_active_cluster(episode), episode.fire.terrain.stride
    direction = episode.task_state.crew_plans[crew_index].direction
    bearing, radius = to_polar(episode, crew.cell)
    goal_bearing = bearing + direction * parameters.sweep_angle
    middle_bearing = (bearing + goal_bearing) / 2
    goal_south, goal_east = -math.cos(goal_bearing), math.sin(goal_bearing)
    middle_south, middle_east = -math.cos(middle_bearing), math.sin(middle_bearing)
    start_south, start_east = -math.cos(bearing), math.sin(bearing)
    min_cosine = math.cos(parameters.sweep_angle / 2 + BACKTRACK_ANGLE)
    open_id = next_visit_id(episode.search)
    closed_id = open_id + 1

    start = nodes[crew.cell]
    start.visit_id, start.cost, start.ticks = open_id, 0, 0
    queue[0], size = crew.cell, 1
    furthest, max_progress = 0, MIN_PARTIAL_PROGRESS
    remaining_node_count = min(300 + int(8 * radius * radius), MAX_NODE_COUNT, len(queue) // 8)
    while size and remaining_node_count:
        cell = unsigned(heap.pop_min_key(queue, size) & 0xFFFFFFFF)
        size -= 1
        node = nodes[cell]
        if node.visit_id == closed_id:
            continue
        node.visit_id = closed_id
        remaining_node_count -= 1
        row, col = grid.get_position(cell, stride)
        south, east = row - cluster.row, col - cluster.col
        distance = grid.compute_distance(south, east)
        if south * middle_south + east * middle_east < min_cosine * distance:
            continue
        is_past_ray = direction * (east * goal_south - south * goal_east) <= 0
        if is_past_ray and south * goal_south + east * goal_east > 0 and cell != crew.cell:
            return int(cell)
        progress = direction * (south * start_east - east * start_south) / (1 + distance)
        if progress > max_progress:
            furthest, max_progress = int(cell), progress

        direction_mask = routes.get_passable_directions(episode, crew, cell)
        direction_mask &= ~routes.get_visited_directions(nodes, cell, stride, closed_id)
        while direction_mask:
            step_direction = grid.FIRST_DIRECTION[unsigned(direction_mask)]
            direction_mask &= direction_mask - 1
            target = unsigned(grid.get_neighbour(cell, step_direction, stride))
            step_ticks, step_cost = _compute_step_cost(
                episode, crew, cell, step_direction, node.ticks, parameters
            )
            successor, cost = nodes[target], node.cost + step_cost
            if cost >= NEVER // 4 or (successor.visit_id == open_id and successor.cost <= cost):
                continue
            successor.visit_id, successor.cost = open_id, cost
            successor.ticks, successor.direction = node.ticks + step_ticks, step_direction
            rows, cols = south + grid.ROW_STEP[step_direction], east + grid.COL_STEP[step_direction]
            to_centre = to_ray = grid.compute_distance(rows, cols)
            if rows * goal_south + cols * goal_east > 0:
                to_ray = max(direction * (cols * goal_south - rows * goal_east), 0.0)
            heuristic_cuts = (
                parameters.heuristic_weight * to_ray + parameters.radius_cost * to_centre
            )
            heap.push_key(
                queue,
                size,
                min(int(cost + crew.cut_ticks * heuristic_cuts), NEVER) << 32 | int(target),
            )
            size += 1
    return furthest


@inline
def _compute_step_cost(
    episode: Episode,
    crew: CrewState,
    cell: int,
    step_direction: int,
    elapsed_ticks: int,
    parameters: SearchParameters,
) -> tuple[int, int]:
    """Return the ticks and the cost of one step of a line. The cost is NEVER if it is unsafe."""
    cell_flags = episode.fire.cell_flags
    target = unsigned(grid.get_neighbour(cell, step_direction, episode.fire.terrain.stride))
    if cell_flags[target] & (IGNITED | BARRIER) == IGNITED and not cell_flags[cell] & IGNITED:
        return 0, NEVER
    is_cut = not cell_flags[target] & PLANNED_LINE and routes.needs_cut(
        episode, step_direction, target
    )
    if is_cut:
        ticks = get_cut_ticks(episode.traversal_costs, crew, target, step_direction)
    else:
        ticks = get_drive_ticks(episode.traversal_costs, crew, target, step_direction)
    # A crew cuts the cell that it stands on where it starts a line or leaves a shore.
    may_leave_gap = (
        cell == crew.cell or episode.fire.terrain.cell_properties[cell].natural_barrier_mask
    )
    if may_leave_gap and routes.leaves_gap(episode, cell, step_direction, target):
        ticks += get_cut_ticks(episode.traversal_costs, crew, cell, 0)
    elapsed_ticks += ticks
    tick = episode.status.now + elapsed_ticks
    if safety.is_too_hot(episode, target, tick):
        return 0, NEVER

    cost = float(ticks) if is_cut else ticks / 2
    if cell_flags[target] & IGNITED:
        cost += BURNT_PENALTY * crew.cut_ticks
    elif len(episode.excess_value) and episode.excess_value[target] > 0:
        cost += VALUE_PENALTY * crew.cut_ticks
    if is_cut:
        required = parameters.margin_ticks + parameters.relative_margin * elapsed_ticks
        shortfall = required - get_corrected_margin(episode, target, tick, parameters.time_scale)
        cost += min(max(shortfall, 0.0), MAX_LATE_PENALTY * crew.cut_ticks)
    return ticks, int(cost)


@inline
def truncate_line(episode: Episode, crew: CrewState, end: int, fraction: float) -> int:
    """Return the cell on the found line to `end` at which `fraction` of its time is spent."""
    nodes, cell = episode.search.nodes, end
    max_ticks = max(nodes[end].ticks * fraction, MIN_COMMITTED_CUTS * crew.cut_ticks)
    while nodes[cell].ticks > max_ticks:
        previous = grid.get_neighbour(
            cell, grid.OPPOSITE[nodes[cell].direction], episode.fire.terrain.stride
        )
        if previous == crew.cell:
            break
        cell = previous
    return cell
