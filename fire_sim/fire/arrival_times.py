"""Maps of ignition and burnout times."""

import numpy as np

from fire_sim.core import grid
from fire_sim.fire import spread
from fire_sim.fire.spread import Fire
from fire_sim.jit import Array, kernel


def compute_burn_minutes(fire: Fire, tick_min: float, burnt_out: bool = False) -> Array:
    """Return a map of ignition minutes, or burnout minutes if `burnt_out`; NaN if unburnt."""
    minutes = np.empty(len(fire.cell_flags), np.float32)
    _fill_minutes(fire, tick_min, burnt_out, minutes)
    return grid.view_as_map(minutes, fire.terrain.stride)


@kernel
def _fill_minutes(fire: Fire, tick_min: float, burnt_out: bool, minutes: Array) -> None:
    for cell in range(len(minutes)):
        minutes[cell] = np.nan
        if fire.cell_flags[cell] & grid.IGNITED:
            tick = spread.get_burnout_tick(fire, cell) if burnt_out else fire.cells[cell].ignited_at
            minutes[cell] = tick * tick_min
