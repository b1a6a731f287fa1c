"""Monte Carlo estimation of each cell's burn probability on one map."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fire_sim.core import grid
from fire_sim.core.threads import ThreadPool
from fire_sim.core.validation import InputError, require_memory
from fire_sim.episode.workspace import ThreadLocalWorkspace
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import Array
from fire_sim.scenarios.initial_conditions import BYTES_PER_CELL, sample_initial_conditions
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import create_fire_rng
from fire_sim.world.landscape import NO_DATA, Landscape

MAX_RUNS = 1_000_000


@dataclass(frozen=True, eq=False)
class BurnProbability:
    """The result of simulating many fires on one map without crews."""

    landscape: Landscape
    probability: Array
    """The fraction of runs in which each (row, col) burnt, or NaN where the map has no data."""
    ignitions: Array
    """The (row, col) of each run's ignition."""
    burnt_cells: Array
    """The number of cells that burnt in each run."""
    escaped: Array
    """Whether each run's fire reached the edge of the map."""


def estimate_burn_probability(
    scenario: Scenario,
    runs: int,
    seed: int,
    minutes: float | None,
    random_ignitions: bool,
    threads: int | None,
    progress: Callable[[int], None],
) -> BurnProbability:
    """Simulate `runs` fires on one map and return the fraction that burns each cell.

    Each run's generator depends only on `seed` and the run's index, so the result does not depend
    on `threads`. `fire_sim.burn_probability` documents the parameters.
    """
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"runs must be from 1 to {MAX_RUNS:,}, got {runs}")
    if minutes is not None and not 0 <= minutes < np.inf:
        raise InputError(f"minutes must be a finite number >= 0, got {minutes}")
    pool, thread_local, lock = ThreadPool(threads), ThreadLocalWorkspace(), threading.Lock()
    scenario = scenario.with_fixed_ignition()
    first_conditions = sample_initial_conditions(
        scenario, create_fire_rng("test", 0, seed), use_test_region=True
    )
    landscape = first_conditions.landscape
    burn_counts = np.zeros(len(first_conditions.terrain.cell_flags), np.int32)
    require_memory(
        min(pool.count, runs) * BYTES_PER_CELL * len(burn_counts),
        f"simulating on {pool.count} threads",
    )
    fixed_map_scenario = scenario.replace(landscape=landscape, ignition=first_conditions.ignition)
    sample_ignitions = random_ignitions or scenario.ignition == "random"
    fuel_indices = np.flatnonzero(landscape.compute_burnable_mask()) if sample_ignitions else None
    ignitions, escaped = np.zeros((runs, 2), np.int32), np.zeros(runs, bool)
    burnt_cells, completed_count = np.zeros(runs, np.int64), 0

    def simulate_run(run_index: int) -> None:
        nonlocal completed_count
        rng, run_scenario = create_fire_rng("test", run_index, seed), fixed_map_scenario
        if fuel_indices is not None:
            position = divmod(
                int(fuel_indices[rng.integers(len(fuel_indices))]), landscape.shape[1]
            )
            run_scenario = run_scenario.replace(ignition=position, burning=())
        conditions = sample_initial_conditions(run_scenario, rng, use_test_region=True)
        fire = thread_local.workspace.prepare_fire(conditions.terrain, conditions.physics)
        end_tick = NEVER if minutes is None else conditions.clock.convert_to_tick(minutes)
        spread.run_fire(fire, conditions.ignition_cell, end_tick, NEVER, True)
        if fire.counters.now == NEVER - 1:
            raise InputError(
                f"run {run_index} was still burning at the maximum tick ({NEVER - 1:,}); "
                "set minutes to limit its duration"
            )
        ignitions[run_index] = conditions.ignition
        escaped[run_index] = fire.counters.escaped_at != NEVER
        burnt_cells[run_index] = fire.counters.ignited_count
        with lock:
            burn_counts[fire.ignited_cells[: burnt_cells[run_index]]] += 1
            progress(completed_count := completed_count + 1)

    pool.map(simulate_run, range(runs))
    probability = (grid.view_as_map(burn_counts, first_conditions.terrain.stride) / runs).astype(
        np.float32
    )
    probability[landscape.fuel == NO_DATA] = np.nan
    return BurnProbability(landscape, probability, ignitions, burnt_cells, escaped)
