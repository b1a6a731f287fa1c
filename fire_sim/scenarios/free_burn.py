"""Simulation of one fire without crews."""

import time
from dataclasses import dataclass

import numpy as np

from fire_sim.core.notebook import render_png
from fire_sim.core.validation import InputError
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread
from fire_sim.fire.arrival_times import compute_burn_minutes
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import Array
from fire_sim.scenarios.initial_conditions import InitialConditions, sample_initial_conditions
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import create_fire_rng


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The result of simulating one fire without crews."""

    initial_conditions: InitialConditions
    arrival_min: Array
    """The minutes from ignition until each (row, col) ignited, or NaN if it never did."""
    burnt_out_min: Array
    """The minutes from ignition until each (row, col) burnt out, or NaN if it never ignited."""
    burnt_cells: int
    escaped: bool
    seconds: float
    """The wall-clock time of the spread computation, excluding setup."""

    def __repr__(self) -> str:
        rows, cols = self.arrival_min.shape
        status = "reached the edge" if self.escaped else "inside the edge"
        return f"<Simulation: {self.burnt_cells:,} cells burnt of {rows} x {cols}, {status}>"

    def _repr_png_(self) -> bytes:
        return render_png(self)


def run_simulation(scenario: Scenario, seed: int, minutes: float | None) -> Simulation:
    """Simulate a fire for `minutes`, or until it is out. Reaching the edge does not stop it."""
    if minutes is not None and not 0 <= minutes < np.inf:
        raise InputError(f"minutes must be a finite number >= 0, got {minutes}")
    fixed_scenario = scenario.with_fixed_ignition()
    conditions = sample_initial_conditions(
        fixed_scenario, create_fire_rng("test", 0, seed), use_test_region=True
    )
    fire = Workspace().prepare_fire(conditions.terrain, conditions.physics)
    end_tick = NEVER if minutes is None else conditions.clock.convert_to_tick(minutes)
    spread.run_fire(
        fire, conditions.ignition_cell, 0, NEVER, True
    )  # exclude kernel loading from the timing
    start_time = time.perf_counter()
    spread.run_fire(fire, conditions.ignition_cell, end_tick, NEVER, True)
    seconds = time.perf_counter() - start_time
    if fire.counters.now == NEVER - 1:
        raise InputError(
            f"the fire was still burning at the maximum tick ({NEVER - 1:,}); "
            "raise pace or the fuels' spread"
        )
    tick_min = conditions.clock.tick_min
    cell_minutes = (
        compute_burn_minutes(fire, tick_min),
        compute_burn_minutes(fire, tick_min, burnt_out=True),
    )
    escaped = bool(fire.counters.escaped_at != NEVER)
    return Simulation(conditions, *cell_minutes, int(fire.counters.ignited_count), escaped, seconds)
