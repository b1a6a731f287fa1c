"""An incident: the immutable description of one fire, and the state from which episodes start."""

from dataclasses import dataclass
from typing import NamedTuple

from fire_sim.crews.kinds import Crew
from fire_sim.crews.records import CrewState, EpisodeStatus, IncidentParameters
from fire_sim.crews.rules import Rules
from fire_sim.crews.state import RouteStep
from fire_sim.crews.traversal_costs import TraversalCosts
from fire_sim.episode.task_state import TaskState
from fire_sim.fire.behaviour import Physics
from fire_sim.fire.physics import Clock
from fire_sim.fire.snapshot import FireSnapshot
from fire_sim.jit import Array, Record, RecordArray
from fire_sim.world.landscape import Landscape
from fire_sim.world.terrain import Terrain
from fire_sim.world.weather import Weather


class WeatherReport(Record):
    """The weather of one period as it is reported to crews, including the forecast error."""

    pace: float  # the spread rate of the fire's head divided by the cutting speed
    downwind: float  # a bearing, in radians clockwise from north
    wind: float  # the wind speed, normalised for use as an input


class ForecastSummary(Record):
    """The metadata of the latest forecast, and the current weather report."""

    cell_count: int  # the number of valid entries in `Episode.forecast_cells`
    period: int  # the weather period when the forecast was computed
    spot_fire_count: int  # the number of spot fires when the forecast was computed
    created_at: int  # the tick at which the forecast was computed
    earliest_refresh_tick: int  # for a new forecast, once `period` or the spot fires change
    expiry_tick: int  # the tick from which a new forecast is due in any case
    log_rate_correction: float  # a task's estimate of ln(true rate / forecast rate), or 0
    wind_correction: float  # a task's estimate of the error in the wind's bearing, in radians
    pace: float  # this and the next two are copied from the current `WeatherReport`
    downwind: float
    wind: float
    heading: float  # the bearing in which the fire's centroid will move, in radians
    drift: float  # the distance that it will move while the fire's area triples, in fire radii


class ForecastSnapshot(NamedTuple):
    """A sparse copy of a forecast: the fire is expected at `cells[i]` at `ticks[i]`."""

    summary: ForecastSummary
    cells: Array
    ticks: Array


class EpisodeSnapshot(NamedTuple):
    """A copy of all mutable state of an episode."""

    fire: FireSnapshot
    forecast: ForecastSnapshot
    status: EpisodeStatus
    crews: RecordArray[CrewState]
    routes: RecordArray[RouteStep]  # the routes of all crews, concatenated
    planned_cells: Array  # the cells that have the `PLANNED_LINE` flag
    task_state: TaskState


@dataclass(frozen=True, eq=False, repr=False)
class Incident:
    """A fire with its map, weather and crews. Controllers and threads can share one incident."""

    landscape: Landscape
    traversal_costs: TraversalCosts
    weather: tuple[Weather, ...]
    clock: Clock
    physics: Physics
    forecast_physics: Physics
    """The physics that forecasts use."""
    rules: Rules
    parameters: IncidentParameters
    start: EpisodeSnapshot
    weather_reports: RecordArray[WeatherReport]
    excess_value: Array
    assets: Array
    team: tuple[Crew, ...]
    pace: float

    def __repr__(self) -> str:
        (row_count, col_count), ignited_count = (
            self.landscape.shape,
            len(self.start.fire.ignited_cells),
        )
        return (
            f"<Incident: {ignited_count:,} cells alight on {row_count} x {col_count}, "
            f"{len(self.team)} crews, pace {self.pace:.2f}>"
        )

    @property
    def terrain(self) -> Terrain:
        """The landscape in the padded layout that kernels use."""
        return self.traversal_costs.terrain
