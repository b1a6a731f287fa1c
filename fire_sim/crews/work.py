"""The execution of a crew's action: driving, cutting, replanning, fleeing and being caught.

In each step, a crew enters a cell and works there until `busy_until`. The cell becomes fireline
only at that tick. If it ignites earlier, the crew is lost. During a cut or a wait, the crew checks
its safety periodically, and abandons the step if it must leave the cell.
"""

from fire_sim.core import grid
from fire_sim.core.grid import FUEL, IGNITED, PLANNED_LINE
from fire_sim.crews import escape, routes, safety
from fire_sim.crews.state import (
    ARRIVED,
    CAUGHT,
    CUT_CELL,
    FLED,
    LOST,
    MOVED,
    READY,
    STOOD_DOWN,
    WORKING,
    CrewContext,
    log_event,
)
from fire_sim.crews.traversal_costs import can_enter, get_cut_ticks, get_drive_ticks
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable


@jitable
def start_route(episode: CrewContext, crew_index: int) -> None:
    """Plan a route to the crew's subgoal, unless that has ignited, and flag it for teammates."""
    crew, cell_flags = episode.crews[crew_index], episode.fire.cell_flags
    clear_route(episode, crew_index)
    if cell_flags[crew.subgoal] & IGNITED:
        return
    routes.plan_route(episode, crew_index)
    if crew.is_cutting_route and episode.status.observes_teammates:
        for step in range(crew.route_length):
            cell_flags[episode.routes[crew_index, step].cell] |= PLANNED_LINE


@inline
def clear_route(episode: CrewContext, crew_index: int) -> None:
    """Discard the crew's route, and clear the `PLANNED_LINE` flag of its cells."""
    crew = episode.crews[crew_index]
    for step in range(crew.route_length):
        episode.fire.cell_flags[episode.routes[crew_index, step].cell] &= 0xFF ^ PLANNED_LINE
    crew.route_step = crew.route_length = 0


@jitable
def continue_route(episode: CrewContext, crew_index: int) -> bool:
    """Start the crew's next step, replanning if needed. Return False if it needs a new action."""
    crew = episode.crews[crew_index]
    if crew.route_length == 0 or episode.fire.cell_flags[crew.subgoal] & IGNITED:
        return False
    if crew.route_step < crew.route_length:
        if escape.should_flee(episode, crew) and _try_escape(episode, crew_index):
            return True
        if _try_step(episode, crew_index):
            return True
    elif crew.cell == crew.route_end:
        return False
    if safety.is_too_hot(episode, crew.subgoal, episode.status.now):
        return False
    start_route(episode, crew_index)
    return crew.route_length > 0 and _try_step(episode, crew_index)


@jitable
def _try_step(episode: CrewContext, crew_index: int) -> bool:
    """Start the next step of the crew's route. Return False if that step is unsafe."""
    crew, now = episode.crews[crew_index], episode.status.now
    step = episode.routes[crew_index, crew.route_step]

    if crew.is_cutting_route and routes.leaves_gap(episode, crew.cell, step.direction, step.cell):
        ticks = get_cut_ticks(episode.traversal_costs, crew, crew.cell, 0)
        if not safety.is_unsafe(episode, crew.cell, now + ticks):
            _start_step(episode, crew_index, crew.cell, ticks, True)
            return True
        if crew.route_step:
            return False

    should_cut = crew.is_cutting_route and routes.needs_cut(episode, step.direction, step.cell)
    ticks = get_drive_ticks(episode.traversal_costs, crew, step.cell, step.direction)
    if should_cut:
        ticks = get_cut_ticks(episode.traversal_costs, crew, step.cell, step.direction)
    if safety.is_unsafe(episode, step.cell, now + ticks):
        return False
    crew.route_step += 1
    _start_step(episode, crew_index, step.cell, ticks, should_cut)
    return True


