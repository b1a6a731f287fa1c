"""The figure of each method's outcomes on the test fires."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from esp_fire.study.reporting.columns import COLUMNS
from esp_fire.study.reporting.figure_style import (
    GREYS,
    assign_colours,
    scale_loss_axis,
    truncate_label,
)
from esp_fire.study.reporting.summary import Condition, Findings, GroupSummary


def plot_outcomes(findings: Findings, conditions: Sequence[Condition]) -> Figure:
    """Plot a panel for each measure, with a row for each method in each condition."""
    rows = [row for _, condition_rows in conditions for row in condition_rows]
    names = _select_measures(findings, rows)
    height = len(rows) + 1.5 * len(conditions)
    figure = Figure((10, 0.9 + 0.19 * height), layout="constrained")
    panels = figure.subplots(1, len(names), sharey=True)
    colours, labels, y = assign_colours(findings), {}, 0.0
    for point, condition_rows in conditions:
        labels[y] = findings.format_label(point), "bold"
        for row in condition_rows:
            labels[y := y + 1] = row.group.method, "normal"
            for panel, name in zip(panels, names, strict=True):
                colour, scale = colours[row.group.method], COLUMNS[name].scale
                estimate, *bounds = np.multiply(row[name].interval, scale)
                seed_values = np.multiply(row[name].by_seed, scale)
                panel.plot([estimate, *bounds], [y] * 3, "o-", color=colour, ms=5, markevery=[0])
                panel.plot(
                    seed_values, np.full(len(seed_values), y), "|", color=colour, ms=9, alpha=0.6
                )
        y += 1.5
    for panel, name in zip(panels, names, strict=True):
        parity = {"contained_difference": 0, "damage_ratio": 1, "loss_ratio": 1}.get(name)
        label_suffix = (
            "" if parity is None else f"\nagainst {truncate_label(str(findings.study.baseline))}"
        )
        panel.set_xlabel(COLUMNS[name].heading + label_suffix)
        if parity is not None:
            panel.axvline(parity, color=GREYS[0], linewidth=0.8, zorder=0)
        if name.startswith("loss"):
            scale_loss_axis(panel.xaxis)
        panel.grid(axis="x", alpha=0.25)
        panel.tick_params(left=False)
        panel.spines["left"].set_visible(False)
    panels[0].set_yticks(list(labels), [truncate_label(text) for text, _ in labels.values()])
    for tick, (_, weight) in zip(panels[0].get_yticklabels(), labels.values(), strict=True):
        tick.set_fontweight(weight)
    panels[0].set_ylim(y - 0.7, -0.7)
    return figure


def _select_measures(findings: Findings, rows: list[GroupSummary]) -> list[str]:
    """Return the names of the most informative measures that `rows` have."""
    if all(row.group.thesis for row in rows):
        return ["contained", "reward"]
    if findings.has_measure("loss"):
        paired = any("loss_ratio" in row.measures for row in rows)
        return ["loss_ratio" if paired else "loss", "contained", "crews_lost"]
    if any(math.isfinite(row["damage_ratio"].interval.estimate) for row in rows):
        return ["contained", "contained_difference", "damage_ratio"]
    return ["contained", "burnt_ha"]
