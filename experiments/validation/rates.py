"""Spread rates of real fuel types, and reference values from other programs."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from fire_sim import Weather
from fire_sim.gis.fuels.fbp_types import create_fbp_type
from fire_sim.gis.fuels.real_types import find_real_type, real_fuel
from fire_sim.jit import Array
from fire_sim.world.fuel_types import FuelType, Moisture
from fire_sim.world.response import SLOPES

MOISTURE: Moisture = 6, 7, 8, 60, 90
PYRETECHNICS = {
    "GR2": (8.30, 1.42),
    "GS2": (6.13, 1.47),
    "SH5": (23.3, 1.75),
    "TU5": (2.41, 1.42),
    "TL3": (0.348, 1.32),
}
"""Reference head rate in m/min and length-to-breadth ratio: flat, 20 km/h wind, `MOISTURE`."""


def compute_fire_behaviour(
    fuel_type: FuelType, slope: float = 0, uphill_off_wind_deg: float = 0, **weather: Any
) -> list[float]:
    """Return the head rate, back rate, length-to-breadth ratio and intensity of `fuel_type`.

    Rates are in m/min, `slope` is rise over run, and `weather` holds the arguments of `Weather`.
    """
    response = fuel_type.compute_response(Weather(**weather))
    slope_forcing = np.interp(slope, SLOPES, response.slope_forcing)
    forcing = abs(
        response.wind_forcing + slope_forcing * np.exp(1j * np.radians(uphill_off_wind_deg))
    )
    tables = (
        response.head_m_per_min,
        response.back_m_per_min,
        response.length_to_breadth,
        response.intensity_kw_per_m,
    )
    return [float(np.interp(forcing, response.forcings, values)) for values in tables]


def compute_us_head_and_shape(name: str) -> tuple[float, float]:
    """Return the head rate and length-to-breadth ratio under the conditions of `PYRETECHNICS`."""
    fuel_type = real_fuel(name, MOISTURE).fuel_type
    assert fuel_type
    head, _, length_to_breadth, _ = compute_fire_behaviour(fuel_type, wind_speed_kmh=20)
    return head, length_to_breadth


def evaluate_fbp_cases(validation: Path) -> tuple[Array, Array]:
    """Return the actual and expected fire behaviour for each test case of R's cffdrs package."""
    cases, expected = (
        list(
            csv.DictReader(
                (validation / "fbp" / name).read_text().splitlines(), delimiter=delimiter
            )
        )
        for name, delimiter in (("test_fbp.csv", ";"), ("fbp_06.csv", ","))
    )
    actual_values = []
    for case, expected_row in zip(cases, expected, strict=True):
        inputs = {key: float(text) for key, text in case.items() if text[:1].isdigit()}
        entry = find_real_type(case["FuelType"])
        assert entry
        fuel_type = create_fbp_type(
            entry.fuel_type,
            inputs.get("PC", inputs.get("PDF")),
            cured_percent=inputs.get("cc", 80),
            grass_kg_per_m2=inputs.get("GFL", 0.35),
            foliar_moisture_percent=float(expected_row["FMC"]) or 100,
        )
        angle = inputs.get("Aspect", 0) - inputs.get("WD", 0)
        weather = {"wind_speed_kmh": inputs["WS"], "ffmc": inputs["FFMC"], "bui": inputs["BUI"]}
        actual_values.append(
            compute_fire_behaviour(fuel_type, inputs["GS"] / 100, angle, **weather)
        )
    expected_values = [
        [float(expected_row[key]) for key in ("ROS", "BROS", "LB", "HFI")]
        for expected_row in expected
    ]
    return np.array(actual_values), np.array(expected_values)
