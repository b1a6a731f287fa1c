"""Two scripted crews on the test case of BehavePlus's Contain module."""

import math

import numpy as np
from scipy.optimize import brentq

from esp_fire.control.flank import Flank, Tactics
from experiments.validation.rates import MOISTURE
from experiments.validation.shapes import compute_nominal_spread
from fire_sim import Crew, Landscape, Recording, Scenario, Weather, draw, record_episode
from fire_sim.gis import real_fuel

CHAIN_M, ACRE_M2 = 20.1168, 4046.86
REPORTED_ACRES, HEAD_CHAINS_PER_HOUR, LENGTH_TO_BREADTH = 1, 5, 3
ATTACK_HOURS, CREW_CHAINS_PER_HOUR = 2, 10
FINAL_ACRES, LINE_CHAINS = 9.43, 39.5
"""The final area and fireline length that Contain computes."""
MAP_SIZE_M = 480
DIRECT_ATTACK_CONTROLLER = Flank(Tactics(head_pull=1, anchor_margin=-1, step=0.1, margin=-1))
"""Contain's tactic: start at the head, and keep as close to the fire as is safe."""


def create_contain_scenario(cell_size_m: float) -> Scenario:
    """Return Contain's test case: a US grass model, ignited at a focus of the fire's ellipse."""
    fuel = real_fuel("GR2", MOISTURE)
    wind_kmh = brentq(
        lambda speed: (
            compute_nominal_spread(fuel, Weather(wind_speed_kmh=speed))[2] - LENGTH_TO_BREADTH
        ),
        0,
        150,
    )
    head_distance_ratio = 1 + math.sqrt(1 - LENGTH_TO_BREADTH**-2)  # in semi-major axes
    reported_m = head_distance_ratio * math.sqrt(
        REPORTED_ACRES * ACRE_M2 * LENGTH_TO_BREADTH / math.pi
    )
    attacked_m = reported_m + ATTACK_HOURS * HEAD_CHAINS_PER_HOUR * CHAIN_M
    map_size = round(MAP_SIZE_M / cell_size_m)
    row, col = map_size // 2, map_size // 8
    return Scenario(
        landscape=Landscape(np.zeros((map_size, map_size), np.uint8), {"GR2": fuel}, cell_size_m),
        weather=(Weather(wind_speed_kmh=wind_kmh),),
        ignition=(row, col),
        dispatch_cells=round(
            REPORTED_ACRES * ACRE_M2 * (attacked_m / reported_m / cell_size_m) ** 2
        ),
        team=(Crew(place=(row, col + round(attacked_m / cell_size_m) + 3)),) * 2,
        cutting_m_per_min=CREW_CHAINS_PER_HOUR * CHAIN_M / 60,
        pace=HEAD_CHAINS_PER_HOUR / CREW_CHAINS_PER_HOUR,
        pace_spread=0,
    )


def record_attacks(cell_size_m: float, fire_count: int) -> list[Recording]:
    """Record `DIRECT_ATTACK_CONTROLLER` on `fire_count` fires of Contain's test case."""
    scenario = create_contain_scenario(cell_size_m)
    return [
        record_episode(draw(scenario, index), DIRECT_ATTACK_CONTROLLER)
        for index in range(fire_count)
    ]


def measure_area_and_line(recording: Recording) -> tuple[float, float]:
    """Return the area burnt or cut in acres, and the length of the fireline in chains.

    Each cut cell adds the length of the step by which its crew entered it.
    """
    cell_size_m, line_length_cells = recording.incident.landscape.cell_size_m, 0.0
    cuts = recording.events_of("cut")
    for crew in np.unique(cuts["crew"]):
        crew_cuts = cuts[cuts["crew"] == crew]
        steps = np.hypot(np.diff(crew_cuts["row"]), np.diff(crew_cuts["col"]))
        line_length_cells += 1 + np.minimum(steps, math.sqrt(2)).sum()
    return (
        recording.outcome.damage * cell_size_m**2 / ACRE_M2,
        line_length_cells * cell_size_m / CHAIN_M,
    )
