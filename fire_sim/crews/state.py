"""Crew states, routes, events, and the part of an episode that crews act on."""

from dataclasses import dataclass

from fire_sim.core.search import SearchBuffers
from fire_sim.crews.records import CrewState, EpisodeStatus, IncidentParameters
from fire_sim.crews.rules import Rules
from fire_sim.crews.traversal_costs import TraversalCosts
from fire_sim.fire.spread import Fire
from fire_sim.jit import Array, Record, RecordArray, inline
from fire_sim.jit.pointers import PointerStruct
from fire_sim.jit.records import Int32, RecordMatrix

READY, WORKING, STOOD_DOWN, LOST, EN_ROUTE = range(5)
"""The values of `CrewState.state`. A crew that is `EN_ROUTE` is off the map, so it cannot be
caught, and is deployed at its `cell` at the tick `busy_until`."""


class RouteStep(Record):
    """One step of a route: the cell that it enters, and the direction in which it does so."""

    cell: Int32
    direction: Int32


MOVED, CUT_CELL, CAUGHT, PLACED, REFINED, ARRIVED, FLED = range(7)
"""The values of `Event.kind`."""


class Event(Record):
    """One entry of the event log."""

    tick: Int32
    crew: Int32
    kind: Int32
    cell: Int32


@dataclass(frozen=True, eq=False, repr=False)
class CrewContext(PointerStruct):
    """The part of an episode that crews act on."""

    fire: Fire
    forecast_fire: Fire  # the buffers in which forecasts are simulated
    rules: Rules
    parameters: IncidentParameters
    status: EpisodeStatus
    traversal_costs: TraversalCosts
    excess_value: Array  # [cell]: its value minus 1; empty if every cell has the value 1
    forecast: Array  # [cell]: the forecast arrival tick of the fire, or 0 if there is none
    crews: RecordArray[CrewState]
    routes: RecordMatrix[RouteStep]  # [crew, step]
    search: SearchBuffers
    events: RecordArray[Event]  # empty unless the episode is being recorded


@inline
def log_event(episode: CrewContext, crew_index: int, kind: int, cell: int) -> None:
    """Count an event, and append it to `episode.events` if that has capacity left."""
    status = episode.status
    if status.event_count < len(episode.events):
        event = episode.events[status.event_count]
        event.tick, event.crew, event.kind, event.cell = status.now, crew_index, kind, cell
    status.event_count += 1
