"""The thesis task's implementation of `fire_sim.tasks.interface.Task`. Actions index `MOVES`."""

from fire_sim.core import grid
from fire_sim.core.grid import EAST, NORTH, SOUTH, WEST
from fire_sim.core.random_numbers import sample_integer
from fire_sim.episode import commands, loop
from fire_sim.episode.state import Episode
from fire_sim.fire import spread
from fire_sim.jit import Array, inline, jitable
from fire_sim.jit.module_arguments import register_module_argument
from fire_sim.tasks.thesis.layers import fill_layers

_MOVES_PER_SIDE = 3
_MAX_REMAINING_MOVES = 20

advance = loop.advance
register_module_argument(__name__)


@inline
def fill_observation(episode: Episode, crew_index: int, inputs: Array) -> None:
    fill_layers(episode, inputs)


@inline
def apply_discrete_action(
    episode: Episode, crew_index: int, action_table: Array, action_index: int
) -> None:
    commands.move_one_cell(episode, crew_index, action_index)


@jitable
def get_demonstration_action(episode: Episode, rng_state: Array) -> int:
    """Return a random one of the two clockwise moves of the crew's quadrant.

    If that move leads to a burning cell, return the other one.
    """
    cell, stride = episode.crews[0].cell, episode.fire.terrain.stride
    row, col = grid.get_position(cell, stride)
    centre_row, centre_col = grid.get_position(episode.parameters.ignition_cell, stride)
    south, east = row - centre_row, col - centre_col
    if east >= 0 and south > 0:
        move, alternative = SOUTH, WEST
    elif east > 0 and south <= 0:
        move, alternative = SOUTH, EAST
    elif east <= 0 and south < 0:
        move, alternative = NORTH, EAST
    else:
        move, alternative = NORTH, WEST
    if sample_integer(rng_state, 2):
        move, alternative = alternative, move
    return (
        alternative
        if spread.is_burning(episode.fire, grid.get_neighbour(cell, move, stride))
        else move
    )


@jitable
def compute_potential(episode: Episode) -> float:
    """Return a potential that increases from 0 to 1 as the remaining work decreases.

    The work is the number of moves to the nearest cell side between fire and fuel, plus
    `_MOVES_PER_SIDE` for each such side.
    """
    fire, stride = episode.fire, episode.fire.terrain.stride
    crew_row, crew_col = grid.get_position(episode.crews[0].cell, stride)
    open_side_count, min_distance = 0, 0
    for cell in fire.ignited_cells[: fire.counters.ignited_count]:
        for direction in range(4 * spread.is_burning(fire, cell)):
            adjacent_cell = grid.get_neighbour(cell, direction, stride)
            if fire.cell_flags[adjacent_cell] & grid.FUEL:
                row, col = grid.get_position(adjacent_cell, stride)
                distance = abs(row - crew_row) + abs(col - crew_col)
                min_distance = min(min_distance, distance) if open_side_count else distance
                open_side_count += 1
    return max(1 - (_MOVES_PER_SIDE * open_side_count + min_distance) / _MAX_REMAINING_MOVES, 0.0)
