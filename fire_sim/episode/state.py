"""The state of an episode. The other modules of this package operate on it."""

from dataclasses import dataclass, field

from fire_sim.crews.state import CrewContext
from fire_sim.episode.incident import EpisodeSnapshot, ForecastSummary, Incident, WeatherReport
from fire_sim.episode.planner_state import PolarGrid
from fire_sim.episode.task_state import TaskState
from fire_sim.jit import Array, RecordArray
from fire_sim.jit.pointers import PYTHON_ONLY

RUNNING, CONTAINED, ESCAPED, DIED_OUT, TIMEOUT = range(5)
"""The values of `EpisodeStatus.outcome`."""


@dataclass(frozen=True, eq=False, repr=False)
class Episode(CrewContext):
    """A running incident. A copy made by `dataclasses.replace` shares the unreplaced buffers."""

    forecast_cells: Array  # the cells that have an arrival tick in `forecast`
    forecast_summary: ForecastSummary
    weather_reports: RecordArray[WeatherReport]  # [weather period]
    assets: Array  # the high-value cells that crews observe
    task_state: TaskState
    polar_grid: PolarGrid
    start: EpisodeSnapshot  # the state that `reset` restores
    incident: Incident = field(metadata=PYTHON_ONLY)