@jitable
def _try_escape(episode: CrewContext, crew_index: int) -> bool:
    """Replace the crew's route with one to a refuge. Return False if no refuge is reachable."""
    crew = episode.crews[crew_index]
    refuge = escape.find_refuge(episode, crew_index) if episode.rules.flees_when_trapped else 0
    if not refuge:
        return False
    clear_route(episode, crew_index)
    routes.write_route(episode, crew_index, refuge)
    crew.subgoal, crew.has_subgoal, crew.is_cutting_route, crew.has_fled = refuge, True, False, True
    crew.escape_count += 1
    log_event(episode, crew_index, FLED, refuge)
    # The first step skips the safety check, which could otherwise block the only way out.
    step, crew.route_step = episode.routes[crew_index, 0], 1
    ticks = get_drive_ticks(episode.traversal_costs, crew, step.cell, step.direction)
    _start_step(episode, crew_index, step.cell, ticks, False)
    return True


@jitable
def deploy_crew(episode: CrewContext, crew_index: int) -> None:
    """Put the crew on the arrival cell nearest to its `cell`, or stand it down if none exists."""
    crew = episode.crews[crew_index]
    cell = escape.find_arrival_cell(episode, crew)
    crew.state, crew.has_subgoal = READY if cell else STOOD_DOWN, False
    if cell:
        crew.cell = crew.previous_cell = cell
        log_event(episode, crew_index, ARRIVED, cell)


@jitable
def start_move(episode: CrewContext, crew_index: int, direction: int) -> None:
    """Start a cutting step in `direction`, without a safety check.

    If the terrain blocks that direction, the crew works on its current cell instead.
    """
    crew, fire = episode.crews[crew_index], episode.fire
    target = grid.get_neighbour(crew.cell, direction, fire.terrain.stride)
    if not can_enter(episode.traversal_costs, crew, target) or (
        direction >= 4
        and not routes.get_passable_directions(episode, crew, crew.cell) >> direction & 1
    ):
        target = crew.cell
    should_cut = bool(fire.cell_flags[target] & FUEL)
    ticks = (
        get_cut_ticks(episode.traversal_costs, crew, target, direction)
        if should_cut
        else get_drive_ticks(episode.traversal_costs, crew, target, direction)
    )
    _start_step(episode, crew_index, target, ticks, should_cut)


@jitable
def start_wait(episode: CrewContext, crew_index: int, ticks: int) -> None:
    """Make the crew wait for `ticks`, or flee or take shelter if its cell is unsafe.

    Under `Rules.must_move`, the crew steps back to its previous cell instead of standing still.
    """
    crew = episode.crews[crew_index]
    in_danger = safety.is_unsafe(episode, crew.cell, episode.status.now + 2 * ticks)
    if (in_danger or escape.should_flee(episode, crew)) and _try_escape(episode, crew_index):
        return
    if in_danger and episode.rules.flees_when_trapped:
        _start_shelter_cut(episode, crew_index)
        return
    cell = crew.previous_cell if episode.rules.must_move else crew.cell
    _start_step(episode, crew_index, cell, ticks, False)
    crew.is_waiting = True


@jitable
def check_safety(episode: CrewContext, crew_index: int, interval_ticks: int) -> None:
    """Abandon the crew's cut or wait if it must leave its cell, and schedule the next check.

    The check covers two intervals: one until the next check, and one in which to leave.
    """
    crew, now = episode.crews[crew_index], episode.status.now
    crew.next_check_tick = NEVER
    if not episode.rules.flees_when_trapped or mark_lost_if_caught(episode, crew_index):
        return
    can_abandon = crew.is_cutting_cell or crew.is_waiting
    if not (can_abandon and episode.fire.cell_flags[crew.cell] & FUEL):
        return
    crew.next_check_tick, end_tick = now + interval_ticks, now + 2 * interval_ticks
    if crew.is_cutting_cell:
        end_tick = min(end_tick, crew.busy_until)
    if now == crew.step_start_tick or not safety.must_leave(episode, crew.cell, end_tick):
        return
    if crew.is_cutting_cell and _try_retreat(episode, crew_index):
        return
    if not _try_escape(episode, crew_index) and crew.is_waiting:
        _start_shelter_cut(episode, crew_index)


