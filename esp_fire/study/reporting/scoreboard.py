"""The results of a benchmark, as data and as tables."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from esp_fire.study.execution.backends import WORKER_FAILURE_MESSAGE
from esp_fire.study.execution.jobs import RunResult
from esp_fire.study.reporting import statistics
from esp_fire.study.reporting.columns import COLUMNS
from esp_fire.study.reporting.formats import Table, format_markdown
from esp_fire.study.reporting.statistics import Interval
from esp_fire.study.reporting.summary import Findings, compute_fire_measures
from fire_sim.core.notebook import render_html_notes, render_html_table
from fire_sim.jit import Array

BASELINE = "flank"
SUITES = {
    "basic": ("solo", "pair", "fast", "shifting", "large"),
    "hard": ("gale", "village", "lightning", "embers", "mixed"),
}
MAP_SUITE = "maps"
LOSS_RATIO_COLUMN = COLUMNS["loss_ratio"]._replace(format_spec=".2f")


class Score(NamedTuple):
    """The score of one controller on one scenario or suite. Unknown values are NaN."""

    status: str
    """`finished`, `cannot play`, or `failed` if it raised an exception."""
    error: str | None = None
    fires: int = 0
    loss: float = math.nan
    """The geometric mean of loss over all fires."""
    loss_ratio: Interval = Interval()
    """The ratio of `loss` to that of `flank` on the same fires."""
    contained: float = math.nan
    """The fraction of the fires that were contained."""
    contained_difference: Interval = Interval()
    """`contained` minus that of `flank` on the same fires."""
    crews_lost: int = 0
    """The total over all fires."""

    def to_dict(self) -> dict[str, Any]:
        """Return the score as JSON data, with `_low` and `_high` keys for the intervals."""
        if self.status != "finished":
            return {"status": self.status, "error": self.error}
        flat: dict[str, Any] = {}
        for name, value in self._asdict().items():
            parts = value if isinstance(value, Interval) else [value]
            for suffix, part in zip(("", "_low", "_high"), parts, strict=False):
                flat[name + suffix] = None if isinstance(part, float) and math.isnan(part) else part
        return flat


@dataclass(frozen=True, eq=False, repr=False)
class Scoreboard:
    """The results of a benchmark, indexed by scenario or suite and then by controller.

    `board["gale"]["flank"]` is a `Score`, and so are `board["hard"]["flank"]` and
    `board["maps"]["flank"]`.
    """

    findings: Findings
    """The results of the underlying study."""
    user_controllers: tuple[str, ...]
    """The labels of the controllers that are not references."""
    import_errors: Mapping[str, str] = field(default_factory=dict)
    """The error message of each map that could not be imported, by name."""

    def __getitem__(self, name: str) -> dict[str, Score]:
        return (self.scenarios | self.means)[name]

    def __repr__(self) -> str:
        return f"<Scoreboard of {', '.join(self.controllers)} on {', '.join(self.scenarios)}>"

    def _repr_html_(self) -> str:
        fragments = (
            render_html_table(f"{table.title}. {table.note}", table.header, table.rows)
            for table in self.build_tables()
        )
        return "".join(fragments) + render_html_notes(self.notes)

    @property
    def controllers(self) -> list[str]:
        """The labels of all controllers, including the references."""
        return list(self.findings.study.methods)

    @cached_property
    def scenarios(self) -> dict[str, dict[str, Score]]:
        """The scores by scenario, and then by controller."""
        return {name: self._score_controllers([name]) for name in self._results_by_scenario}

    @cached_property
    def means(self) -> dict[str, dict[str, Score]]:
        """The scores of each suite whose scenarios were all tested, weighting them equally."""
        tested = self._results_by_scenario.keys()
        suites = SUITES | {MAP_SUITE: tuple(self.findings.study.scenarios)}
        return {
            suite: self._score_controllers(names)
            for suite, names in suites.items()
            if names and tested >= {*names}
        }

    @property
    def notes(self) -> list[str]:
        """The warnings, followed by the error of each controller that has no score."""
        scenarios_by_error: dict[tuple[str, str, str | None], list[str]] = {}
        for scenario, scores in self.scenarios.items():
            for name, score in scores.items():
                if score.error:
                    verb = "failed on" if score.status == "failed" else score.status
                    scenarios_by_error.setdefault((name, verb, score.error), []).append(scenario)
        import_notes = [
            f"{name} was not imported, so the mean excludes it: {error}"
            for name, error in self.import_errors.items()
        ]
        return (
            self.findings.warnings
            + import_notes
            + [
                f"{name} {verb} {', '.join(scenarios)}: {error}"
                for (name, verb, error), scenarios in scenarios_by_error.items()
            ]
        )

    def get_sections(self) -> dict[str, dict[str, Score]]:
        """Return the scores of the scenarios and then of the suites, by heading."""
        headings = {suite: f"{suite} five" for suite in SUITES}
        headings[MAP_SUITE] = f"mean of maps ({len(self.findings.study.scenarios)})"
        return self.scenarios | {headings[suite]: scores for suite, scores in self.means.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the test seed, the warnings and all scores as JSON data."""
        return {
            "seed": self.findings.study.test_seed,
            "stream": self.findings.study.stream,
            "warnings": self.findings.warnings,
            "import_errors": dict(self.import_errors),
        } | {
            key: {
                heading: {name: score.to_dict() for name, score in scores.items()}
                for heading, scores in scores_by_heading.items()
            }
            for key, scores_by_heading in (("scenarios", self.scenarios), ("means", self.means))
        }

    def markdown(self) -> str:
        """Return the tables as Markdown."""
        return "\n".join(map(format_markdown, self.build_tables()))

    def build_tables(self) -> list[Table]:
        """Return the tables, with a row for each scenario and a column for each controller."""

        def build_table(title: str, note: str, format_score: Callable[[Score], str]) -> Table:
            def format_cell(score: Score | None) -> str:
                return "" if not score else score.status if score.error else format_score(score)

            rows = [
                [heading, *(format_cell(scores.get(name)) for name in self.controllers)]
                for heading, scores in self.get_sections().items()
            ]
            return Table(title, note, ["Scenario", *self.controllers], rows, text_column_count=1)

        fires = self.findings.study.format_fire_counts()
        return [
            build_table(
                f"Loss as a ratio to {BASELINE}'s",
                f"Geometric means over {fires}, with paired 95% intervals. Below 1 is better.",
                lambda score: LOSS_RATIO_COLUMN.format_interval(score.loss_ratio),
            ),
            build_table(
                "Fires contained",
                "The total number of crews lost is in parentheses, unless it is zero.",
                lambda score: (
                    f"{score.contained:.1%}"
                    + (f" ({score.crews_lost:,})" if score.crews_lost else "")
                ),
            ),
        ]

    @cached_property
    def _results_by_scenario(self) -> dict[str, dict[str, RunResult]]:
        results: dict[str, dict[str, RunResult]] = {}
        for group, _, result in self.findings.list_runs():
            results.setdefault(group.point["scenario"], {})[group.method] = result
        return results

    def _score_controllers(self, scenarios: Sequence[str]) -> dict[str, Score]:
        """Return the pooled score of each controller that has a run on all of `scenarios`."""
        scenario_results = [self._results_by_scenario[scenario] for scenario in scenarios]
        return {
            name: _compute_score(
                [results[name] for results in scenario_results],
                [results[BASELINE] for results in scenario_results],
            )
            for name in self.controllers
            if all(name in results for results in scenario_results)
        }


