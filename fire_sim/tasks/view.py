"""The observable state of an episode, as user-defined functions receive it."""

import math
from collections.abc import Mapping

import numpy as np

from fire_sim.core import grid
from fire_sim.crews.kinds import Crew
from fire_sim.crews.state import LOST
from fire_sim.episode.state import CONTAINED, Episode
from fire_sim.jit import Array
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.world.fuels import Fuel
from fire_sim.world.weather import Weather


class View:
    """What the active crew can observe at a decision. It is valid until the episode advances.

    Positions are (row, col), with row 0 in the north. A map is a new array indexed by (row, col),
    computed on each access. Compiled functions can read all but `fuels`, `team` and `weather`.
    """

    def __init__(self, episode: Episode, inputs: Mapping[str, float], first_subgoal: bool) -> None:
        self._episode, incident = episode, episode.incident
        self._tick_min, self.cell_size_m = incident.clock.tick_min, incident.landscape.cell_size_m
        self.inputs = inputs
        """The placement network's inputs, by name."""
        self.first_subgoal = first_subgoal
        """Whether the crew will drive to this subgoal without cutting, and start its line there."""

    @property
    def crew(self) -> int:
        """The index of the active crew, which is the one that needs a subgoal."""
        return int(self._episode.status.active_crew)

    @property
    def team(self) -> tuple[Crew, ...]:
        """Each crew's kind, speeds and time of arrival."""
        return self._episode.incident.team

    @property
    def position(self) -> tuple[int, int]:
        """The position of the active crew."""
        episode = self._episode
        return grid.get_position(episode.crews[self.crew].cell, episode.fire.terrain.stride)

    @property
    def positions(self) -> list[tuple[int, int] | None]:
        """Each crew's position or arrival position, or None if it is lost or hidden."""
        episode = self._episode
        return [
            grid.get_position(episode.crews[index].cell, episode.fire.terrain.stride)
            if episode.crews[index].state != LOST
            and (episode.status.observes_teammates or index == self.crew)
            else None
            for index in range(episode.parameters.crew_count)
        ]

    @property
    def minutes(self) -> float:
        """The time since dispatch, in minutes."""
        ticks = self._episode.status.now - self._episode.parameters.dispatch_tick
        return float(ticks * self._tick_min)

    @property
    def weather(self) -> tuple[Weather, ...]:
        """The reported weather periods so far, with `start_min` measured from ignition."""
        incident = self._episode.incident
        weather_by_tick = {
            incident.clock.get_weather_start_tick(row): row for row in incident.weather
        }
        reported = incident.weather_reports["downwind"][: self._episode.fire.counters.period + 1]
        return tuple(
            row.replace(wind_from_deg=(math.degrees(downwind) + 180) % 360, file_end=None)
            for row, downwind in zip(
                incident.clock.scale_weather_times([*weather_by_tick.values()][: len(reported)]),
                reported,
                strict=True,
            )
        )

    @property
    def downwind(self) -> float:
        """The reported direction towards which the wind blows, in radians clockwise from north."""
        return float(self._episode.forecast_summary.downwind)

    @property
    def pace(self) -> float:
        """The reported ratio of the head's speed to a dozer's cutting speed, both in grass."""
        return float(self._episode.forecast_summary.pace)

    @property
    def centre(self) -> tuple[float, float]:
        """The centroid of the fire to which the active crew is assigned."""
        return float(get_active_cluster(self._episode).row), float(
            get_active_cluster(self._episode).col
        )

    @property
    def radius(self) -> float:
        """The radius in cells of a disc of that fire's area."""
        return float(get_active_cluster(self._episode).radius)

    @property
    def burnt_cells(self) -> int:
        """The number of cells that have ignited so far."""
        return int(self._episode.fire.counters.ignited_count)

    @property
    def cut_cells(self) -> int:
        """The number of cells of fireline cut so far."""
        return int(self._episode.status.cut_cell_count)

    @property
    def crews_lost(self) -> int:
        """The number of crews lost so far."""
        return int(self._episode.status.lost_crew_count)

    @property
    def contained(self) -> bool:
        """Whether the episode has ended with the fire contained."""
        return bool(self._episode.status.outcome == CONTAINED)

    @property
    def reward(self) -> float:
        """The built-in reward, which is 0 until the episode has ended."""
        return float(self._episode.status.total_reward)

    @property
    def fuels(self) -> Mapping[str, Fuel]:
        """The map's fuel classes, by name."""
        return self._episode.incident.landscape.fuels

    @property
    def fuel(self) -> Array:
        """A map of each cell's index in `fuels`, which is over 250 where there is no data."""
        terrain = self._episode.fire.terrain
        return grid.view_as_map(terrain.cell_properties, terrain.stride)["fuel"].copy()

    @property
    def elevation_m(self) -> Array:
        """A map of elevations in metres, which are all 0 on a flat landscape."""
        return self._compute_scaled_map(self._episode.fire.terrain.heights, self.cell_size_m)

    @property
    def values(self) -> Array:
        """A map of the cost of losing each cell, where the default cost is 1."""
        return self._compute_scaled_map(self._episode.excess_value, 1.0) + 1

    @property
    def ignited(self) -> Array:
        """A map of the cells that burn or have burnt."""
        return self._compute_flag_map(grid.IGNITED)

    @property
    def burning(self) -> Array:
        """A map of the cells that burn now."""
        fire = self._episode.fire
        out_at = grid.view_as_map(fire.cells, fire.terrain.stride)["burnt_out_at"]
        return self.ignited & (out_at > fire.counters.now)

    @property
    def line(self) -> Array:
        """A map of finished fireline."""
        return self._compute_flag_map(grid.CUT)

    @property
    def barriers(self) -> Array:
        """A map of fireline and of ground that does not burn."""
        return self._compute_flag_map(grid.BARRIER)

    @property
    def forecast(self) -> Array:
        """A map of time to forecast ignition, in grass cutting times; inf beyond the horizon."""
        episode, stride = self._episode, self._episode.fire.terrain.stride
        forecast_ticks = (
            grid.view_as_map(episode.forecast, stride) * episode.status.observes_forecast
        )
        ignition_ticks = np.maximum(grid.view_as_map(episode.fire.cells, stride)["ignited_at"], 1)
        ticks = np.where(self.ignited, ignition_ticks, forecast_ticks)
        time_remaining = (ticks - episode.status.now) / episode.parameters.cut_ticks
        return np.where(ticks > 0, time_remaining, np.inf)

    def _compute_flag_map(self, flag: int) -> Array:
        """Return a boolean map of the cells that have `flag` set."""
        fire = self._episode.fire
        return np.asarray(grid.view_as_map(fire.cell_flags, fire.terrain.stride) & flag != 0)

    def _compute_scaled_map(self, cell_values: Array, factor: float) -> Array:
        """Return `cell_values` times `factor` as a map. An empty array represents all zeros."""
        fire = self._episode.fire
        values = cell_values if len(cell_values) else np.zeros(len(fire.cell_flags), np.float32)
        return grid.view_as_map(values, fire.terrain.stride).astype(np.float64) * factor
