"""The learning curve of a run, with the curriculum's stages marked."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter, StrMethodFormatter

from esp_fire.training.loop import COMPONENT_SEPARATOR
from fire_sim.jit import Array
from fire_sim.render.colours import BORDER, FOREGROUND, MUTED, SUCCESS

_SERIES_STYLES: dict[str, tuple[str, dict[str, Any]]] = {
    "training": (", at the stage's pace", {"color": "#e69f00", "lw": 1.2}),
    "validation": (", at full pace", {"color": SUCCESS, "lw": 1.2}),
    "champion": ("", {"color": FOREGROUND, "lw": 2, "drawstyle": "steps-post"}),
}
_LOSS_PREFIX = f"validation_loss{COMPONENT_SEPARATOR}"
_COMPONENT_COLUMNS = 4
_MIN_LABELLED_STAGE_FRACTION = 0.012
_MIN_WIDE_STAGE_FRACTION = 0.045
"""A stage that is narrower than this fraction of the x axis gets a rotated label."""


def plot_learning_curve(
    metrics: Mapping[str, Array], title: str = "", budget_key: str = "controllers"
) -> Figure:
    """Plot containment and mean reward against the budget used, from `metrics.csv` columns.

    A mixture also gets a panel for each component. `budget_key` selects the unit of the x axis.
    """
    x_names = budget_key.replace("episodes", "training_episodes"), "episodes"
    x_name = next(name for name in x_names if name in metrics)
    budget_used = metrics[x_name]
    names = [name.removeprefix(_LOSS_PREFIX) for name in metrics if name.startswith(_LOSS_PREFIX)]
    component_height = 1.6 * math.ceil(len(names) / _COMPONENT_COLUMNS) + 0.6
    has_stages = bool((metrics["pace_scale"] != 1).any())
    figure = Figure((8.4, 5.8 + component_height * bool(names)), layout="constrained")
    if names:
        grid = figure.add_gridspec(2, 1, height_ratios=(5.8, component_height))
        overview, components = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        _plot_components(components, budget_used, metrics, names)
    upper, lower = (overview if names else figure).subplots(2, sharex=True)
    marker_style = {"marker": "o" if len(budget_used) < 8 else "", "ms": 4, "clip_on": False}
    for axes, metric in (upper, "contained"), (lower, "reward"):
        for series, (label_suffix, style) in _SERIES_STYLES.items():
            label = series + label_suffix if has_stages else series
            axes.plot(
                budget_used, metrics[f"{series}_{metric}"], label=label, **style, **marker_style
            )
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(BORDER)
        axes.tick_params(color=BORDER, labelcolor=MUTED)
        axes.grid(axis="y", color=BORDER, linewidth=0.5, alpha=0.6)
    upper.set(ylim=(0, 1), xlim=(0, budget_used[-1]), ylabel="Fires contained")
    upper.yaxis.set_major_formatter(PercentFormatter(1))
    lower.set(
        ylabel="Mean reward", xlabel="Controllers tried" if x_name == "controllers" else "Episodes"
    )
    lower.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    lower.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if has_stages:
        _mark_stages(upper, lower, budget_used, metrics["pace_scale"])
    (overview if names else figure).legend(
        handles=upper.lines[:3], loc="outside lower center", ncols=3, frameon=False
    )
    figure.suptitle(title, x=0.01, ha="left", weight="bold", color=FOREGROUND, parse_math=False)
    figure.align_ylabels()
    return figure


def _plot_components(
    figure: SubFigure, budget_used: Array, metrics: Mapping[str, Array], names: list[str]
) -> None:
    """Plot each component's validation loss, shaded where its training pace was reduced."""
    column_count = min(len(names), _COMPONENT_COLUMNS)
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(math.ceil(len(names) / column_count), column_count, number)
        axes.plot(
            budget_used, metrics[_LOSS_PREFIX + name], color=SUCCESS, lw=1.2, marker=".", ms=3
        )
        pace_scales = metrics[f"pace_scale{COMPONENT_SEPARATOR}{name}"]
        for (start, end), pace in zip(pairwise([0, *budget_used]), pace_scales, strict=True):
            axes.axvspan(start, end, color=MUTED, alpha=0.3 * max(1 - pace, 0), lw=0, zorder=0)
        axes.set(xlim=(0, budget_used[-1]))
        axes.set_title(name, size=9, color=FOREGROUND, parse_math=False)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(MaxNLocator(3))
            axis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(BORDER)
        axes.tick_params(color=BORDER, labelcolor=MUTED, labelsize=8)
    figure.suptitle("Validation loss of each component", x=0.01, ha="left", color=MUTED, size=10)


def _mark_stages(upper: Axes, lower: Axes, budget_used: Array, pace_scale: Array) -> None:
    """Shade each curriculum stage, darker for a lower pace, and label it with its pace scale."""
    last_rows = np.flatnonzero(np.append(np.diff(pace_scale) != 0, True))
    edges = np.append(0, budget_used[last_rows])
    for start, end, pace in zip(edges, edges[1:], pace_scale[last_rows], strict=False):
        for axes in upper, lower:
            axes.axvspan(start, end, color=MUTED, alpha=0.3 * max(1 - pace, 0), lw=0, zorder=0)
            if start:
                axes.axvline(start, color=MUTED, linewidth=0.6, linestyle=":")
    wide_stages = np.diff(edges) >= _MIN_WIDE_STAGE_FRACTION * edges[-1]
    labels = [
        f"{pace:.0%}" if width >= _MIN_LABELLED_STAGE_FRACTION * edges[-1] else ""
        for pace, width in zip(pace_scale[last_rows], np.diff(edges), strict=True)
    ]
    top_axis = upper.secondary_xaxis("top")
    top_axis.set_xticks((edges[1:] + edges[:-1]) / 2, labels)
    for label, is_wide in zip(top_axis.get_xticklabels(), wide_stages, strict=True):
        label.set(rotation=0 if is_wide else 90, size=9 if is_wide else 7)
    top_axis.tick_params(length=0, labelcolor=MUTED, pad=6)
    top_axis.spines[:].set_visible(False)
    top_axis.set_xlabel(
        "Curriculum stage, as a fraction of the full pace", loc="left", color=MUTED, size=9
    )
