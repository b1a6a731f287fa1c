"""The fire behaviour of one fuel in one weather state, independent of the fuel system."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SLOPES = np.linspace(0, 1.5, 31)
"""The slopes, in rise over run, at which slope forcing is tabulated."""


class SpreadResponse(NamedTuple):
    """Fire behaviour as a function of forcing: the vector sum of the effects of wind and slope.

    The unit of forcing depends on the system. It is an equivalent wind speed in FBP, and a multiple
    of the calm rate in Rothermel's model. Values are interpolated, and clamped at the last sample.
    """

    wind_forcing: float
    """The forcing of the wind, directed downwind."""
    slope_forcing: NDArray[np.float64]
    """The forcing of each of `SLOPES`, directed uphill."""
    forcings: NDArray[np.float64]
    """Sample points, ascending from 0. Each array below has one value for each."""
    head_m_per_min: NDArray[np.float64]
    back_m_per_min: NDArray[np.float64]
    length_to_breadth: NDArray[np.float64]
    intensity_kw_per_m: NDArray[np.float64]
    """The fireline intensity at the head."""
    crown_fire_m_per_min: float = 0.0
    """The spread rate above which a front has flames of `crown_flame_length_m`."""
    crown_flame_length_m: float = 0.0
    """The flame length of a continuous crown fire, or 0 if the fuel has none."""
