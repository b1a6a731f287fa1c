"""The reusable buffers in which one thread simulates episodes.

The buffers cover the whole map, but start as untouched zero pages, and each fire resets only the
cells that it changed. The cost of an episode therefore depends on the fire's size, not the map's.
"""

import threading
from typing import NamedTuple

import numpy as np

from fire_sim.core.out_of_memory import translate_memory_error
from fire_sim.core.search import SearchBuffers, create_search_buffers
from fire_sim.crews.records import CrewState, EpisodeStatus
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.crews.state import Event, RouteStep
from fire_sim.episode.incident import ForecastSummary, Incident
from fire_sim.episode.planner_state import PolarGrid
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import TaskState
from fire_sim.fire import spread
from fire_sim.fire.behaviour import Physics
from fire_sim.fire.spread import CellState, Fire
from fire_sim.fire.timing_wheel import FireCounters, HeatSlot
from fire_sim.jit import Array, RecordArray
from fire_sim.jit.records import RecordMatrix
from fire_sim.world.terrain import Terrain

MAX_ROUTE_STEPS = 512


class _EpisodeBuffers(NamedTuple):
    """The fields of an `Episode` that all incidents on maps of one size can reuse."""

    status: EpisodeStatus
    forecast_summary: ForecastSummary
    forecast: Array
    forecast_cells: Array
    crews: RecordArray[CrewState]
    routes: RecordMatrix[RouteStep]
    search: SearchBuffers
    events: RecordArray[Event]
    task_state: TaskState
    polar_grid: PolarGrid


class Workspace:
    """The buffers for one fire or episode at a time. Loading another invalidates the previous."""

    _buffers: _EpisodeBuffers  # allocated by the first `load`

    def __init__(self) -> None:
        self._fire: Fire | None = None
        self._episode: Episode | None = None
        self._incident: Incident | None = None

    def prepare_fire(self, terrain: Terrain, physics: Physics) -> Fire:
        """Return a fire on `terrain` with `physics`, which the caller must then start."""
        self._incident, self._fire = None, _reuse_or_allocate_fire(self._fire, terrain, physics)
        return self._fire

    def load(self, incident: Incident) -> Episode:
        """Return an episode of `incident`, which can be reset and run any number of times."""
        previous, terrain = self._episode, incident.terrain
        if previous is not None and incident is self._incident:
            return previous
        fire = self.prepare_fire(terrain, incident.physics)
        # Forecasts modify their periods temporarily, so threads cannot share the incident's.
        physics = incident.forecast_physics
        physics = physics._replace(periods=physics.periods.copy())
        forecast_fire = _reuse_or_allocate_fire(
            previous.forecast_fire if previous else None, terrain, physics
        )
        if previous is None or len(previous.forecast) != len(terrain.cell_flags):
            self._buffers = _allocate_buffers(len(terrain.cell_flags))
        buffers = self._buffers
        self._episode = Episode(
            incident=incident,
            rules=incident.rules,
            parameters=incident.parameters,
            traversal_costs=incident.traversal_costs,
            excess_value=incident.excess_value,
            assets=incident.assets,
            weather_reports=incident.weather_reports,
            start=incident.start,
            fire=fire,
            forecast_fire=forecast_fire,
            status=buffers.status,
            forecast_summary=buffers.forecast_summary,
            forecast=buffers.forecast,
            forecast_cells=buffers.forecast_cells,
            crews=buffers.crews,
            routes=buffers.routes,
            search=buffers.search,
            events=buffers.events,
            task_state=buffers.task_state,
            polar_grid=buffers.polar_grid,
        )
        self._incident = incident
        return self._episode


@translate_memory_error()
def _reuse_or_allocate_fire(previous: Fire | None, terrain: Terrain, physics: Physics) -> Fire:
    """Return a fire on `terrain` that reuses the buffers of `previous` if their size matches."""
    cell_count = len(terrain.cell_flags)
    if previous is None or len(previous.cell_flags) != cell_count:
        return Fire(
            terrain,
            physics,
            cell_flags=terrain.cell_flags.copy(),
            cells=CellState.create_array(cell_count),
            front=HeatSlot.create_array(spread.compute_slot_capacity(cell_count)),
            ignited_cells=np.zeros(cell_count, np.int32),
            dirty_cells=np.zeros(cell_count, np.int32),
            counters=FireCounters.create_zeroed(),
        )
    if previous.terrain is not terrain:
        previous.cell_flags[:] = terrain.cell_flags
    return previous._replace(terrain=terrain, physics=physics)


@translate_memory_error()
def _allocate_buffers(cell_count: int) -> _EpisodeBuffers:
    return _EpisodeBuffers(
        status=EpisodeStatus.create_zeroed(),
        forecast_summary=ForecastSummary.create_zeroed(),
        forecast=np.zeros(cell_count, np.int32),
        forecast_cells=np.zeros(cell_count, np.int32),
        crews=CrewState.create_array(MAX_CREWS),
        routes=RouteStep.create_matrix(MAX_CREWS, MAX_ROUTE_STEPS),
        search=create_search_buffers(cell_count),
        events=Event.create_array(0),
        task_state=TaskState.create_zeroed(),
        polar_grid=PolarGrid.create_zeroed(),
    )


class ThreadLocalWorkspace(threading.local):
    """A holder whose `workspace` attribute is a separate `Workspace` in each thread."""

    def __init__(self) -> None:
        self.workspace = Workspace()
