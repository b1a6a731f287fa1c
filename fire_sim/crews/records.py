"""The record of a crew, and the episode-level records that crews read and update."""

from fire_sim.jit import Record


class CrewState(Record):
    """The mutable state and the fixed capabilities of one crew."""

    state: int  # READY, WORKING, STOOD_DOWN, LOST or EN_ROUTE
    cell: int
    previous_cell: int
    step_start_tick: int  # the tick at which the current step started
    busy_until: int  # the tick at which the current step ends, or the crew arrives
    next_check_tick: int  # the tick of the next safety check during the current step
    next_action_tick: int  # the earliest tick of the next action; see the timeout penalty
    subgoal: int  # a cell
    margin_ticks: int  # the preferred lead of the route over the forecast fire
    route_length: int
    route_step: int  # the index of the next step of the route
    route_end: int  # the last cell of the planned path, which may be longer than the stored route
    action_count: int  # subgoals received, or NEVER once the crew has stood down
    idle_action_count: int  # cutting actions since the crew last cut a cell
    failed_action_count: int  # consecutive actions that could not be started
    escape_count: int  # escapes since the crew last cut a cell
    min_cut_ticks: int  # a lower bound on the time to cut any cell of the map
    max_slope: int  # in percent
    pivot_row: float  # see `routes.set_pivot`
    pivot_col: float
    cut_ticks: float  # per cell of flat grass
    drive_ticks: float  # per off-road cell
    road_ticks: float  # per road cell, or 0 on a map without roads
    slope_effect: float
    line_width_m: float
    is_cutting_route: bool  # whether the current route cuts fireline
    is_cutting_cell: bool  # whether the current step cuts its cell
    is_waiting: bool  # whether the current step is a wait
    has_subgoal: bool
    is_route_partial: bool  # whether the planned route ends before the subgoal
    has_pivot: bool
    has_fled: bool  # whether the crew abandoned its last action to escape


class IncidentParameters(Record):
    """The constants of one incident."""

    ignition_cell: int
    start_cell: int  # the default arrival cell of the crews
    dispatch_tick: int
    dispatch_cells: int  # the cells that had ignited at dispatch
    crew_count: int
    cut_ticks: int  # the nominal time to cut one cell of flat grass
    max_cells: int  # the size at which a fire that is not enclosed ends the episode
    final_cells: int  # the size up to which any fire is counted; at least `max_cells`
    map_cell_count: int
    idle_timeout_ticks: int  # the time without a cut after which actions incur a time penalty
    valued_cell_count: int  # the cells whose value is not 1
    crew_loss_weight: float = 1.0  # the factor on the team reward's penalty for lost crews
    line_weight: float = 1.0  # the factor on the value of cut cells in the team reward
    dies_unaided: bool  # whether the fire goes out without crews
    terminate_early: bool  # whether the idle timeout ends the episode, as it does in training
    has_multiple_fires: bool  # whether separate fires can exist
    needs_extra_inputs: bool  # whether the scenario has features that the extra inputs describe
    has_forecast_error: bool  # whether the scenario states one, which crews know


class EpisodeStatus(Record):
    """The clock, decision state, counters and rewards of an episode."""

    now: int  # the current tick
    active_crew: int  # the index of the crew that needs an action
    decision_count: int  # decisions requested so far, including the pending one
    pause_at_decision: (
        int  # the `decision_count` at which the controller must return without acting
    )
    outcome: int  # RUNNING, CONTAINED, ESCAPED, DIED_OUT or TIMEOUT
    burnt_cell_count: int  # final only once the episode has ended
    cut_cell_count: int
    last_cut_tick: int  # the tick from which the idle timeout is measured
    closing_count: int  # ticks at which a cut may have closed a ring of fireline
    spot_fire_count: int
    lost_crew_count: int
    event_count: int  # includes events that did not fit into the event log
    reward: float
    total_reward: float
    excess_value_cut: float  # the sum of `excess_value` over the cut cells
    excess_value_burnt: float  # the sum of `excess_value` over the burnt cells
    action_pending: bool  # whether `active_crew` is still waiting for its action
    is_enclosed: bool  # whether fireline and barriers surround all of the fire
    observes_forecast: bool
    observes_teammates: bool  # whether crews share their planned fireline
