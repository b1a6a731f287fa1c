"""The colour palette. Related elements differ in lightness or shape as well as in hue."""

import numpy as np
from numpy.typing import NDArray

FOREGROUND, MUTED, BORDER, BACKGROUND = "#1d2430", "#626b78", "#c9cdd4", "#ffffff"
FIRELINE, SUBGOAL = "#0a4fa8", "#a3238e"
SUCCESS, FAILURE = "#0072b2", "#c8400a"
FLIGHT, CAUSE, FORECAST = "#00d0d8", "#ffe600", "#b0003a"
CREWS = (
    *(FIRELINE, "#d1269b", "#008f6b", "#7a3fd1", "#3aa7f0", "#7a1141", "#6d7d00", "#f78fc4"),
    *("#12235e", "#b9a0f5", "#045247", "#45d6a2", "#4b1478", "#7f9cb8", "#a8762a", "#a3d5ff"),
)
"""The colour of each crew by index. The hues avoid those of flames."""
HOUSE, HOUSE_LOST = "#ffffff", "#e8112d"
NO_DATA = "#eeeeee"
FLAMES = "#e0340b", "#ff7a00", "#ffb81f", "#ff8c0a", "#d8480f", "#8f3416"
"""The colours of a cell from ignition to burnout."""
ASH = "#242021", "#8a807b"
"""The colours of the earliest and the latest burnt cells."""


def to_rgb(*colours: str) -> NDArray[np.float32]:
    """Return hexadecimal `colours` as rows of red, green and blue, from 0 to 255."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.float32)
