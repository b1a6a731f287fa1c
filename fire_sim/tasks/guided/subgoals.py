"""Decoding of guided actions into subgoals, and the rules by which firelines join.

An action gives an angle round the fire's centre. The subgoal lies on the ray at that bearing,
outside the fire. All controllers of the guided task use this same geometry.
"""

import math

from fire_sim.core import grid
from fire_sim.core.grid import IGNITED, LINE
from fire_sim.crews import routes, safety
from fire_sim.crews.state import LOST
from fire_sim.crews.traversal_costs import can_enter, get_cut_ticks
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable
from fire_sim.tasks.common.action_offsets import get_action_offset
from fire_sim.tasks.common.assignment import (
    assign_crew,
    count_ranks,
    find_crew_by_rank,
    get_assignment,
    get_crew_plan,
)
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import (
    cast_ray,
    estimate_travel_ticks,
    get_fire_heading,
    get_ray_cell,
    to_polar,
)

SHARED_ANCHOR_ANGLE = math.pi / 4
"""An anchor within this angle of the partner's anchor is replaced by that anchor."""
MAX_ANCHOR_ATTEMPTS = 4
"""The maximum number of anchors for one line. An unsafe or unreached anchor is replaced."""
MIN_STEP_CELLS = 1.5


@inline
def get_leader_index(episode: Episode, crew_index: int) -> int:
    """Return the index of the crew of this pair that acts first, which may be `crew_index`."""
    rank = get_assignment(episode, crew_index).rank
    return find_crew_by_rank(episode, crew_index, rank - 1) if rank % 2 else crew_index


@jitable
def update_crew_plan(episode: Episode, crew_index: int) -> None:
    """Assign a crew to a fire, and update its anchor and direction before its next action."""
    crew, plan = episode.crews[crew_index], get_crew_plan(episode, crew_index)
    if assign_crew(episode, crew_index):
        plan.line_start = plan.action_count = 0
        plan.is_cutting = False
    routes.set_pivot(crew, get_active_cluster(episode).row, get_active_cluster(episode).col)
    if not plan.is_cutting and 0 < plan.action_count < MAX_ANCHOR_ATTEMPTS:
        cut_end_tick = episode.status.now + get_cut_ticks(
            episode.traversal_costs, crew, crew.cell, 0
        )
        if crew.cell != plan.line_start or safety.is_unsafe(episode, crew.cell, cut_end_tick):
            plan.line_start = 0  # the fire reached the anchor first
    if plan.line_start == 0:
        # The leader moves towards the head, and its partner in the opposite direction.
        crew_bearing, head_bearing = to_polar(episode, crew.cell)[0], get_fire_heading(episode)[0]
        is_head_clockwise = grid.compute_bearing_difference(crew_bearing, head_bearing) >= 0
        is_leader = get_leader_index(episode, crew_index) == crew_index
        plan.direction = 1 if is_head_clockwise == is_leader else -1
    elif crew.is_route_partial and crew.route_length == 0:
        # The route is blocked, for example by a river with fire on its bank, so reverse.
        plan.direction = -plan.direction


@inline
def get_reference_bearing(episode: Episode, crew_index: int) -> float:
    """Return the bearing to which a crew's turn is relative.

    For a later subgoal it is the crew's own bearing. For an anchor it is the bearing of the
    leader's anchor, if known. Otherwise pairs are evenly spaced round the fire, starting at the
    first crew's anchor, if known, or at the head.
    """
    if get_crew_plan(episode, crew_index).line_start:
        return to_polar(episode, episode.crews[crew_index].cell)[0]
    first_bearing = get_fire_heading(episode)[0]
    if episode.status.observes_teammates:
        leader_anchor = get_crew_plan(episode, get_leader_index(episode, crew_index)).line_start
        if leader_anchor:
            return to_polar(episode, leader_anchor)[0]
        anchor = get_crew_plan(episode, find_crew_by_rank(episode, crew_index, 0)).line_start
        if anchor:
            first_bearing = to_polar(episode, anchor)[0]
    pair_index = int(get_assignment(episode, crew_index).rank) // 2
    return first_bearing + pair_index * _get_sector_angle(episode, crew_index)


