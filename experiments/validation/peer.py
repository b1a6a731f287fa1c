"""Runs of pyretechnics, which needs a separate interpreter because it requires an older numpy."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from experiments.validation.rates import MOISTURE
from fire_sim import Scenario, simulate
from fire_sim.gis.fuels.real_types import get_known_types
from fire_sim.jit import Array

NONBURNABLE_CODE = 99


def run_pyretechnics(python: Path, scenario: Scenario, minutes: float) -> tuple[Array, float]:
    """Simulate `minutes` of `scenario` under `python`; return the burnt mask and CPU seconds."""
    landscape, _, (wind,), ignition, *_ = simulate(scenario, minutes=0).initial_conditions
    codes, elevation_m = np.full(256, NONBURNABLE_CODE), landscape.elevation_m
    for index, fuel in enumerate(landscape.fuels.values()):
        codes[index] = (
            get_known_types()[fuel.fuel_type.name][1] if fuel.fuel_type else NONBURNABLE_CODE
        )
    with TemporaryDirectory() as directory:
        np.savez(
            file := Path(directory, "fire.npz"),
            codes=codes[landscape.fuel],
            elevation_m=np.zeros(landscape.shape) if elevation_m is None else elevation_m,
            cell_m=landscape.cell_size_m,
            wind_kmh=wind.wind_speed_kmh,
            wind_from_deg=wind.wind_from_deg,
            moisture=MOISTURE,
            ignition=ignition,
            minutes=minutes,
        )
        script = Path(__file__).with_name("pyretechnics_fire.py")
        subprocess.run([python, "-P", script, file], check=True)
        with np.load(file) as result:
            return result["burnt"], float(result["seconds"])
