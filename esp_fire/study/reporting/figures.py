"""Selection of a study's figures, with their captions."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.figure import Figure

from esp_fire.study.reporting.curve_figures import list_sweeps, plot_learning_curves, plot_sweeps
from esp_fire.study.reporting.outcome_figure import plot_outcomes
from esp_fire.study.reporting.summary import Findings
from esp_fire.study.reporting.trade_off_figure import list_comparisons, plot_trade_offs

MAX_CONDITIONS = 24


def plot_figures(findings: Findings) -> dict[str, tuple[Figure, str]]:
    """Return each figure that has data and its caption, by the stem of its file name."""
    figures = {}

    def add_figure[T](
        name: str, plot: Callable[[Sequence[T]], Figure], items: Sequence[T], caption: str
    ) -> None:
        if len(items) > MAX_CONDITIONS:
            caption += f" Only the first {MAX_CONDITIONS} of {len(items)} conditions are shown."
        if items:
            figures[name] = plot(items[:MAX_CONDITIONS]), caption

    fires = f"{findings.study.stream} fires"
    add_figure(
        "outcomes",
        partial(plot_outcomes, findings),
        findings.list_conditions(),
        f"Means on the {fires}, with 95% intervals and a tick for each seed.",
    )
    add_figure(
        "trade-offs",
        partial(plot_trade_offs, findings),
        list_comparisons(findings),
        "Loss against crews lost and against line cut, with 95% intervals. Circles mark the "
        "non-dominated methods: no other has means that are as low on both axes and lower on one.",
    )
    conditions = findings.list_training_conditions()
    curve_caption = "Means over seeds, with one standard error."
    caption = (
        f"{curve_caption} Diamonds and dashed lines are final scores on the study's {fires}: "
        "they are comparable with each other, and not with the curves."
    )
    plot_curves = partial(plot_learning_curves, findings)
    add_figure("learning", partial(plot_curves, x_metric="episodes"), conditions, caption)
    if len({row.group.method for row in findings.rows if row.is_trained}) > 1:
        add_figure(
            "learning-by-time", partial(plot_curves, x_metric="cpu_seconds"), conditions, caption
        )
    add_figure(
        "sweep", plot_sweeps, list_sweeps(findings), f"A curve for each grid point. {curve_caption}"
    )
    return figures