def _compute_score(results: list[RunResult], baselines: list[RunResult]) -> Score:
    """Return the score of `results`, one per scenario, paired with `baselines`."""
    if unfinished := next((result for result in results if not result.finished), None):
        crashed = unfinished.traceback or unfinished.error == WORKER_FAILURE_MESSAGE
        return Score("failed" if crashed else "cannot play", unfinished.error)
    log_loss, contained = _pool_results(results)
    fractions = [compute_fire_measures(result.outcomes)["contained"].mean() for result in results]
    score = Score(
        "finished",
        fires=sum(len(result.outcomes) for result in results),
        loss=math.exp(log_loss.mean()),
        contained=float(np.mean(fractions)),
        crews_lost=sum(int(result.outcomes["crews_lost"].sum()) for result in results),
    )
    if results == baselines:
        return score._replace(loss_ratio=Interval(1, 1, 1), contained_difference=Interval(0, 0, 0))
    if not all(result.finished for result in baselines):
        return score
    baseline_log_loss, baseline_contained = _pool_results(baselines)
    return score._replace(
        loss_ratio=statistics.estimate_geometric_mean(log_loss, baseline_log_loss),
        contained_difference=statistics.estimate_proportion(contained, baseline_contained),
    )


def _pool_results(results: list[RunResult]) -> tuple[Array, Array]:
    """Return the pooled tables of log loss and of containment."""
    return (
        statistics.pool_scenarios([np.log(result.outcomes["loss"]) for result in results]),
        statistics.pool_scenarios(
            [compute_fire_measures(result.outcomes)["contained"] for result in results]
        ),
    )
