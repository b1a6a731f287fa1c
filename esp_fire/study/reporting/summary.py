"""Aggregation of run results into the measures of each group."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from esp_fire.study.execution.jobs import RunResult
from esp_fire.study.planning.groups import RunGroup
from esp_fire.study.planning.manifest import ManifestGroup, ManifestRun, StudyManifest
from esp_fire.study.reporting import statistics
from esp_fire.study.reporting.columns import COLUMNS
from esp_fire.study.reporting.statistics import Interval
from esp_fire.study.settings import (
    TEST_SCENARIO_AXIS,
    GridPoint,
    PublishedResult,
    Study,
    get_test_scenario,
)
from fire_sim.core.notebook import render_html_notes, render_html_table
from fire_sim.episode.outcomes import OPTIONAL_METRICS, OUTCOME_NAMES
from fire_sim.jit import Array

STATUSES = "finished", "failed", "pending"
_NOTEBOOK_MEASURES = "loss", "loss_ratio", "contained", "crews_lost", "reward", "cpu_seconds"


class Measure(NamedTuple):
    """The estimate of one measure over a group's runs, and its value in each run."""

    interval: Interval = Interval()
    by_seed: tuple[float, ...] = ()

    @property
    def median(self) -> float:
        """The median of the finite values in `by_seed`, or NaN if there are none."""
        finite = [value for value in self.by_seed if math.isfinite(value)]
        return float(np.median(finite)) if finite else math.nan


@dataclass(frozen=True, eq=False)
class GroupSummary:
    """The finished runs of one group, and the measures that apply to them."""

    group: ManifestGroup
    results: list[RunResult] = field(repr=False)
    measures: dict[str, Measure]
    seeds: tuple[int | None, ...] = ()
    """The seed of each of `results`."""
    baseline_results: list[RunResult] = field(default_factory=list, repr=False)
    """The baseline's finished runs on the same fires. It is empty for the baseline itself."""

    def __getitem__(self, name: str) -> Measure:
        """Return the measure `name`, whose values are NaN if it does not apply."""
        return self.measures.get(name, Measure())

    @property
    def is_trained(self) -> bool:
        """Whether the group has a finished run with a learning curve."""
        return "episodes" in self.measures


type Condition = tuple[GridPoint, list[GroupSummary]]
"""A grid point, and the rows that match it."""


class PublishedComparison(NamedTuple):
    """A published result, and the mean and standard deviation of the matching group's reward."""

    published: PublishedResult
    row: GroupSummary
    mean: float
    sd: float
    z_score: float
    """The difference of the two means, in standard errors of that difference."""


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """A study's results, with a row for each method at each grid point."""

    study: Study
    rows: list[GroupSummary]
    results: Mapping[str, RunResult]
    """The result of each run, by run name."""
    warnings: list[str]
    """The warnings of `evaluate` for the scenarios and controllers, and notes on the report."""
    replayable_groups: Sequence[RunGroup]
    """The groups whose test episodes can be reproduced for the example fires."""

    def __repr__(self) -> str:
        return f"<Findings of {self.study.title!r}, with runs: {self.status_summary}>"

    def _repr_html_(self) -> str:
        names = [name for name in _NOTEBOOK_MEASURES if self.has_measure(name)]
        rows = (
            [self.format_label(row.group.point), row.group.method]
            + [COLUMNS[name].format_interval(row[name].interval) for name in names]
            for row in self.rows
        )
        header = ["Condition", "Method", *(COLUMNS[name].heading for name in names)]
        caption = (
            f"{self.study.title}. Runs: {self.status_summary}. 95% intervals are in parentheses."
        )
        failures = (
            f"{group.method} failed: {result.error}"
            for group, _, result in self.list_runs()
            if result.error
        )
        notes = dict.fromkeys([*self.warnings, *failures])
        return render_html_table(caption, header, rows, text_column_count=2) + render_html_notes(
            notes
        )

    @property
    def status_summary(self) -> str:
        """The nonzero run counts as text, such as `8 finished, 1 failed`."""
        return ", ".join(f"{count:,} {status}" for status, count in self.counts.items() if count)

    @property
    def counts(self) -> dict[str, int]:
        """The number of distinct runs with each status."""
        return {status: self.count_runs(status) for status in STATUSES}

    @property
    def optional_measures(self) -> list[str]:
        """The names of the optional measures that are nonzero for at least one fire."""
        return [name for name in OPTIONAL_METRICS if self.has_measure(name)]

    @property
    def outcome_names(self) -> list[str]:
        """The names of all current outcomes, followed by any others in the stored results."""
        stored = (name for row in self.rows for name in count_outcomes(row.results))
        return list(dict.fromkeys([*OUTCOME_NAMES.values(), *stored]))

    @property
    def axes(self) -> list[str]:
        """The names of the grid's axes, starting with `scenario`."""
        return list(self.study.axes)

    def has_measure(self, name: str) -> bool:
        """Return whether any row has the measure `name`. Results in format 1 have no `loss`."""
        return any(name in row.measures for row in self.rows)

    def list_runs(self) -> list[tuple[ManifestGroup, ManifestRun, RunResult]]:
        """Return (group, run, result) for each run of each group."""
        groups = [row.group for row in self.rows]
        return [
            (group, run, _select_result(self.study, group, self.results[run.name]))
            for group in groups
            for run in group.runs
        ]

    def count_runs(self, status: str) -> int:
        """Return the number of distinct runs that are `finished`, `failed` or `pending`."""
        return sum(result.status == status for result in self.results.values())

    def format_label(self, point: GridPoint) -> str:
        """Return the scenario of `point` and the values that distinguish it from other points."""
        return ", ".join([str(point["scenario"]), *self.format_axis_values(point)])

    def format_axis_values(self, point: GridPoint) -> list[str]:
        """Return `AXIS VALUE` for each axis of `point`, except `scenario`, that the grid varies."""
        return [
            f"{'tested on' if axis == TEST_SCENARIO_AXIS else axis} {_format_value(point[axis])}"
            for axis, values in list(self.study.axes.items())[1:]
            if axis in point and (len(values) > 1 or axis == TEST_SCENARIO_AXIS)
        ]

    def list_conditions(self) -> list[Condition]:
        """Return each grid point that no other extends, with the finished rows that match it."""
        rows = [row for row in self.rows if row.results]
        groups = {repr(row.group.point): row.group for row in rows}.values()
        points = [
            group.point
            for group in groups
            if not any(
                len(other.point) > len(group.point) and group.matches_point(other.point)
                for other in groups
            )
        ]
        return [
            (point, [row for row in rows if row.group.matches_point(point)]) for point in points
        ]

    def list_training_conditions(self) -> list[Condition]:
        """Return the conditions that have trained rows, once for all of their test scenarios.

        A row is that of the test on the training scenario, if the study has one.
        """
        conditions: dict[str, tuple[GridPoint, dict[str, GroupSummary]]] = {}
        for point, rows in self.list_conditions():
            training_point = get_training_point(point)
            _, row_by_method = conditions.setdefault(repr(training_point), (training_point, {}))
            for row in rows:
                if row.group.method not in row_by_method or not is_transfer(point):
                    row_by_method[row.group.method] = row
        return [
            (point, list(rows.values()))
            for point, rows in conditions.values()
            if any(row.is_trained for row in rows.values())
        ]

    def compare_with_published(self) -> list[PublishedComparison]:
        """Compare each published reward with that of each matching row.

        A row's reward is `final_reward` if it has one, and otherwise that on the test fires.
        """
        return [
            _compare_reward(published, row)
            for published in self.study.published
            for row in self.rows
            if row.results and published.applies_to(row.group.method, row.group.point)
        ]


