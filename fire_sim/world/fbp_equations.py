"""The parts of the Canadian Forest Fire Behavior Prediction System (FBP) that all fuels share.

From Forestry Canada's report ST-X-3 (1992) and its update GLC-X-10 (2009). Wind is in km/h, at
10 m in the open.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

WIND_RESPONSE_PER_KMH = 0.05039
_MOISTURE_SCALE = 250 * 59.5 / 101


def compute_ffmc(humidity_percent: float) -> float:
    """Return the equilibrium Fine Fuel Moisture Code at `humidity_percent` and 21 Celsius."""
    moisture = 0.942 * math.pow(humidity_percent, 0.679) + 11 * math.exp(humidity_percent / 10 - 10)
    return 59.5 * (250 - moisture) / (_MOISTURE_SCALE + moisture)


def compute_calm_spread_index(ffmc: float) -> float:
    """Return the Initial Spread Index (ISI) at zero wind."""
    moisture = _MOISTURE_SCALE * (101 - ffmc) / (59.5 + ffmc)
    return 0.208 * 91.9 * math.exp(-0.1386 * moisture) * (1 + math.pow(moisture, 5.31) / 4.93e7)


def compute_head_wind_factor(wind_kmh: ArrayLike) -> NDArray[Any]:
    """Return the factor by which wind multiplies the spread index at the head."""
    wind = np.asarray(wind_kmh)
    high_wind_factor = 12 * (1 - np.exp(-0.0818 * (wind - 28)))
    return np.asarray(np.where(wind > 40, high_wind_factor, np.exp(WIND_RESPONSE_PER_KMH * wind)))


def compute_back_wind_factor(wind_kmh: ArrayLike) -> NDArray[Any]:
    """Return the factor by which wind multiplies the spread index at the back."""
    return np.asarray(np.exp(-WIND_RESPONSE_PER_KMH * np.asarray(wind_kmh)))


def compute_forest_length_to_breadth(wind_kmh: ArrayLike) -> NDArray[Any]:
    """Return the length-to-breadth ratio of a fire in forest fuel."""
    return np.asarray(1 + 8.729 * (1 - np.exp(-0.03 * np.asarray(wind_kmh))) ** 2.155)


def compute_grass_length_to_breadth(wind_kmh: ArrayLike) -> NDArray[Any]:
    """Return the length-to-breadth ratio of a fire in grass."""
    return np.asarray(np.maximum(1.1 * np.asarray(wind_kmh) ** 0.464, 1))
