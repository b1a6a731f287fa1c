"""The four commands for a crew: drive to a cell, cut to a cell, move one cell, and wait.

Each applies to `status.active_crew`, after `advance` has returned True.
"""

from fire_sim.crews import work
from fire_sim.crews.records import CrewState
from fire_sim.crews.state import REFINED, STOOD_DOWN, log_event
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable

IGNORE_FORECAST = -NEVER
"""The value of `margin_ticks` for which route planning ignores the forecast."""
_MAX_CHEAP_REPEATS = 8
"""The number of actions without a cut for which a subgoal at the crew's own cell costs 1 tick."""


@inline
def drive_to(episode: Episode, crew_index: int, cell: int, margin_ticks: int) -> None:
    """Drive to `cell` without cutting, if possible `margin_ticks` ahead of the forecast fire."""
    _start_subgoal(episode, crew_index, cell, margin_ticks, episode.rules.cuts_every_cell)


@inline
def cut_to(episode: Episode, crew_index: int, cell: int, margin_ticks: int) -> None:
    """Cut fireline to `cell`, if possible `margin_ticks` ahead of the forecast fire."""
    _start_subgoal(episode, crew_index, cell, margin_ticks, True)


@jitable
def move_one_cell(episode: Episode, crew_index: int, direction: int) -> None:
    """Cut into the neighbouring cell in `direction`, without a safety check."""
    _begin_action(episode, crew_index)
    work.start_move(episode, crew_index, direction)
    _apply_timeout_penalty(episode, crew_index)


@jitable
def wait_or_stand_down(episode: Episode, crew_index: int, permanently: bool) -> None:
    """Wait for the time that one cell of grass takes to cut, or stand down if `permanently`."""
    _begin_action(episode, crew_index)
    crew = episode.crews[crew_index]
    if permanently:
        crew.state, crew.action_count = STOOD_DOWN, NEVER
    if episode.rules.must_move or not permanently:
        work.start_wait(episode, crew_index, episode.parameters.cut_ticks)
        _apply_timeout_penalty(episode, crew_index)


@inline
def get_overdue_ticks(episode: Episode) -> int:
    """Return the ticks by which the time since the last cut exceeds `idle_timeout_ticks`.

    The result is 0 while the fire is enclosed.
    """
    status = episode.status
    if status.is_enclosed:
        return 0
    return max(int(status.now - status.last_cut_tick - episode.parameters.idle_timeout_ticks), 0)


@inline
def _apply_timeout_penalty(episode: Episode, crew_index: int) -> None:
    """Delay the crew's next action by 1/8 of the overdue time, so that every episode terminates.

    The delay also applies if the crew abandons its current step.
    """
    crew, penalty_ticks = episode.crews[crew_index], get_overdue_ticks(episode) >> 3
    crew.next_action_tick = crew.busy_until + penalty_ticks if penalty_ticks else 0


@inline
def _begin_action(episode: Episode, crew_index: int) -> None:
    """Discard the crew's previous action, and mark the pending decision as made."""
    work.clear_route(episode, crew_index)
    crew = episode.crews[crew_index]
    episode.status.action_pending = crew.has_subgoal = crew.has_fled = False


@jitable
def _start_subgoal(
    episode: Episode, crew_index: int, cell: int, margin_ticks: int, should_cut: bool
) -> None:
    """Plan a route to `cell` and start it. A crew that cannot start it waits instead."""
    _begin_action(episode, crew_index)
    crew = episode.crews[crew_index]
    crew.subgoal, crew.margin_ticks = cell, margin_ticks
    crew.has_subgoal, crew.is_cutting_route = True, should_cut
    crew.action_count += 1
    crew.idle_action_count += should_cut
    log_event(episode, crew_index, REFINED, cell)
    work.start_route(episode, crew_index)
    if work.continue_route(episode, crew_index):
        crew.failed_action_count = 0
    elif should_cut or crew.action_count > 1:
        work.start_wait(episode, crew_index, _register_failed_action(episode, crew))
    _apply_timeout_penalty(episode, crew_index)


@inline
def _register_failed_action(episode: Episode, crew: CrewState) -> int:
    """Count an action that could not be started, and return the ticks that `crew` must wait.

    The wait grows by the time to cut one cell of grass with each consecutive failure.
    """
    # Waypoints less than a cell apart round to the crew's own cell, which is not a failure.
    if episode.rules.must_move or (
        crew.subgoal == crew.cell and 0 < crew.idle_action_count <= _MAX_CHEAP_REPEATS
    ):
        return 1
    crew.failed_action_count += 1
    return int(min(crew.failed_action_count * episode.parameters.cut_ticks, NEVER))
