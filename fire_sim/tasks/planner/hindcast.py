"""Estimation of the forecast's error from the fire's history before dispatch.

The forecast model is run from the ignition up to the present, and compared with what has burnt.
Only observed ignition times enter the estimate.
"""

import math

from fire_sim.core import grid
from fire_sim.episode import forecasts
from fire_sim.episode.state import Episode
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.fire.spread import Fire
from fire_sim.jit import jitable

MIN_CELL_COUNT, MAX_IGNITION_COUNT = 12, 16
"""A fire with fewer cells, or with more ignition points, gives no estimate."""
RATE_SHRINKAGE = 0.85
"""The factor by which the estimated logarithm of the rate is scaled."""
MAX_LOG_RATE = 0.9
BEARING_NOISE_RADII = 0.45
"""The centroid displacement, in fire radii, at which half of the estimated turn is applied."""
MAX_TURN = 0.7


@jitable
def correct_forecast(episode: Episode) -> None:
    """Set the forecast's corrections of rate and wind from a hindcast, and recompute it."""
    fire, hindcast, summary = episode.fire, episode.forecast_fire, episode.forecast_summary
    # A hindcast cannot reproduce a change of weather or a fireline.
    if fire.counters.period or episode.status.cut_cell_count:
        return
    if len(hindcast.physics.extra_ignitions) >= MAX_IGNITION_COUNT:
        return
    spread.start_fire(hindcast, episode.parameters.ignition_cell)
    spread.advance_fire(hindcast, episode.status.now, fire.counters.ignited_count, True)
    cell_count = min(fire.counters.ignited_count, hindcast.counters.ignited_count)
    if cell_count < MIN_CELL_COUNT:
        return
    ticks, south, east = _summarise_history(episode, fire, cell_count)
    model_ticks, model_south, model_east = _summarise_history(episode, hindcast, cell_count)
    log_rate = RATE_SHRINKAGE * math.log((model_ticks + 1) / (ticks + 1))
    summary.log_rate_correction = min(max(log_rate, -MAX_LOG_RATE), MAX_LOG_RATE)
    turn = grid.compute_bearing_difference(
        math.atan2(model_east, -model_south), math.atan2(east, -south)
    )
    signal = grid.compute_distance(south, east) * grid.compute_distance(model_south, model_east)
    noise = BEARING_NOISE_RADII**2 * cell_count / math.pi
    summary.wind_correction = min(max(turn, -MAX_TURN), MAX_TURN) * signal / (signal + noise)
    forecasts.compute_forecast(episode)


@jitable
def _summarise_history(episode: Episode, fire: Fire, cell_count: int) -> tuple[float, float, float]:
    """Return the mean (ticks, south, east) of a fire's first cells from their nearest ignitions."""
    ignitions, stride = fire.physics.extra_ignitions, fire.terrain.stride
    tick_sum = south_sum = east_sum = 0
    for cell in fire.ignited_cells[:cell_count]:
        row, col = grid.get_position(cell, stride)
        ignited_at, best_square, ticks, south, east = fire.cells[cell].ignited_at, NEVER, 0, 0, 0
        for index in range(-1, len(ignitions)):
            source = episode.parameters.ignition_cell if index < 0 else ignitions[index, 0]
            start_tick = 0 if index < 0 else ignitions[index, 1]
            source_row, source_col = grid.get_position(source, stride)
            rows, cols = row - source_row, col - source_col
            if start_tick <= ignited_at and rows * rows + cols * cols < best_square:
                best_square = rows * rows + cols * cols
                ticks, south, east = ignited_at - start_tick, rows, cols
        tick_sum, south_sum, east_sum = tick_sum + ticks, south_sum + south, east_sum + east
    return tick_sum / cell_count, south_sum / cell_count, east_sum / cell_count
