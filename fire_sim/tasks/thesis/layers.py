"""The observation of the thesis task, which is the whole map in three binary layers."""

from fire_sim.core import grid
from fire_sim.crews.state import LOST
from fire_sim.episode.state import Episode
from fire_sim.fire import spread
from fire_sim.jit import Array, inline

LAYERS = "crew", "burning", "not cut"
MOVES = "north", "south", "east", "west"


@inline
def fill_layers(episode: Episode, layers: Array) -> None:
    """Write the observation to `layers`, a flattened `[layer, row, col]` array."""
    fire, crew, stride = episode.fire, episode.crews[0], episode.fire.terrain.stride
    cell_count = len(layers) // len(LAYERS)
    burning_offset, not_cut_offset = cell_count, 2 * cell_count
    for index in range(len(layers)):
        layers[index] = index >= not_cut_offset
    layers[_get_unpadded_index(crew.cell, stride)] = crew.state != LOST
    for cell in fire.dirty_cells[: fire.counters.dirty_count]:
        index = _get_unpadded_index(cell, stride)
        layers[burning_offset + index] = spread.is_burning(fire, cell)
        layers[not_cut_offset + index] = fire.cell_flags[cell] & grid.CUT == 0


@inline
def _get_unpadded_index(cell: int, stride: int) -> int:
    """Return the index of `cell` in a flattened map without padding."""
    row, col = grid.get_position(cell, stride)
    return row * (stride - 2) + col
