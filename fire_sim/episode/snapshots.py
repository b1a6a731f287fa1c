"""Saving and restoring the mutable state of an episode."""

import dataclasses

import numpy as np

from fire_sim.core.grid import PLANNED_LINE
from fire_sim.crews import work
from fire_sim.crews.records import CrewState, EpisodeStatus
from fire_sim.crews.state import RouteStep
from fire_sim.episode import forecasts
from fire_sim.episode.incident import EpisodeSnapshot, ForecastSnapshot, ForecastSummary, Incident
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import TaskState
from fire_sim.fire.snapshot import restore_fire, save_fire
from fire_sim.fire.spread import Fire
from fire_sim.jit import RecordArray, jitable, kernel
from fire_sim.jit.records import copy_fields

_NO_STEPS, _NO_CELLS = RouteStep.create_array(0), np.zeros(0, np.int32)
_NO_FORECAST = ForecastSnapshot(ForecastSummary.create_zeroed(), _NO_CELLS, _NO_CELLS)
_INITIAL_STATUS = EpisodeStatus.create_zeroed()
_INITIAL_TASK_STATE = TaskState.create_zeroed()


def snapshot(episode: Episode) -> Incident:
    """Return an incident that starts from the current state of `episode`.

    Any function that accepts an incident can continue from it, any number of times. `episode` is
    not modified. A recording of the new incident contains only the events after the snapshot.
    """
    start = save_state(episode)
    start.status.event_count = 0
    return dataclasses.replace(episode.incident, start=start)


def save_state(episode: Episode) -> EpisodeSnapshot:
    """Return a copy of the mutable state of `episode`, for `restore_state`."""
    crews = episode.crews[: episode.parameters.crew_count].copy()
    routes = zip(episode.routes, crews["route_length"].tolist(), strict=False)
    steps = np.concatenate([_NO_STEPS, *(route[:length] for route, length in routes)])
    return EpisodeSnapshot(
        save_fire(episode.fire),
        _save_forecast(episode),
        episode.status.copy(),
        crews,
        RouteStep.convert_to_array(steps),
        steps["cell"][episode.fire.cell_flags[steps["cell"]] & PLANNED_LINE != 0],
        episode.task_state.copy(),
    )


def create_dispatch_snapshot(
    fire: Fire, tick: int, crews: RecordArray[CrewState]
) -> EpisodeSnapshot:
    """Return the state in which `crews` are dispatched to `fire` at `tick`, without a forecast."""
    status = _INITIAL_STATUS.copy()
    status.now, status.last_cut_tick = tick, crews["busy_until"].max(initial=tick)
    return EpisodeSnapshot(
        save_fire(fire), _NO_FORECAST, status, crews, _NO_STEPS, _NO_CELLS, _INITIAL_TASK_STATE
    )


def add_initial_forecast(episode: Episode) -> Incident:
    """Return `episode.incident` with its first forecast, so that each `reset` can reuse that."""
    _compute_initial_forecast(episode)
    start = episode.start._replace(forecast=_save_forecast(episode))
    return dataclasses.replace(episode.incident, start=start)


def _save_forecast(episode: Episode) -> ForecastSnapshot:
    cells = episode.forecast_cells[: episode.forecast_summary.cell_count].copy()
    return ForecastSnapshot(episode.forecast_summary.copy(), cells, episode.forecast.take(cells))


@kernel
def _compute_initial_forecast(episode: Episode) -> None:
    restore_fire(episode.fire, episode.start.fire)
    copy_fields(episode.status, episode.start.status)
    forecasts.compute_forecast(episode)


@jitable
def restore_state(episode: Episode, saved: EpisodeSnapshot) -> None:
    """Set the mutable state of `episode` to `saved`, which must be from the same incident."""
    for crew_index in range(len(episode.crews)):
        work.clear_route(episode, crew_index)
    restore_fire(episode.fire, saved.fire)
    copy_fields(episode.status, saved.status)
    forecasts.clear_forecast(episode)
    for index in range(len(saved.forecast.cells)):
        cell, tick = saved.forecast.cells[index], saved.forecast.ticks[index]
        forecasts.set_arrival_tick(episode, cell, tick)
    copy_fields(episode.forecast_summary, saved.forecast.summary)
    route_offset = 0
    for crew_index in range(len(saved.crews)):
        episode.crews[crew_index] = saved.crews[crew_index]
        crew = episode.crews[crew_index]
        for step in range(crew.route_length):
            episode.routes[crew_index, step] = saved.routes[route_offset + step]
        route_offset += crew.route_length
        if not crew.cell:  # At dispatch, 0 means the incident's default start cell.
            crew.cell = crew.previous_cell = episode.parameters.start_cell
            if episode.rules.cuts_every_cell:
                work.apply_cut(episode, crew_index, crew.cell)
    for planned_cell in saved.planned_cells:
        episode.fire.cell_flags[planned_cell] |= PLANNED_LINE
    copy_fields(episode.task_state, saved.task_state)
