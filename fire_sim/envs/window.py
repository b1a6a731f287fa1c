"""The square window around the active crew, which frames map observations and cell actions."""

import math

import numpy as np
from pydantic import Field

from fire_sim.core import grid
from fire_sim.core.validation import Settings
from fire_sim.envs.map_layers import MAP_LAYERS, fill_map_layers
from fire_sim.episode.state import Episode
from fire_sim.jit import Array
from fire_sim.scenarios.model import Scenario

_DEFAULT_WIDTH_IN_RADII = 12


class Window(Settings):
    """A window with north at the top, and the crew at pixel `(window // 2, window // 2)`."""

    window: int = Field(ge=4, le=1024)
    """The side of the window, in pixels."""
    cells_per_pixel: int = Field(ge=1, le=2500)
    """The side of a pixel, in cells."""

    @classmethod
    def from_scenario(cls, scenario: Scenario, window: int, cells_per_pixel: int | None) -> Window:
        """Create a window that by default spans about 12 radii of the fire at dispatch, or more."""
        validated = cls(
            window=window, cells_per_pixel=1 if cells_per_pixel is None else cells_per_pixel
        )
        width_cells = _DEFAULT_WIDTH_IN_RADII * math.sqrt(scenario.dispatch_cells / math.pi)
        return validated.replace(
            cells_per_pixel=cells_per_pixel or max(round(width_cells / validated.window), 1)
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of a map observation: (layer count, height, width)."""
        return len(MAP_LAYERS), self.window, self.window

    def observe_local_map(self, episode: Episode, first_subgoal: bool) -> Array:
        """Return the layers of the window that is centred on the active crew."""
        half_width = self.window // 2 * self.cells_per_pixel + self.cells_per_pixel // 2
        row, col = _get_crew_position(episode)
        top_left = row - half_width, col - half_width
        all_crews = bool(episode.status.observes_teammates)
        return self._create_layers(
            episode, top_left, self.cells_per_pixel, first_subgoal, all_crews
        )

    def observe_global_map(self, episode: Episode, first_subgoal: bool) -> Array:
        """Return the layers scaled to cover the whole map, with all crews visible."""
        cells_per_pixel = math.ceil(max(episode.incident.landscape.shape) / self.window)
        return self._create_layers(episode, (0, 0), cells_per_pixel, first_subgoal, True)

    def find_cell(self, episode: Episode, pixel_offset: Array) -> int:
        """Return the cell `pixel_offset` pixels (south, east) of the crew, clamped to the map."""
        position = np.rint(_get_crew_position(episode) + pixel_offset * self.cells_per_pixel)
        row, col = position.clip(0, np.subtract(episode.incident.landscape.shape, 1)).tolist()
        return grid.get_cell_index(int(row), int(col), episode.fire.terrain.stride)

    def _create_layers(
        self,
        episode: Episode,
        top_left: tuple[int, int],
        cells_per_pixel: int,
        first_subgoal: bool,
        all_crews: bool,
    ) -> Array:
        layers, spread_rates = np.zeros(self.shape, np.uint8), np.zeros(256)
        fuels = episode.incident.landscape.fuels.values()
        spread_rates[: len(fuels)] = [fuel.spread for fuel in fuels]
        fill_map_layers(
            episode, top_left, cells_per_pixel, first_subgoal, all_crews, spread_rates, layers
        )
        return layers


def _get_crew_position(episode: Episode) -> tuple[int, int]:
    cell = episode.crews[episode.status.active_crew].cell
    return grid.get_position(cell, episode.fire.terrain.stride)
