"""The figures of learning curves: by condition, and by method for a sweep."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from esp_fire.study.reporting.columns import COLUMNS
from esp_fire.study.reporting.comparisons import CURVE_LOSS_METRIC
from esp_fire.study.reporting.figure_style import (
    COLOURS,
    GREYS,
    LOG_SCALE_RATIO,
    assign_colours,
    scale_loss_axis,
    truncate_label,
)
from esp_fire.study.reporting.summary import (
    Condition,
    Findings,
    GroupSummary,
    get_training_point,
    is_transfer,
)

DASHES = "--", ":", "-.", (0, (8, 3)), (0, (3, 2, 1, 2, 1, 2))
SATURATED_CONTAINMENT = 0.9
"""If all curves start at or above this contained fraction, reward is plotted instead."""
TEST_SCORE_STYLE: dict[str, Any] = {"marker": "D", "markerfacecolor": "none", "linestyle": "none"}
CURVE_POINT_COUNT = 100

type Sweep = tuple[str, dict[str, GroupSummary]]
"""A title, and the rows of one method on one scenario by the label of their axis values."""


class CurveMetric(NamedTuple):
    """A metric of training, the matching measure on the test fires, and the axis label."""

    name: str
    measure: str
    label: str


def plot_learning_curves(
    findings: Findings, conditions: Sequence[Condition], x_metric: str
) -> Figure:
    """Plot a panel for each condition, with each method's progress against `x_metric`."""
    figure, panels = _create_panels(len(conditions))
    colours, legend = assign_colours(findings), {}
    first_containment_panel = None
    for panel, (point, rows) in zip(panels, conditions, strict=True):
        trained_rows = [row for row in rows if row.is_trained]
        metric = _select_curve_metric(trained_rows)
        if metric.measure == "contained":  # Loss and reward vary too much to share a y axis.
            panel.sharey(first_containment_panel := first_containment_panel or panel)
        for row in rows:
            method, has_test_score = row.group.method, not is_transfer(row.group.point)
            colour = colours[method]
            test_score = row[metric.measure].interval.estimate * COLUMNS[metric.measure].scale
            if row.is_trained:
                legend[method] = _plot_mean_curve(panel, row, x_metric, metric, colour)
                if has_test_score:
                    final_x = np.asarray(legend[method].get_xdata()).max()
                    panel.plot(final_x, test_score, color=colour, **TEST_SCORE_STYLE)
            elif has_test_score:
                dashes = DASHES[GREYS.index(colour)]
                legend[method] = panel.axhline(test_score, color=colour, ls=dashes, linewidth=1)
        _format_panel(panel, findings.format_label(point), trained_rows, x_metric, metric)
    handles = [*legend.values(), Line2D([], [], color=GREYS[0], **TEST_SCORE_STYLE)]
    names = [*map(truncate_label, legend), "final score"]
    figure.legend(handles, names, loc="outside lower center", ncols=5, frameon=False)
    return figure


def list_sweeps(findings: Findings) -> list[Sweep]:
    """Return a sweep for each method and scenario that is trained at several grid points."""
    sweeps: dict[tuple[str, str], dict[str, GroupSummary]] = {}
    for row in findings.rows:
        if row.is_trained:
            point = get_training_point(row.group.point)
            rows = sweeps.setdefault((point["scenario"], row.group.method), {})
            rows[", ".join(findings.format_axis_values(point))] = row
    return [(", ".join(key), rows) for key, rows in sweeps.items() if len(rows) > 1]


def plot_sweeps(sweeps: Sequence[Sweep]) -> Figure:
    """Plot a panel for each sweep, with a learning curve for each of its grid points."""
    figure, panels = _create_panels(len(sweeps))
    labels = list(dict.fromkeys(label for _, rows in sweeps for label in rows))
    gradient = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(labels)))
    palette = COLOURS if len(labels) <= len(COLOURS) else gradient
    colours, legend = dict(zip(labels, palette, strict=False)), {}
    for panel, (title, rows) in zip(panels, sweeps, strict=True):
        metric = _select_curve_metric(list(rows.values()))
        for label, row in rows.items():
            legend[label] = _plot_mean_curve(panel, row, "episodes", metric, colours[label])
        _format_panel(panel, title, list(rows.values()), "episodes", metric)
    names = list(map(truncate_label, legend))
    figure.legend(list(legend.values()), names, loc="outside lower center", ncols=3, frameon=False)
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // 3))
    return figure


def _create_panels(count: int) -> tuple[Figure, list[Axes]]:
    column_count = 2 if count == 4 else min(count, 3)
    row_count = math.ceil(count / column_count)
    figure = Figure((10, 0.9 + 2.9 * row_count), layout="constrained")
    return figure, [
        figure.add_subplot(row_count, column_count, index + 1) for index in range(count)
    ]


def _format_panel(
    panel: Axes, title: str, rows: list[GroupSummary], x_metric: str, metric: CurveMetric
) -> None:
    final_costs = [row.results[0].metrics[-1][x_metric] for row in rows]
    if max(final_costs) > LOG_SCALE_RATIO * min(final_costs) > 0:
        panel.set_xscale("log")
    else:
        panel.xaxis.set_major_locator(MaxNLocator(5))
    panel.xaxis.set_major_formatter(EngFormatter(sep="") if x_metric == "episodes" else "{x:g}")
    if metric.measure == "loss":
        scale_loss_axis(panel.yaxis)
    panel.set(title=truncate_label(title), xlabel=COLUMNS[x_metric].heading, ylabel=metric.label)
    panel.grid(alpha=0.25)


def _select_curve_metric(rows: list[GroupSummary]) -> CurveMetric:
    """Return the metric to plot for trained `rows`. Runs of earlier versions did not log loss."""
    first_metrics = [result.metrics[0] for row in rows for result in row.results]
    if rows[0].group.thesis:
        if all("final_reward" in row.measures for row in rows):
            return CurveMetric("training_reward", "reward", "Reward in training")
    elif all(CURVE_LOSS_METRIC in metrics for metrics in first_metrics):
        return CurveMetric(CURVE_LOSS_METRIC, "loss", "Loss on validation fires")
    elif min(metrics["champion_contained"] for metrics in first_metrics) < SATURATED_CONTAINMENT:
        return CurveMetric("champion_contained", "contained", "Validation fires contained, %")
    return CurveMetric("champion_reward", "reward", "Reward on validation fires")


def _plot_mean_curve(
    panel: Axes, row: GroupSummary, x_metric: str, metric: CurveMetric, colour: Any
) -> Line2D:
    """Plot the mean of `metric` over the runs of `row`, with a band of one standard error."""
    scale = COLUMNS[metric.measure].scale
    runs = [
        np.array(
            [(metrics[x_metric], metrics[metric.name] * scale) for metrics in result.metrics]
        ).T
        for result in row.results
    ]
    start, end = max(x[0] for x, _ in runs), min(x[-1] for x, _ in runs)
    x_grid = np.linspace(start, max(start, end), CURVE_POINT_COUNT)
    values = np.array([np.interp(x_grid, x, y) for x, y in runs])
    means = values.mean(axis=0)
    if len(runs) > 1:
        standard_error = values.std(axis=0, ddof=1) / math.sqrt(len(runs))
        panel.fill_between(
            x_grid, means - standard_error, means + standard_error, color=colour, alpha=0.18, lw=0
        )
    return panel.plot(x_grid, means, "o-", color=colour, linewidth=1.4, ms=3, markevery=[-1])[0]