def get_training_point(point: GridPoint) -> GridPoint:
    """Return `point` without its test scenario."""
    return {axis: value for axis, value in point.items() if axis != TEST_SCENARIO_AXIS}


def is_transfer(point: GridPoint) -> bool:
    """Return whether the test scenario of `point` differs from its training scenario."""
    return bool(get_test_scenario(point) != point["scenario"])


def _select_result(study: Study, group: ManifestGroup, result: RunResult) -> RunResult:
    """Return `result` with only the outcomes of the test fires of `group`."""
    return result.select_outcomes(group.transfer_key, study.get_fire_count(group.point))


def _format_value(value: object) -> str:
    """Return `value` as text, with booleans in lower case as in TOML."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def compute_fire_measures(outcomes: Array, extra_fields: Sequence[str] = ()) -> dict[str, Array]:
    """Return the standard measures and `extra_fields` of `outcomes`, as arrays of its shape."""
    cell_size_m = outcomes["cell_size_m"]
    return {
        "contained": outcomes["outcome"] == b"contained",
        "burnt_ha": outcomes["burnt_cells"] * cell_size_m**2 / 10_000,
        "line_m": outcomes["cut_cells"] * cell_size_m,
        "crews_lost": outcomes["crews_lost"],
        "reward": outcomes["reward"],
    } | {name: outcomes[name] for name in extra_fields}


def count_outcomes(results: Sequence[RunResult]) -> Counter[str]:
    """Return the number of test fires in `results` with each outcome."""
    return Counter(
        name for result in results for name in result.outcomes["outcome"].astype(str).tolist()
    )


def collect_warnings(manifest: StudyManifest, notes: Sequence[str]) -> list[str]:
    """Return `notes` and the warnings of all groups in `manifest`, without duplicates."""
    warnings = (warning for group in manifest.groups for warning in group.warnings)
    return list(dict.fromkeys([*notes, *warnings]))


def summarise_results(
    study: Study,
    manifest: StudyManifest,
    results: Mapping[str, RunResult],
    notes: Sequence[str],
    replayable_groups: Sequence[RunGroup] = (),
) -> Findings:
    """Compute the measures of each group in `manifest`, alone and paired with the baseline."""

    def get_finished_results(group: ManifestGroup) -> list[RunResult]:
        finished = (result for run in group.runs if (result := results[run.name]).finished)
        return [_select_result(study, group, result) for result in finished]

    baseline_groups = [group for group in manifest.groups if group.method == study.baseline]
    outcomes = [item.outcomes for group in manifest.groups for item in get_finished_results(group)]
    optional_measures = [
        name for name in OPTIONAL_METRICS if any(fires[name].any() for fires in outcomes)
    ]
    rows = []
    for group in manifest.groups:
        finished = get_finished_results(group)
        baselines = [
            other
            for other in baseline_groups
            if other is not group and other.matches_point(group.point)
        ]
        baseline = get_finished_results(baselines[0]) if baselines else []
        measures = _compute_measures(finished, optional_measures, group.crews) if finished else {}
        if finished and baseline:
            measures |= _compute_paired_measures(
                stack_outcomes(finished), stack_outcomes(baseline), group.crews
            )
        seeds = tuple(run.seed for run in group.runs if results[run.name].finished)
        rows.append(GroupSummary(group, finished, measures, seeds, baseline))
    return Findings(study, rows, results, collect_warnings(manifest, notes), replayable_groups)


def stack_outcomes(results: list[RunResult]) -> Array:
    """Return the outcomes of `results`, indexed by [seed, fire]."""
    return np.stack([result.outcomes for result in results])


def _estimate_measure(name: str, table: Array, baseline: Array | None, crew_count: int) -> Interval:
    """Estimate the mean of the measure `name`, or its difference from `baseline`."""
    if name == "contained":
        return statistics.estimate_proportion(table, baseline)
    return statistics.estimate_mean(table, baseline, crew_count if name == "crews_lost" else 1)


def _compute_measures(
    results: list[RunResult], optional_measures: list[str], crew_count: int
) -> dict[str, Measure]:
    measures, outcomes = {}, stack_outcomes(results)
    for name, table in compute_fire_measures(outcomes, optional_measures).items():
        interval = _estimate_measure(name, table, None, crew_count)
        if name != "reward" and interval.low < 0:
            interval = interval._replace(low=0.0)
        measures[name] = Measure(interval, tuple(table.mean(axis=1).tolist()))
    measures |= _compute_loss_measure("loss", outcomes)
    summaries = [result.summary | {"episodes": result.episode_count} for result in results]
    for name in "final_reward", "episodes", "cpu_seconds":
        if name in results[0].summary:
            values = tuple(summary[name] for summary in summaries)
            measures[name] = Measure(statistics.estimate_mean_over_seeds(values), values)
    return measures


def _compute_paired_measures(
    outcomes: Array, baseline: Array, crew_count: int
) -> dict[str, Measure]:
    """Return the differences and ratios of `outcomes` to `baseline`, on the same fires."""
    tables, baseline_tables = compute_fire_measures(outcomes), compute_fire_measures(baseline)
    measures = {}
    for name, table in tables.items():
        measures[f"{name}_difference"] = Measure(
            _estimate_measure(name, table, baseline_tables[name], crew_count),
            tuple((table.mean(axis=1) - baseline_tables[name].mean()).tolist()),
        )
    damage, baseline_damage = (
        np.where(fire_measures["contained"], fires["burnt_cells"] + fires["cut_cells"], np.nan)
        for fire_measures, fires in ((tables, outcomes), (baseline_tables, baseline))
    )
    by_seed = tuple(
        statistics.estimate_ratio(run[None], baseline_damage).estimate for run in damage
    )
    measures["damage_ratio"] = Measure(statistics.estimate_ratio(damage, baseline_damage), by_seed)
    return measures | _compute_loss_measure("loss_ratio", outcomes, baseline)


def _compute_loss_measure(
    name: str, outcomes: Array, baseline: Array | None = None
) -> dict[str, Measure]:
    """Return the geometric mean of loss, or its paired ratio to `baseline`, under the key `name`.

    The result is empty if any loss is NaN.
    """
    log_loss = np.log(outcomes["loss"])
    baseline_log_loss = None if baseline is None else np.log(baseline["loss"])
    offset = 0 if baseline_log_loss is None else baseline_log_loss.mean()
    by_seed = np.exp(log_loss.mean(axis=1) - offset)
    if np.isnan(by_seed).any():
        return {}
    interval = statistics.estimate_geometric_mean(log_loss, baseline_log_loss)
    return {name: Measure(interval, tuple(by_seed.tolist()))}


def _compare_reward(published: PublishedResult, row: GroupSummary) -> PublishedComparison:
    is_trained = row.group.command is not None
    rewards = row["final_reward"].by_seed or row["reward"].by_seed
    # A fixed controller has one run, so its standard error is computed over the fires.
    sample = rewards if is_trained else row.results[0].outcomes["reward"]
    sd = float(np.std(sample, ddof=1)) if len(sample) > 1 else published.sd
    standard_error = math.sqrt(published.sd**2 / published.runs + sd**2 / len(sample))
    mean_reward = float(np.mean(rewards))
    z_score = (mean_reward - published.mean) / standard_error
    between_run_sd = sd if len(rewards) > 1 else math.nan
    return PublishedComparison(published, row, mean_reward, between_run_sd, z_score)
