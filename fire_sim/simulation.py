"""Public entry points for simulating fires without crews."""

import math
from collections.abc import Callable
from pathlib import Path

from fire_sim.scenario_io.loading import load_single_scenario
from fire_sim.scenarios.burn_probability import BurnProbability, estimate_burn_probability
from fire_sim.scenarios.free_burn import Simulation, run_simulation
from fire_sim.scenarios.initial_conditions import sample_initial_conditions
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import create_fire_rng


def simulate(
    scenario: str | Path | Scenario = "open", seed: int = 0, minutes: float | None = None
) -> Simulation:
    """Simulate one fire without crews. It continues after reaching the map's edge.

    Args:
        scenario: A name, a file or a `Scenario`.
        seed: The seed of the spread noise, and of a generated map and its weather.
        minutes: The time limit after ignition. By default it is the end of the scenario's weather
            file. Without such a file, or with `math.inf`, the fire burns until it is out.
    """
    scenario = load_single_scenario(scenario)
    return run_simulation(scenario, seed, resolve_time_limit(scenario, seed, minutes))


def burn_probability(
    scenario: str | Path | Scenario = "open",
    runs: int = 100,
    seed: int = 0,
    minutes: float | None = None,
    *,
    random_ignitions: bool = False,
    threads: int | None = None,
    progress: Callable[[int], None] = lambda completed_count: None,
) -> BurnProbability:
    """Simulate many fires on one map, and return the fraction of them that reach each cell.

    Each run samples its own noise, and its weather and pace if those are random in `scenario`.

    Args:
        scenario: A name, a file or a `Scenario`.
        runs: The number of fires, up to 1,000,000.
        seed: The seed of all runs. A generated map is the same as in `simulate` with this seed.
        minutes: Each fire's time limit after ignition, with the same default as in `simulate`.
        random_ignitions: Sample each ignition uniformly from the burnable cells instead of using
            the scenario's. This is always done if the scenario has no fixed ignition.
        threads: The thread count, by default one per core. The result does not depend on it.
        progress: A callback that receives the number of completed runs after each run.
    """
    scenario = load_single_scenario(scenario)
    minutes = resolve_time_limit(scenario, seed, minutes)
    return estimate_burn_probability(
        scenario, runs, seed, minutes, random_ignitions, threads, progress
    )


def resolve_time_limit(scenario: Scenario, seed: int, minutes: float | None) -> float | None:
    """Return `minutes`, or by default the end of the weather file. None means no limit.

    A pace scales the weather's clock, and the scale used is that of the first fire of `seed`.
    """
    if minutes is not None:
        return None if minutes == math.inf else minutes
    if not isinstance(scenario.weather, tuple) or not (file_end := scenario.weather[-1].file_end):
        return None
    if scenario.pace is None:
        return file_end[1]
    rng = create_fire_rng("test", 0, seed)
    conditions = sample_initial_conditions(scenario.with_fixed_ignition(), rng, True)
    return file_end[1] / conditions.clock.speedup
