"""Correction of the forecast by the spread that crews have observed since it was computed."""

import math

from fire_sim.core import grid
from fire_sim.crews import safety
from fire_sim.episode.state import Episode
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import inline, jitable
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.common.geometry import to_polar

SAMPLE_CELL_COUNT = 96
"""How many of the most recently ignited cells are compared with the forecast."""
PRIOR_WEIGHT = 4.0
"""The weight of the previous estimate, in multiples of the time to cut one fire radius."""
SECTOR_OFFSET = 0.6
"""The angle, forward from the crew, of the middle of the sector whose cells count."""
MAX_LOG_RATIO = 0.7


@jitable
def update_spread_ratio(episode: Episode, crew_index: int) -> None:
    """Set a crew's `log_spread_ratio`: observed over forecast spread, in the sector ahead."""
    plan, crew = episode.task_state.crew_plans[crew_index], episode.crews[crew_index]
    fire, forecast, cluster = episode.fire, episode.forecast_summary, get_active_cluster(episode)
    bearing = to_polar(episode, crew.cell)[0] + plan.direction * SECTOR_OFFSET
    south, east = -math.cos(bearing), math.sin(bearing)
    observed_ticks = PRIOR_WEIGHT * cluster.radius * episode.parameters.cut_ticks
    forecast_ticks = observed_ticks * math.exp(plan.log_spread_ratio)
    first = max(fire.counters.ignited_count - SAMPLE_CELL_COUNT, 0)
    for cell in fire.ignited_cells[first : fire.counters.ignited_count]:
        elapsed = fire.cells[cell].ignited_at - forecast.created_at
        row, col = grid.get_position(cell, fire.terrain.stride)
        rows, cols = row - cluster.row, col - cluster.col
        is_in_sector = rows * south + cols * east > 0.6 * grid.compute_distance(rows, cols)
        if elapsed > 0 and is_in_sector and episode.forecast[cell]:
            observed_ticks += elapsed
            forecast_ticks += episode.forecast[cell] - forecast.created_at
    log_ratio = math.log(forecast_ticks / observed_ticks)
    plan.log_spread_ratio = min(max(log_ratio, -MAX_LOG_RATIO), MAX_LOG_RATIO)


@inline
def get_corrected_margin(episode: Episode, cell: int, tick: int, time_scale: float) -> float:
    """Return the ticks from `tick` until the fire reaches `cell`, or NEVER beyond the forecast.

    `time_scale` multiplies the forecast's time from its creation to the fire's arrival.
    """
    created_at = episode.forecast_summary.created_at
    margin = safety.get_time_margin(episode, cell, created_at)
    return float(NEVER) if margin == NEVER else margin * time_scale - (tick - created_at)
