"""The figure of loss against crews lost and against line cut."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from esp_fire.study.planning.axes import has_field
from esp_fire.study.reporting.columns import COLUMNS
from esp_fire.study.reporting.comparisons import find_non_dominated
from esp_fire.study.reporting.figure_style import (
    GREYS,
    assign_colours,
    scale_loss_axis,
    truncate_label,
)
from esp_fire.study.reporting.summary import Findings, GroupSummary
from esp_fire.study.settings import TEST_SCENARIO_AXIS, get_test_scenario
from fire_sim.scenarios.model import Scenario

COST_MEASURES = "crews_lost", "line_m"
_MARKERS = "osD^vP<>Xph*"

type Comparison = tuple[str, dict[str, GroupSummary]]
"""A title, and the rows that were scored on the same fires by their labels."""


def list_comparisons(findings: Findings) -> list[Comparison]:
    """Return the rows that have a loss, grouped by their test fires. A single row is omitted."""
    comparisons: dict[str, dict[str, GroupSummary]] = {}
    has_several_origins = findings.study.test_scenarios and len(findings.study.axes["scenario"]) > 1
    group_counts = Counter(row.group.runs[0].name for row in findings.rows)
    plotted_runs = set()
    for row in findings.rows:
        point = row.group.point
        fire_point = {axis: point[axis] for axis in point if has_field(Scenario, axis)}
        title = findings.format_label(fire_point | {"scenario": get_test_scenario(point)})
        # A script has the same run for every training scenario.
        key = title, row.group.method, row.group.runs[0].name
        if "loss" in row.measures and not row.group.thesis and key not in plotted_runs:
            plotted_runs.add(key)
            other_axes = point.keys() - fire_point.keys() - {TEST_SCENARIO_AXIS}
            parts = [row.group.method]
            is_shared = group_counts[row.group.runs[0].name] > 1
            if has_several_origins and (row.is_trained or not is_shared):
                parts.append(f"from {point['scenario']}")
            parts += findings.format_axis_values({axis: point[axis] for axis in other_axes})
            comparisons.setdefault(title, {})[", ".join(parts)] = row
    return [(title, rows) for title, rows in comparisons.items() if len(rows) > 1]


def plot_trade_offs(findings: Findings, comparisons: Sequence[Comparison]) -> Figure:
    """Plot a row of panels for each comparison, with a panel for each of `COST_MEASURES`."""
    heights = [max(2.9, 0.2 * len(rows) + 0.6) for _, rows in comparisons]
    figure = Figure((10, sum(heights)), layout="constrained")
    grid = figure.subplots(
        len(comparisons), len(COST_MEASURES), sharey="row", squeeze=False, height_ratios=heights
    )
    colours = assign_colours(findings)
    for panels, (title, rows) in zip(grid, comparisons, strict=True):
        for panel, measure in zip(panels, COST_MEASURES, strict=True):
            _plot_panel(panel, list(rows.values()), measure, colours)
        panels[0].set(title=truncate_label(title), ylabel=COLUMNS["loss"].heading)
        scale_loss_axis(panels[0].yaxis)
        labels = list(map(truncate_label, rows))
        panels[-1].legend(
            panels[-1].lines[: len(rows)],
            labels,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
        )
    return figure


def _plot_panel(
    panel: Axes, rows: list[GroupSummary], measure: str, colours: dict[str, str]
) -> None:
    """Plot the mean of each row with its intervals, and circle the non-dominated ones."""
    intervals = np.array([[row[measure].interval, row["loss"].interval] for row in rows])
    means, row_colours = intervals[:, :, 0], [colours[row.group.method] for row in rows]
    for index, (mean, colour) in enumerate(zip(means, row_colours, strict=True)):
        panel.plot(*mean, _MARKERS[index % len(_MARKERS)], color=colour, ms=5)
    (x_low, x_high), (y_low, y_high) = intervals[:, :, 1:].transpose(1, 2, 0)
    panel.hlines(means[:, 1], x_low, x_high, colors=row_colours, alpha=0.35, lw=1)
    panel.vlines(means[:, 0], y_low, y_high, colors=row_colours, alpha=0.35, lw=1)
    front = np.array(sorted(means[find_non_dominated(means)].tolist()))
    panel.step(*front.T, "o:", where="post", color=GREYS[0], ms=12, mfc="none", lw=0.8)
    panel.set_xlabel(COLUMNS[measure].heading)
    panel.grid(alpha=0.25)