@inline
def _get_sector_angle(episode: Episode, crew_index: int) -> float:
    """Return the angle in radians that each pair of crews covers at this crew's fire."""
    return math.tau / ((count_ranks(episode, crew_index) + 1) // 2)


@inline
def get_action_scales(episode: Episode, crew_index: int) -> tuple[float, float, float]:
    """Return the scales of an action's turn, margin and stand-off, in radians, ticks and cells.

    They depend on the fire's size and the crew count, so that actions transfer between scenarios.
    """
    is_anchor = get_crew_plan(episode, crew_index).line_start == 0
    radius = get_active_cluster(episode).radius
    sector = _get_sector_angle(episode, crew_index)
    is_first_crew = get_assignment(episode, crew_index).rank == 0
    sector_fraction = sector / math.tau
    radians = math.pi if is_anchor and is_first_crew else sector / (2 if is_anchor else 4)
    ticks = sector_fraction * radius * episode.parameters.cut_ticks * (4 if is_anchor else 1)
    return radians, ticks, radius * math.sqrt(sector_fraction)


@jitable
def decode_action(
    episode: Episode, crew_index: int, turn: float, margin: float, stand_off: float
) -> tuple[int, int]:
    """Return the subgoal cell and the time margin in ticks of an action, for `set_subgoal`."""
    radians, ticks, cells = get_action_scales(episode, crew_index)
    is_anchor = get_crew_plan(episode, crew_index).line_start == 0
    radians *= turn + get_action_offset(episode, crew_index, is_anchor, 0)
    margin_ticks = int(ticks * (margin + get_action_offset(episode, crew_index, is_anchor, 1)))
    cells *= max(stand_off + get_action_offset(episode, crew_index, is_anchor, 2), 0.0)
    return find_subgoal(episode, crew_index, radians, margin_ticks, cells), margin_ticks


@inline
def joins_other_line(episode: Episode, crew_index: int, cell: int) -> bool:
    """Return whether a subgoal at `cell` joins another fireline, so that moving it leaves a gap."""
    leader_index = get_leader_index(episode, crew_index)
    is_shared_anchor = (
        leader_index != crew_index and cell == get_crew_plan(episode, leader_index).line_start
    )
    return bool(is_shared_anchor or episode.fire.cell_flags[cell] & LINE)


@jitable
def find_subgoal(
    episode: Episode, crew_index: int, turn: float, margin_ticks: int, stand_off: float
) -> int:
    """Return the subgoal at `turn` radians round the fire. A negative `turn` reverses the crew.

    It lies `stand_off` cells beyond the first cell of that ray which the crew can reach
    `margin_ticks` before the forecast fire. If a fireline crosses the ray, it lies on that line.
    """
    crew, plan = episode.crews[crew_index], get_crew_plan(episode, crew_index)
    if plan.line_start:
        if turn < 0:
            plan.direction = -plan.direction
        # The minimum step grows with each idle action, so a crew cannot stall on its own line.
        min_turn = (
            MIN_STEP_CELLS
            * (1 + crew.idle_action_count)
            / max(to_polar(episode, crew.cell)[1], 1.0)
        )
        turn = max(abs(turn), min(min_turn, math.pi / 4))
    elif episode.status.observes_teammates:
        leader_index = get_leader_index(episode, crew_index)
        anchor = get_crew_plan(episode, leader_index).line_start
        is_close = (
            abs(turn) < SHARED_ANCHOR_ANGLE * _get_sector_angle(episode, crew_index) / math.tau
        )
        if is_close and anchor and episode.crews[leader_index].state != LOST:
            return int(anchor)
    bearing = get_reference_bearing(episode, crew_index) + plan.direction * turn
    return _find_safe_cell(episode, crew_index, bearing, margin_ticks, stand_off)


@inline
def _find_safe_cell(
    episode: Episode, crew_index: int, bearing: float, margin_ticks: int, stand_off: float
) -> int:
    """Search outwards along `bearing` for a safe cell with a time margin of `margin_ticks`.

    If no cell has that margin, return the cell with the largest margin.
    """
    crew, is_driving = episode.crews[crew_index], get_crew_plan(episode, crew_index).line_start == 0
    crew_bearing, crew_distance = to_polar(episode, crew.cell)
    swept_angle = grid.compute_bearing_difference(crew_bearing, bearing)
    south, east = -math.cos(bearing), math.sin(bearing)
    start_distance, line_cell = cast_ray(episode, south, east)
    if line_cell:
        return line_cell
    safe_cell, previous_cell, fallback_cell, max_time_margin = 0, int(crew.cell), 0, -NEVER
    distance = start_distance
    max_distance = start_distance + 3 * get_active_cluster(episode).radius + stand_off + 8
    max_distance += (
        max(margin_ticks, 0) * episode.forecast_summary.pace / episode.parameters.cut_ticks
    )
    while distance < max_distance:
        distance += 0.5
        cell = get_ray_cell(episode, south, east, distance)
        if cell == 0:
            break
        if cell == previous_cell or episode.fire.cell_flags[cell] & IGNITED:
            continue
        previous_cell = cell
        if not can_enter(episode.traversal_costs, crew, cell):
            continue
        length = grid.compute_distance(
            distance - crew_distance, swept_angle * (distance + crew_distance) / 2
        )
        arrival_tick = episode.status.now + estimate_travel_ticks(
            episode, crew, cell, length, is_driving
        )
        if safety.is_too_hot(episode, cell, arrival_tick):
            continue
        if not safe_cell:
            time_margin = safety.get_time_margin(episode, cell, arrival_tick)
            if time_margin < margin_ticks:
                if time_margin > max_time_margin:
                    fallback_cell, max_time_margin = cell, time_margin
                continue
            safe_cell, start_distance = cell, distance
        if distance >= start_distance + stand_off - 0.5:
            return cell
    return safe_cell or fallback_cell or previous_cell
