"""The rate at which a bulldozer cuts fireline, by fuel and slope.

The data are the National Wildfire Coordinating Group's, for one pass of a type 3 dozer. Its table
gives a range of rates for each slope class, and consecutive ranges nearly meet. The endpoints are
therefore taken as the rates at the class boundaries, and interpolated linearly.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fire_sim.world.fuels import Fuel

_SLOPES = (-0.74, -0.55, -0.40, -0.25, 0, 0.25, 0.40, 0.55, 0.74)
_CHAINS_PER_HOUR = {  # by Anderson's fuel models, slowest first
    (10, 13): (0, 0, 5, 10, 15, 8, 3, 0, 0),
    (11, 12): (0, 0, 10, 30, 25, 15, 7, 0, 0),
    (4,): (0, 0, 25, 40, 35, 20, 10, 0, 0),
    (6, 7, 9): (0, 0, 40, 60, 55, 35, 15, 0, 0),
    (3, 5, 8): (0, 0, 65, 80, 70, 45, 25, 2, 0),
    (1, 2): (0, 20, 90, 110, 90, 55, 30, 8, 0),
}
_RATES = np.array(list(_CHAINS_PER_HOUR.values()), float)
_FLAT_RATES = _RATES[:, _SLOPES.index(0)]
_RELATIVE_FLAT_RATES = _FLAT_RATES / _FLAT_RATES[-1]


def get_flat_cutting_speed(anderson_model: int) -> float:
    """Return `Fuel.cutting` for one of Anderson's 13 fuel models."""
    rows = zip(_CHAINS_PER_HOUR, _RELATIVE_FLAT_RATES.tolist(), strict=True)
    return float(next(cutting for models, cutting in rows if anderson_model in models))


def compute_cutting_speed(fuel: Fuel, slope: ArrayLike) -> NDArray[np.float64]:
    """Return the cutting speed as a fraction of that in flat grass, or 0 if no dozer can cut.

    Args:
        fuel: Its `cutting` is the speed on flat ground. The effect of slope is interpolated
            between the published fuels with the nearest speeds.
        slope: Rise over run along the direction of travel, negative downhill. A scalar or array.
    """
    slope_factors = [
        np.interp(fuel.cutting, _RELATIVE_FLAT_RATES, rates / _FLAT_RATES) for rates in _RATES.T
    ]
    return np.asarray(fuel.cutting * np.interp(np.asarray(slope), _SLOPES, slope_factors))