@inline
def _try_retreat(episode: CrewContext, crew_index: int) -> bool:
    """Step back to the crew's previous cell and replan there. Return False if that can burn."""
    crew, fire = episode.crews[crew_index], episode.fire
    if not fire.cell_flags[crew.previous_cell] & grid.BARRIER:
        return False
    for direction in range(8):
        cell = grid.get_neighbour(crew.cell, direction, fire.terrain.stride)
        if cell == crew.previous_cell:
            crew.route_step, crew.route_end = crew.route_length, 0
            ticks = get_drive_ticks(episode.traversal_costs, crew, cell, direction)
            _start_step(episode, crew_index, cell, ticks, False)
            return True
    return False


@inline
def _start_shelter_cut(episode: CrewContext, crew_index: int) -> None:
    """Start cutting the crew's own cell so that it cannot burn, when no refuge is reachable."""
    crew = episode.crews[crew_index]
    ticks = get_cut_ticks(episode.traversal_costs, crew, crew.cell, 0)
    _start_step(episode, crew_index, crew.cell, ticks, True)


@inline
def _start_step(
    episode: CrewContext, crew_index: int, cell: int, ticks: int, should_cut: bool
) -> None:
    """Move the crew to `cell`, and keep it busy there for `ticks`."""
    crew, now = episode.crews[crew_index], episode.status.now
    if cell != crew.cell:
        crew.previous_cell, crew.cell = crew.cell, cell
        log_event(episode, crew_index, MOVED, cell)
    crew.state, crew.step_start_tick, crew.busy_until = WORKING, now, now + ticks
    crew.is_cutting_cell = should_cut or episode.rules.cuts_every_cell
    crew.is_waiting, crew.next_check_tick = False, now


@jitable
def finish_step(episode: CrewContext, crew_index: int) -> bool:
    """End the crew's current step. Return True if the step cut a new cell."""
    crew = episode.crews[crew_index]
    if mark_lost_if_caught(episode, crew_index):
        return False
    crew.state = READY
    if not crew.is_cutting_cell or episode.fire.cell_flags[crew.cell] & grid.BARRIER:
        return False
    crew.idle_action_count = crew.escape_count = 0
    apply_cut(episode, crew_index, crew.cell)
    return True


@inline
def apply_cut(episode: CrewContext, crew_index: int, cell: int) -> None:
    """Turn `cell` into fireline, update the episode's counters and log the event."""
    # Under `Rules.cuts_every_cell`, a burnt cell can be cut. It then counts only as cut.
    episode.status.burnt_cell_count -= episode.fire.cell_flags[cell] & IGNITED != 0
    episode.status.cut_cell_count += 1
    episode.status.last_cut_tick = episode.status.now
    if len(episode.excess_value):
        episode.status.excess_value_cut += episode.excess_value[cell]
    spread.cut_cell(episode.fire, cell, episode.crews[crew_index].line_width_m)
    log_event(episode, crew_index, CUT_CELL, cell)


@jitable
def mark_lost_if_caught(episode: CrewContext, crew_index: int) -> bool:
    """Mark the crew as lost and return True if its cell burnt at any time during its step."""
    crew, fire = episode.crews[crew_index], episode.fire
    if (
        not fire.cell_flags[crew.cell] & IGNITED
        or spread.get_burnout_tick(fire, crew.cell) <= crew.step_start_tick
    ):
        return False
    clear_route(episode, crew_index)
    crew.state = LOST
    episode.status.lost_crew_count += 1
    log_event(episode, crew_index, CAUGHT, crew.cell)
    return True
