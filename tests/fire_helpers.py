"""Helpers that simulate a fire without crews, with firelines cut at fixed ticks."""

import numpy as np

from fire_sim.core import grid
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import kernel
from fire_sim.scenarios.initial_conditions import sample_initial_conditions


@kernel
def _burn_with_cuts(fire, ignition, ticks, cells, widths_m):
    spread.start_fire(fire, ignition)
    for index in range(len(ticks)):
        spread.advance_fire(fire, ticks[index] - 1, NEVER, True)
        # Only the thesis task cuts burnt cells, and it has no breaches.
        lacks_width = fire.physics.hazards.breaches and fire.cell_flags[cells[index]] & grid.IGNITED
        if not (spread.is_burning(fire, cells[index]) or lacks_width):
            spread.cut_cell(fire, cells[index], widths_m[index])
    spread.advance_fire(fire, NEVER, NEVER, True)


def burn_with_cuts(fire, ignition, ticks, cells, widths_m=4.0):
    """Cut each of `cells` before its tick unless it is burning, and run until the fire is out."""
    cuts = np.broadcast_arrays(ticks, cells, np.asarray(widths_m, float))
    _burn_with_cuts(fire, ignition, *map(np.array, cuts))


def create_unstarted_fire(scenario, seed=0):
    """Return the initial conditions of `scenario`, and a `Fire` that has not been started."""
    conditions = sample_initial_conditions(scenario, np.random.default_rng(seed), False)
    return conditions, Workspace().prepare_fire(conditions.terrain, conditions.physics)


def get_ignition_ticks(fire):
    """Return the ignition tick of each padded cell, or -1 if it has not ignited."""
    return np.where(fire.cell_flags & grid.IGNITED, fire.cells["ignited_at"], -1)
