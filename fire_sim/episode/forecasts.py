"""The forecast of fire arrival times that is available to crews.

A forecast runs the automaton from the current fire, including finished fireline. It has no crews,
noise or embers, and holds the current weather constant. It is recomputed at a decision if two
thirds of its duration have passed, or if the weather has changed or a spot fire has started.
"""

import math

from fire_sim.core import grid
from fire_sim.episode.state import Episode
from fire_sim.fire import ellipse, forecast
from fire_sim.fire.behaviour import NEVER
from fire_sim.fire.spread import Fire
from fire_sim.jit import Array, inline, jitable

HORIZON_RADII = 8
"""The forecast horizon, in multiples of the time to cut a fireline as long as the fire's radius."""
MAX_FORECAST_GROWTH = 16
"""A forecast stops early when it has added this multiple of the fire's size at dispatch, or half
of the fire's current size if that is more."""


@inline
def refresh_forecast(episode: Episode) -> None:
    """Update the reported weather, and recompute the forecast if it is due."""
    summary, counters = episode.forecast_summary, episode.fire.counters
    is_stale = (
        summary.period != counters.period or summary.spot_fire_count != counters.spot_fire_count
    )
    due_tick = summary.earliest_refresh_tick if is_stale else summary.expiry_tick
    if episode.status.now >= due_tick and episode.status.observes_forecast:
        compute_forecast(episode)
    _update_reported_weather(episode)


@jitable
def compute_forecast(episode: Episode) -> None:
    """Simulate the fire ahead, and replace `episode.forecast` and its summary with the result."""
    fire, forecast_fire = episode.fire, episode.forecast_fire
    summary, parameters, now = episode.forecast_summary, episode.parameters, episode.status.now
    ignited_count = fire.counters.ignited_count
    radius_ticks = max(math.sqrt(ignited_count / math.pi), 2.0) * parameters.cut_ticks
    horizon_tick = now + int(HORIZON_RADII * radius_ticks)
    max_cells = ignited_count + max(
        MAX_FORECAST_GROWTH * max(parameters.dispatch_cells, 25), ignited_count // 2
    )
    time_scale = math.exp(-summary.log_rate_correction)
    _run_with_wind_correction(episode, now + int((horizon_tick - now) / time_scale), max_cells)
    new_cells = forecast_fire.ignited_cells[ignited_count : forecast_fire.counters.ignited_count]
    clear_forecast(episode)
    for cell in new_cells:
        ticks = math.ceil((forecast_fire.cells[cell].ignited_at - now) * time_scale)
        set_arrival_tick(episode, cell, min(now + ticks, NEVER - 1))
    end_tick = (
        now + int((forecast_fire.counters.now - now) * time_scale)
        if forecast_fire.counters.ignited_count >= max_cells
        else horizon_tick
    )
    summary.earliest_refresh_tick, summary.expiry_tick = (
        now + int(radius_ticks),
        end_tick - (end_tick - now) // 3,
    )
    summary.period, summary.spot_fire_count = fire.counters.period, fire.counters.spot_fire_count
    summary.created_at = episode.status.now
    summary.heading, summary.drift = _compute_drift(forecast_fire, ignited_count)
    _update_reported_weather(episode)


@inline
def _run_with_wind_correction(episode: Episode, end_tick: int, max_cells: int) -> None:
    """Run the forecast model, with its wind turned clockwise by `wind_correction` meanwhile."""
    period = episode.forecast_fire.physics.periods[episode.fire.counters.period]
    turn, original = (
        episode.forecast_summary.wind_correction,
        (period.east, period.north, period.bearing),
    )
    if turn:
        downwind = math.atan2(period.east, period.north) + turn
        period.east, period.north = math.sin(downwind), math.cos(downwind)
        period.bearing = ellipse.compute_bearing_index(period.east, period.north)
    forecast.run_forecast(episode.forecast_fire, episode.fire, end_tick, max_cells)
    period.east, period.north, period.bearing = original


@inline
def clear_forecast(episode: Episode) -> None:
    """Remove all cells from the forecast."""
    for cell in episode.forecast_cells[: episode.forecast_summary.cell_count]:
        episode.forecast[cell] = 0
    episode.forecast_summary.cell_count = 0


@inline
def set_arrival_tick(episode: Episode, cell: int, tick: int) -> None:
    """Add `cell` to the forecast, with `tick` as the arrival time of the fire."""
    episode.forecast[cell], episode.forecast_cells[episode.forecast_summary.cell_count] = tick, cell
    episode.forecast_summary.cell_count += 1


@inline
def _update_reported_weather(episode: Episode) -> None:
    summary, report = (
        episode.forecast_summary,
        episode.weather_reports[episode.fire.counters.period],
    )
    summary.pace, summary.downwind, summary.wind = report.pace, report.downwind, report.wind
    summary.pace *= math.exp(summary.log_rate_correction)
    summary.downwind += summary.wind_correction


@inline
def _compute_drift(forecast_fire: Fire, ignited_count: int) -> tuple[float, float]:
    """Return the bearing and distance of the centroid's movement while the fire's area triples.

    The bearing is in radians. The distance is in radii of the current fire, which has
    `ignited_count` cells, and is extrapolated if the forecast ends earlier.
    """
    later_count = min(forecast_fire.counters.ignited_count, 3 * ignited_count)
    if later_count == ignited_count:
        return 0.0, 0.0
    stride = forecast_fire.terrain.stride
    row, col = _compute_centroid(forecast_fire.ignited_cells[:ignited_count], stride)
    later_row, later_col = _compute_centroid(forecast_fire.ignited_cells[:later_count], stride)
    south, east = later_row - row, later_col - col
    distance_radii = grid.compute_distance(south, east) / math.sqrt(ignited_count / math.pi)
    drift = distance_radii * (math.sqrt(3) - 1) / (math.sqrt(later_count / ignited_count) - 1)
    return math.atan2(east, -south), drift


@jitable
def _compute_centroid(cells: Array, stride: int) -> tuple[float, float]:
    row_sum = col_sum = 0
    for cell in cells:
        row, col = grid.get_position(cell, stride)
        row_sum, col_sum = row_sum + row, col_sum + col
    return row_sum / len(cells), col_sum / len(cells)
