"""Estimates of the dispatch time and team size for a scenario, at physical spread rates."""

from collections.abc import Iterator

import numpy as np

from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.fire.spread import Fire
from fire_sim.scenarios.initial_conditions import (
    PACE_GROWTH_FACTOR,
    InitialConditions,
    burn_until_dispatch,
    sample_initial_conditions,
)
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import create_fire_rng

SAMPLE_COUNT = 15
_BEARINGS = np.linspace(0, np.pi, 16, endpoint=False)


def estimate_dispatch_minutes(scenario: Scenario) -> float:
    """Return the median minutes from ignition until dispatch or until the fire reaches the edge."""
    minutes = [
        _get_last_ignition_tick(fire) * conditions.clock.tick_min
        for conditions, fire in _iterate_fires_at_dispatch(scenario)
    ]
    return float(np.median(minutes))


def estimate_required_dozers(scenario: Scenario) -> float:
    """Return how many dozers cut line as fast as a fire's perimeter grows, in the fuel it burns.

    The result is the median over unsuppressed fires. Each is measured from dispatch until it has
    grown by `PACE_GROWTH_FACTOR` and to at least 100 cells, or has reached the map's edge.
    """
    estimates = []
    for conditions, fire in _iterate_fires_at_dispatch(scenario):
        dispatch_tick, dispatch_perimeter = int(fire.counters.now), _estimate_convex_perimeter(fire)
        spread.run_fire(
            fire,
            conditions.ignition_cell,
            NEVER,
            PACE_GROWTH_FACTOR * max(fire.counters.ignited_count, 25),
            False,
        )
        burnt_cells = fire.ignited_cells[: fire.counters.ignited_count]
        cutting_speeds = np.array([fuel.cutting for fuel in conditions.landscape.fuels.values()])
        cell_ticks = (
            conditions.clock.cut_ticks
            / cutting_speeds[fire.terrain.cell_properties["fuel"][burnt_cells]]
        )
        elapsed_ticks = max(_get_last_ignition_tick(fire) - dispatch_tick, 1)
        estimates.append(
            (_estimate_convex_perimeter(fire) - dispatch_perimeter)
            * cell_ticks.mean()
            / elapsed_ticks
        )
    return float(np.median(estimates))


def _iterate_fires_at_dispatch(scenario: Scenario) -> Iterator[tuple[InitialConditions, Fire]]:
    """Yield `SAMPLE_COUNT` training fires at dispatch. Each overwrites the previous one's state."""
    physical_scenario, workspace = scenario.replace(pace=None, pace_spread=0), Workspace()
    for index in range(SAMPLE_COUNT):
        conditions = sample_initial_conditions(
            physical_scenario, create_fire_rng("training", index, 0), use_test_region=False
        )
        fire = workspace.prepare_fire(conditions.terrain, conditions.physics)
        burn_until_dispatch(physical_scenario, conditions, fire)
        yield conditions, fire


def _get_last_ignition_tick(fire: Fire) -> int:
    return int(fire.cells["ignited_at"][fire.ignited_cells[fire.counters.ignited_count - 1]])


def _estimate_convex_perimeter(fire: Fire) -> float:
    """Return the perimeter of the fire's convex hull in cells, as pi times its mean width."""
    rows, cols = np.divmod(fire.ignited_cells[: fire.counters.ignited_count], fire.terrain.stride)
    widths = [np.ptp(rows * np.cos(bearing) + cols * np.sin(bearing)) for bearing in _BEARINGS]
    return float(np.pi * np.mean(widths))
