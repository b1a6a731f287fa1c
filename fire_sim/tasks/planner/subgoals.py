"""Decoding of planner actions into subgoals."""

import math

from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import Array, inline, jitable
from fire_sim.tasks.common.action_offsets import get_action_offset
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.guided import subgoals as guided_subgoals
from fire_sim.tasks.planner import anchors, calibration, hindcast
from fire_sim.tasks.planner.search import SearchParameters, search_line, truncate_line

HEURISTIC_WEIGHT = 0.9
MAX_SWEEP_CELLS = 18
"""The longest arc that a search sweeps, measured at the fire's radius."""
STALL_ACTION_COUNT = 8
"""A crew starts a new line after each multiple of this many actions without a cut."""
SLOW_CREW_FACTOR = 1.5
"""A crew whose cuts take this many times a dozer's does not go to its leader's anchor."""


@jitable
def prepare_decision(episode: Episode, crew_index: int) -> None:
    """Update the forecast corrections and a crew's plan, and list candidates for an anchor."""
    state, has_forecast = episode.task_state, episode.status.observes_forecast
    plan, assignment = state.crew_plans[crew_index], state.assignments[crew_index]
    if has_forecast and episode.parameters.has_forecast_error and not state.has_hindcast:
        state.has_hindcast = True
        hindcast.correct_forecast(episode)
    assignment.is_new |= _consume_restart(episode, crew_index)
    guided_subgoals.update_crew_plan(episode, crew_index)
    if has_forecast:
        calibration.update_spread_ratio(episode, crew_index)
    state.candidate_count = 0
    if plan.line_start == 0:
        leader_plan = state.crew_plans[guided_subgoals.get_leader_index(episode, crew_index)]
        if leader_plan.line_start and episode.status.observes_teammates:
            plan.direction = -leader_plan.direction
        if assignment.rank == 0 and episode.parameters.crew_count > 1:
            anchors.fill_candidates(episode, crew_index)


@inline
def _consume_restart(episode: Episode, crew_index: int) -> bool:
    """Return True once after a crew stalls, and for a fire's first pair after each spot fire."""
    state, crew = episode.task_state, episode.crews[crew_index]
    plan, spot_fire_count = state.crew_plans[crew_index], episode.fire.counters.spot_fire_count
    has_new_spot_fire = plan.spot_fire_count != spot_fire_count
    plan.spot_fire_count = spot_fire_count
    idle_count = crew.idle_action_count
    if idle_count > STALL_ACTION_COUNT and idle_count % STALL_ACTION_COUNT == 0:
        crew.idle_action_count += 1
        return True
    return has_new_spot_fire and plan.is_cutting and state.assignments[crew_index].rank < 2


@jitable
def decode_action(episode: Episode, crew_index: int, action: Array) -> tuple[int, int]:
    """Return the subgoal that `action` selects, and the margin in ticks for the route to it."""
    crew, plan = episode.crews[crew_index], episode.task_state.crew_plans[crew_index]
    is_first = plan.line_start == 0
    turn = action[0] + get_action_offset(episode, crew_index, is_first, 0)
    margin = action[1] + get_action_offset(episode, crew_index, is_first, 1)
    stand_off = action[2] + get_action_offset(episode, crew_index, is_first, 2)
    if is_first and episode.task_state.candidate_count:
        return anchors.select_candidate(episode, turn, margin, stand_off), 0
    if is_first:
        return _select_anchor(episode, crew_index, action), 0
    if episode.fire.counters.escaped_at != NEVER:  # searching round an escaped fire gains little
        return guided_subgoals.decode_action(episode, crew_index, 0.5, action[1], action[2])

    caution = action[3] + get_action_offset(episode, crew_index, is_first, 3)
    commitment = action[4] + get_action_offset(episode, crew_index, is_first, 4)
    radius = get_active_cluster(episode).radius
    parameters = SearchParameters(
        sweep_angle=min(max(1.1 + 0.7 * turn, 0.2), 2.2, MAX_SWEEP_CELLS / radius),
        margin_ticks=radius * crew.cut_ticks * (0.1 + 0.7 * margin),
        relative_margin=0.2 + caution,
        time_scale=math.exp(-plan.log_spread_ratio),
        radius_cost=0.5 * math.exp(min(-2.5 * stand_off, 2.5)),
        heuristic_weight=HEURISTIC_WEIGHT,
    )
    for _ in range(2):
        end = search_line(episode, crew_index, parameters)
        if end:
            fraction = 1.0 if crew.idle_action_count > 1 else 0.5 + 0.4 * commitment
            subgoal = truncate_line(episode, crew, end, fraction)
            # Routes do not apply `time_scale`, so their margin includes its effect at the subgoal.
            forecast_ticks = max(episode.forecast[subgoal] - episode.forecast_summary.created_at, 0)
            correction_ticks = forecast_ticks * (1 - parameters.time_scale)
            return subgoal, int(parameters.margin_ticks + correction_ticks)
        plan.direction = -plan.direction

    # Both directions are blocked, so start a new line, at a bearing that varies between attempts.
    plan.line_start = plan.action_count = 0
    crew.idle_action_count += 1
    anchor_turn = 0.37 * (crew.action_count % 5 - 2)
    return guided_subgoals.decode_action(episode, crew_index, anchor_turn, 0.3, 0.3)


@inline
def _select_anchor(episode: Episode, crew_index: int, action: Array) -> int:
    """Return the leader's anchor for a fast crew's first attempt, or else the guided task's."""
    crew, plans = episode.crews[crew_index], episode.task_state.crew_plans
    shared_anchor = plans[guided_subgoals.get_leader_index(episode, crew_index)].line_start
    is_fast = crew.cut_ticks < SLOW_CREW_FACTOR * episode.parameters.cut_ticks
    is_first_attempt = (
        plans[crew_index].action_count == 0 and crew.idle_action_count < STALL_ACTION_COUNT
    )
    if shared_anchor and is_fast and is_first_attempt and episode.status.observes_teammates:
        return shared_anchor
    margin = 0.15 + action[1]
    return guided_subgoals.decode_action(episode, crew_index, action[0], margin, action[2])[0]
