"""The episode loop. It never calls a controller; the controller calls it:

reset(episode, True, True)
while advance(episode):
    commands.cut_to(episode, episode.status.active_crew, cell, margin_ticks)
"""

from fire_sim.core.grid import FUEL
from fire_sim.crews import work
from fire_sim.crews.state import EN_ROUTE, LOST, READY, WORKING
from fire_sim.episode import commands, forecasts, rewards, snapshots
from fire_sim.episode.state import CONTAINED, DIED_OUT, ESCAPED, RUNNING, TIMEOUT, Episode
from fire_sim.fire import containment, spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable, kernel

SAFETY_CHECK_INTERVAL_CELLS = 0.3
"""The distance that the fire's head covers between two safety checks, at the reported pace."""
MIN_SAFETY_CHECK_PACE = 0.01


@inline
def reset(episode: Episode, observes_forecast: bool, observes_teammates: bool) -> None:
    """Restore `episode.start`, which is the state at dispatch or at a snapshot.

    Args:
        episode: The episode to reset.
        observes_forecast: Whether crews receive fire forecasts.
        observes_teammates: Whether crews share their planned fireline.
    """
    snapshots.restore_state(episode, episode.start)
    episode.status.observes_forecast, episode.status.observes_teammates = (
        observes_forecast,
        observes_teammates,
    )


@jitable
def advance(episode: Episode) -> bool:
    """Simulate until `status.active_crew` needs an action. Return False if the episode ended."""
    status = episode.status
    while status.outcome == RUNNING and not status.action_pending:
        next_tick = NEVER
        for crew_index in range(episode.parameters.crew_count):
            crew = episode.crews[crew_index]
            if crew.state == EN_ROUTE and crew.busy_until <= status.now:
                work.deploy_crew(episode, crew_index)
            if crew.state == READY and not _continue_without_action(episode, crew_index):
                if status.now >= crew.next_action_tick:
                    forecasts.refresh_forecast(episode)
                    status.active_crew, status.action_pending = crew_index, True
                    status.decision_count += 1
                    return True
                work.start_wait(episode, crew_index, crew.next_action_tick - status.now)
            while crew.state == WORKING and crew.next_check_tick <= status.now:
                work.check_safety(episode, crew_index, _get_check_interval(episode))
            if crew.state == WORKING:
                next_tick = min(next_tick, crew.next_check_tick)
            if crew.state in (WORKING, EN_ROUTE):
                next_tick = min(next_tick, crew.busy_until)
        _advance_to_tick(episode, next_tick)
    return bool(status.action_pending)


@inline
def needs_action(episode: Episode) -> bool:
    """Return whether an action is pending and the controller need not pause at this decision."""
    return bool(
        episode.status.action_pending
        and episode.status.decision_count != episode.status.pause_at_decision
    )


@inline
def _get_check_interval(episode: Episode) -> int:
    """Return the ticks between two safety checks of a crew, at least 1."""
    pace = max(episode.weather_reports[episode.fire.counters.period].pace, MIN_SAFETY_CHECK_PACE)
    return 1 + int(SAFETY_CHECK_INTERVAL_CELLS * episode.parameters.cut_ticks / pace)


@inline
def _continue_without_action(episode: Episode, crew_index: int) -> bool:
    """Continue a ready crew's route or withdraw the crew. Return False if it needs an action."""
    crew, rules, status = episode.crews[crew_index], episode.rules, episode.status
    if crew.action_count < NEVER:
        if not crew.has_subgoal and (rules.runs_until_burnout or not status.is_enclosed):
            return False
        if not status.is_enclosed:
            if work.continue_route(episode, crew_index):
                return True
            # A fire can become enclosed without a cut, when its last flames outside the line go
            # out. The check is expensive, so it runs only after 3, 7, 15... idle actions.
            idle_count = crew.idle_action_count
            if (
                idle_count > 2
                and not idle_count & (idle_count + 1)
                and not rules.runs_until_burnout
            ):
                status.is_enclosed = _is_enclosed(episode)
        if not (status.is_enclosed or crew.action_count >= rules.max_action_count):
            return False
        if episode.fire.physics.hazards.is_enabled:
            # The crew stays on standby, so that `_handle_spot_fires` can redeploy it.
            work.clear_route(episode, crew_index)
            crew.state, crew.busy_until = EN_ROUTE, NEVER
            return True
    commands.wait_or_stand_down(episode, crew_index, True)
    return True


@inline
def _advance_to_tick(episode: Episode, tick: int) -> None:
    """Simulate up to `tick`, and end the episode if a termination condition holds.

    Crew steps that end at `tick` are completed before the fire spreads in that tick.
    """
    parameters, status, fire = episode.parameters, episode.status, episode.fire
    if status.is_enclosed and fire.physics.hazards.is_enabled:
        tick = min(tick, status.now + parameters.cut_ticks)
    max_cells = parameters.final_cells if status.is_enclosed else parameters.max_cells
    past_border = episode.rules.runs_until_burnout or len(episode.assets) > 0
    spread.advance_fire(fire, tick - 1, max_cells, past_border)
    if fire.counters.now == tick - 1 and tick < NEVER:
        status.now = tick
        may_have_closed = _finish_due_steps(episode)
        spread.advance_fire(fire, tick, max_cells, past_border)
        if episode.rules.runs_until_burnout:
            _apply_tick_reward(episode)
            return
        status.closing_count += may_have_closed
        status.is_enclosed |= may_have_closed and _is_enclosed(episode)
    status.now = fire.counters.now
    if status.spot_fire_count != fire.counters.spot_fire_count:
        _handle_spot_fires(episode)

    is_out = status.now >= fire.counters.burnt_out_at
    is_timed_out = status.now < tick or (
        parameters.terminate_early and commands.get_overdue_ticks(episode) > 0
    )
    if fire.counters.escaped_at != NEVER:
        if is_out or is_timed_out or not _has_intact_assets(episode):
            _finish_episode(episode, ESCAPED)
    elif is_out:
        _finish_episode(episode, DIED_OUT if parameters.dies_unaided else CONTAINED)
    elif is_timed_out:
        _finish_episode(episode, TIMEOUT)


