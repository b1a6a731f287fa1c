"""Default crew counts and dispatch times for an imported map."""

from typing import Any

import numpy as np

from fire_sim.crews.kinds import Crew
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.gis.settings import ImportSettings
from fire_sim.scenarios.built_in import SCENARIOS
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.warnings import estimate_physical_pace
from fire_sim.scenarios.workload import estimate_dispatch_minutes, estimate_required_dozers
from fire_sim.world.landscape import Landscape

CREWS_PER_PAIR = 2
"""Crews work in pairs, one on each flank."""
MIN_STEEP_FRACTION = 0.05
"""A pair of hand crews is added if this fraction of the fuel is too steep for a dozer."""


def choose_crew_settings(
    scenario: Scenario, settings: ImportSettings, notes: list[str]
) -> dict[str, Any]:
    """Return the scenario keys for the crews and their dispatch.

    If `scenario` has a pace, the defaults are those of the built-in scenario `solo`.
    """
    dispatch = _choose_dispatch_settings(scenario, settings, notes)
    if settings.agents is not None or scenario.pace:
        return {"crews": 1 if settings.agents is None else settings.agents} | dispatch
    required_dozers = estimate_required_dozers(scenario.replace(**dispatch))
    dozer_count = min(
        CREWS_PER_PAIR * max(round(required_dozers / CREWS_PER_PAIR), 1), MAX_CREWS - CREWS_PER_PAIR
    )
    notes.append(
        f"The team has {dozer_count} dozers: the median fire's perimeter grows as fast as "
        f"{required_dozers:.1f} dozers cut line (--agents)."
    )
    assert isinstance(scenario.landscape, Landscape)
    if (steep_fraction := _compute_steep_fraction(scenario.landscape)) < MIN_STEEP_FRACTION:
        return {"crews": dozer_count} | dispatch
    notes.append(
        f"It also has {CREWS_PER_PAIR} hand crews, as {steep_fraction:.0%} of the fuel is too "
        "steep for a dozer."
    )
    return {
        "team": [{"kind": "dozer", "count": dozer_count}, {"kind": "hand", "count": CREWS_PER_PAIR}]
    } | dispatch


def _compute_steep_fraction(landscape: Landscape) -> float:
    """Return the fraction of burnable cells whose slope exceeds a dozer's `max_slope`."""
    if landscape.elevation_m is None or min(landscape.shape) < 2:
        return 0.0
    slopes = np.hypot(*np.gradient(landscape.elevation_m, landscape.cell_size_m))
    return float(np.mean(slopes[landscape.compute_burnable_mask()] > Crew().max_slope))


def describe_pace(scenario: Scenario) -> str:
    """Return a note that states the physical pace of `scenario` and whether it is overridden."""
    pace, cutting_m_per_min = estimate_physical_pace(scenario), scenario.cutting_m_per_min
    assert isinstance(scenario.landscape, Landscape)
    fuel = "the fastest common fuel" if scenario.landscape.count_cells_by_type() else "grass"
    return (
        f"The physical pace is {pace:.2f}: in the weather after dispatch, the head spreads at "
        f"{pace * cutting_m_per_min:.3g} m/min in {fuel}, and a dozer cuts "
        f"{cutting_m_per_min:g} m/min in grass. "
    ) + (
        f"Fires are scaled to pace {scenario.pace:g}."
        if scenario.pace
        else "Fires are not scaled (--pace)."
    )


def _choose_dispatch_settings(
    scenario: Scenario, settings: ImportSettings, notes: list[str]
) -> dict[str, Any]:
    """Return either `dispatch_min` or `dispatch_cells` as a one-key dictionary."""
    landscape = scenario.landscape
    assert isinstance(landscape, Landscape)
    if settings.dispatch_min:
        return {"dispatch_min": settings.dispatch_min}
    if settings.dispatch_cells:
        return {"dispatch_cells": settings.dispatch_cells}
    solo = SCENARIOS["solo"]
    area_ratio = np.count_nonzero(~landscape.compute_exterior_mask()) / np.prod(
        solo.landscape.shape
    )
    cell_count = max(round(solo.dispatch_cells * min(float(area_ratio), 1)), 1)
    area_ha = cell_count * landscape.cell_size_m**2 / 1e4
    size_text = f"{cell_count} cell{'s' * (cell_count > 1)} ({area_ha:,.3g} ha)"
    median_min = (
        0
        if scenario.pace
        else estimate_dispatch_minutes(scenario.replace(dispatch_cells=cell_count))
    )
    if not (minutes := float(f"{median_min:.2g}")):
        notes.append(
            f"Crews arrive when the fire has {size_text} (--dispatch-cells, --dispatch-min)."
        )
        return {"dispatch_cells": cell_count}
    notes.append(
        f"Crews arrive {minutes:g} minutes after ignition, when the median fire has {size_text} "
        "(--dispatch-min)."
    )
    return {"dispatch_min": minutes}
