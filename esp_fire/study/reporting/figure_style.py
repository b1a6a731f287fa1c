"""The colours, labels and axis scales that a study's figures share."""

from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullLocator

from esp_fire.study.reporting.summary import Findings

RC_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "pdf.fonttype": 42,
}
"""The settings for creating and saving figures. They stop names from being parsed as maths."""
COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933"
GREYS = "#222222", "#555555", "#777777", "#999999", "#B5B5B5"
LOG_SCALE_RATIO = 8
"""An axis is logarithmic if its maximum exceeds its minimum by more than this factor."""


def assign_colours(findings: Findings) -> dict[str, str]:
    """Return the colour of each method. Fixed controllers are grey."""
    trained = {row.group.method: row.group.command is not None for row in findings.rows}
    return {
        method: palette[index % len(palette)]
        for is_trained, palette in ((True, COLOURS), (False, GREYS))
        for index, method in enumerate(name for name in trained if trained[name] == is_trained)
    }


def truncate_label(name: str) -> str:
    return name if len(name) <= 48 else name[:47] + "…"


def scale_loss_axis(axis: Axis) -> None:
    """Make `axis` logarithmic if the range of its data exceeds `LOG_SCALE_RATIO`."""
    minimum, maximum = axis.get_data_interval()
    if maximum > LOG_SCALE_RATIO * minimum:
        axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
        subdivisions = (1, 2, 5) if maximum < 100 * minimum else (1,)
        axis.set_major_locator(LogLocator(subs=subdivisions, numticks=5))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_locator(NullLocator())