@inline
def _handle_spot_fires(episode: Episode) -> None:
    """Redeploy the crews on standby if a spot fire has started outside their fireline."""
    status = episode.status
    status.spot_fire_count = episode.fire.counters.spot_fire_count
    if status.is_enclosed and not _is_enclosed(episode):
        status.is_enclosed, status.last_cut_tick = False, status.now
        for crew_index in range(episode.parameters.crew_count):
            crew = episode.crews[crew_index]
            if crew.state == EN_ROUTE and crew.busy_until == NEVER:
                crew.busy_until = status.now


@inline
def _has_intact_assets(episode: Episode) -> bool:
    """Return whether any cell of `episode.assets` is neither burnt nor cut."""
    any_intact = False
    for cell in episode.assets:
        any_intact |= episode.fire.cell_flags[cell] & FUEL != 0
    return any_intact


@inline
def _finish_due_steps(episode: Episode) -> bool:
    """Finish all crew steps that end now. Return True if a cut may have closed a ring."""
    may_have_closed = False
    for crew_index in range(episode.parameters.crew_count):
        crew = episode.crews[crew_index]
        is_due = crew.state == WORKING and crew.busy_until == episode.status.now
        if is_due and work.finish_step(episode, crew_index):
            may_have_closed |= containment.may_close_enclosure(episode.fire, crew.cell)
    return may_have_closed


@inline
def _is_enclosed(episode: Episode) -> bool:
    return containment.is_enclosed(episode.fire, episode.search, 0, episode.parameters.final_cells)


@inline
def _apply_tick_reward(episode: Episode) -> None:
    """Add the thesis's reward for one tick, and end the episode if the fire is out or crew lost."""
    status, counters = episode.status, episode.fire.counters
    has_escaped, is_out = counters.escaped_at != NEVER, status.now >= counters.burnt_out_at
    just_enclosed = not (status.is_enclosed or is_out or has_escaped) and _is_enclosed(episode)
    status.is_enclosed |= just_enclosed
    status.reward = rewards.compute_tick_reward(episode, just_enclosed)
    status.total_reward += status.reward
    if is_out or episode.crews[0].state == LOST:
        is_contained = status.is_enclosed or (is_out and not has_escaped)
        _finish_episode(episode, CONTAINED if is_contained else ESCAPED)


@jitable
def _finish_episode(episode: Episode, outcome: int) -> None:
    """Set the `outcome`, the final counters and the team reward."""
    status = episode.status
    status.outcome = outcome
    for crew_index in range(episode.parameters.crew_count):
        if episode.crews[crew_index].state == WORKING:
            work.mark_lost_if_caught(episode, crew_index)
    if outcome in (ESCAPED, TIMEOUT) and not episode.rules.runs_until_burnout:
        _burn_remaining_values(episode)
    status.burnt_cell_count += episode.fire.counters.ignited_count
    _update_burnt_totals(episode)
    if not episode.rules.runs_until_burnout:
        status.reward = status.total_reward = rewards.compute_team_reward(episode)


@inline
def _burn_remaining_values(episode: Episode) -> None:
    """Simulate an uncontained fire towards `final_cells` while it can burn a valued cell.

    The team reward then includes the same cell values as the loss.
    """
    fire, final_cells = episode.fire, episode.parameters.final_cells
    has_other_values = episode.parameters.valued_cell_count > len(episode.assets)
    for tenths in range(1, 11):
        if has_other_values or _has_intact_assets(episode):
            spread.advance_fire(fire, NEVER, final_cells * tenths // 10, True)


@jitable
def _update_burnt_totals(episode: Episode) -> None:
    """Cap `burnt_cell_count` at `final_cells`, and sum the excess value of the counted cells."""
    status = episode.status
    status.burnt_cell_count = min(status.burnt_cell_count, episode.parameters.final_cells)
    status.excess_value_burnt = 0.0
    for index in range(status.burnt_cell_count if len(episode.excess_value) else 0):
        status.excess_value_burnt += episode.excess_value[episode.fire.ignited_cells[index]]


@kernel
def simulate_remaining_fire(episode: Episode) -> None:
    """Simulate an uncontained fire until it is out or has `final_cells`, ignoring the map's edge.

    A fire without crews has the same stopping condition, so the losses are comparable.
    """
    spread.advance_fire(episode.fire, NEVER, episode.parameters.final_cells, True)
    episode.status.burnt_cell_count = episode.fire.counters.ignited_count
    _update_burnt_totals(episode)
