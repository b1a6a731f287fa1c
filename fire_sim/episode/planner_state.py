"""The records of the planner task, for which the episode allocates memory."""

from typing import Annotated

import numpy as np

from fire_sim.jit import Array, Record

BEARING_COUNT, RADIUS_COUNT = 32, 18
MAX_RADIUS_STEP = 4
"""How many radii of the polar grid a line can cross between two neighbouring bearings."""
MAX_CANDIDATES, CANDIDATE_INPUT_COUNT = 64, 18

_GRID_SHAPE = BEARING_COUNT, RADIUS_COUNT


class AnchorCandidate(Record):
    """A cell at which the active crew could start its line."""

    cell: int
    score: float  # under the crew's action; a refinement network adds to it
    inputs: Annotated[Array, np.float32, CANDIDATE_INPUT_COUNT]


class PolarGrid(Record):
    """Samples of the map round one fire, by bearing from its head and by radius.

    This is scratch memory, which snapshots do not include.
    """

    radii: Annotated[Array, np.float32, RADIUS_COUNT]  # in cells
    # In cells, from each radius to those within MAX_RADIUS_STEP of it on the next bearing.
    step_lengths: Annotated[Array, np.float32, (RADIUS_COUNT, 2 * MAX_RADIUS_STEP + 1)]
    cells: Annotated[Array, np.int32, _GRID_SHAPE]  # 0 where the crew cannot start a line
    arrival_ticks: Annotated[Array, np.float32, _GRID_SHAPE]  # from now; negative if unusable
    cut_ticks: Annotated[Array, np.float32, _GRID_SHAPE]  # for each cell of line
    # By side, bearings from the anchor and radius: the earliest time at which a line gets there,
    # and the area that it then encloses.
    line_ticks: Annotated[Array, np.float32, (2, *_GRID_SHAPE)]
    line_areas: Annotated[Array, np.float32, (2, *_GRID_SHAPE)]
