"""The rows of a study's CSV files, and the formatted tables of its report."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from esp_fire.study.execution.jobs import RunResult
from esp_fire.study.reporting.columns import COLUMNS, Column, CsvRow, get_key_cells, get_key_header
from esp_fire.study.reporting.comparison_tables import (
    build_equal_time_table,
    build_superiority_table,
    build_transfer_table,
)
from esp_fire.study.reporting.formats import Table, escape_csv_formula
from esp_fire.study.reporting.summary import (
    Findings,
    GroupSummary,
    compute_fire_measures,
    count_outcomes,
)
from fire_sim.render.causes import CAUSE_LABELS, LOST_OUTCOMES

OUTCOME_COLUMNS = "outcome", "burnt_cells", "cut_cells", "crews_lost", "minutes", "pace", "reward"
MAX_AGREEING_Z_SCORE = 3
LOSS_NOTE = (
    "Loss is the value of all burnt or cut cells, as a geometric mean over all fires. "
    "An uncontained fire is simulated to an end time that is the same for every method."
)
NO_LOSS_NOTE = (
    "These results do not record loss, and an escaped fire stopped at the edge of the map."
)


def iterate_fire_rows(findings: Findings) -> Iterator[CsvRow]:
    """Yield the header of `results.csv`, then a row for each run and test fire.

    A run that has not finished gets one row.
    """
    header, *run_rows = iterate_run_rows(findings)
    column_names = [
        "fire",
        *OUTCOME_COLUMNS,
        "burnt_ha",
        "line_m",
        "loss",
        *findings.optional_measures,
    ]
    yield [*header, *column_names]
    for run_row, (_, _, result) in zip(run_rows, findings.list_runs(), strict=True):
        if not result.finished:
            yield run_row + [None] * len(column_names)
        columns = compute_fire_measures(
            result.outcomes, [*OUTCOME_COLUMNS, "loss", *findings.optional_measures]
        )
        columns["outcome"] = columns["outcome"].astype(str)
        fires = zip(*(columns[name].tolist() for name in column_names[1:]), strict=True)
        for fire_index, values in enumerate(fires):
            yield [*run_row, fire_index, *values]


def iterate_run_rows(findings: Findings, include_means: bool = False) -> Iterator[CsvRow]:
    """Yield a header, then a row for each run. `include_means` adds its means over test fires."""
    outcome_names = findings.outcome_names
    measure_names = compute_fire_measures(RunResult().outcomes, findings.optional_measures)
    mean_columns = (
        [*measure_names, "loss", *_get_count_header(outcome_names)] if include_means else []
    )
    column_names = ["seed", "run", "status", "error", "episodes", "cpu_seconds", "final_reward"]
    yield [*get_key_header(findings.axes), *column_names, *mean_columns]
    for group, run, result in findings.list_runs():
        mean_values: CsvRow = [None] * len(mean_columns)
        if include_means and result.finished:
            columns = compute_fire_measures(result.outcomes, findings.optional_measures)
            mean_values = [float(values.mean()) for values in columns.values()]
            mean_values += [
                math.exp(np.log(result.outcomes["loss"]).mean()),
                *_get_outcome_counts(outcome_names, [result]),
            ]
        yield [
            *get_key_cells(findings.axes, group.method, group.point),
            run.seed,
            run.name,
            result.status,
            escape_csv_formula(result.error),
            result.episode_count,
            *(result.summary.get(name) for name in column_names[-2:]),
            *mean_values,
        ]


def iterate_summary_rows(findings: Findings) -> Iterator[CsvRow]:
    """Yield the header of `summary.csv`, then a row for each group."""
    measure_names = {"loss", *(name for row in findings.rows for name in row.measures)}
    names = [name for name in COLUMNS if name in measure_names]
    outcome_names = findings.outcome_names
    measure_columns = [
        name + suffix for name in names for suffix in ("", "_low", "_high", "_median")
    ]
    yield [
        *get_key_header(findings.axes),
        "runs",
        "finished",
        *measure_columns,
        *_get_count_header(outcome_names),
    ]
    for row in findings.rows:
        values = (value for name in names for value in (*row[name].interval, row[name].median))
        run_counts = len(row.group.runs), len(row.results)
        yield [
            *get_key_cells(findings.axes, row.group.method, row.group.point),
            *run_counts,
            *values,
            *_get_outcome_counts(outcome_names, row.results),
        ]


def _get_count_header(names: list[str]) -> list[str]:
    return [f"fires_{name}" for name in names]


def _get_outcome_counts(names: list[str], results: list[RunResult]) -> list[int]:
    counts = count_outcomes(results)
    return [counts[name] for name in names]


def build_warning_tables(findings: Findings) -> list[Table]:
    """Return a list with the table of warnings, or an empty list if there are no warnings."""
    rows = [[warning] for warning in findings.warnings]
    note = "These notes apply to all tables."
    return [Table("Notes", note, ["Note"], rows, text_column_count=1)] if rows else []


def build_result_tables(findings: Findings) -> list[Table]:
    """Return the report's tables, omitting those without rows."""
    builders = (
        _build_failure_table,
        _build_published_table,
        build_transfer_table,
        _build_baseline_table,
        build_superiority_table,
        build_equal_time_table,
        _build_measure_table,
        _build_outcome_count_table,
        _build_cause_table,
    )
    return [table for build in builders if (table := build(findings)).rows]


def _build_measure_table(findings: Findings) -> Table:
    names = (
        "loss",
        "contained",
        "crews_lost",
        *findings.optional_measures,
        "burnt_ha",
        "line_m",
        "reward",
    )
    costs = "episodes", "cpu_seconds"
    rows = [
        [
            *_get_row_labels(findings, row),
            f"{len(row.results)} of {len(row.group.runs)}",
            *(_get_column(name, row).format_interval(row[name].interval) for name in names),
            *(COLUMNS[name].format_number(row[name].interval.estimate) for name in costs),
        ]
        for row in findings.rows
    ]
    loss_note = LOSS_NOTE if findings.has_measure("loss") else NO_LOSS_NOTE
    note = (
        f"Means over {findings.study.format_fire_counts()} and the finished runs, with 95% "
        "intervals over fires and seeds. With one run, an interval is over fires only. Episodes "
        f"and CPU time are the cost of training one run. {loss_note}"
    )
    headings = (COLUMNS[name].heading for name in (*names, *costs))
    return Table("Outcomes", note, ["Condition", "Method", "Runs", *headings], rows)


def _build_outcome_count_table(findings: Findings) -> Table:
    outcome_names = findings.outcome_names
    rows = [
        [
            *_get_row_labels(findings, row),
            *(f"{count:,}" for count in _get_outcome_counts(outcome_names, row.results)),
        ]
        for row in findings.rows
        if row.results
    ]
    note = "The number of fires, summed over all finished runs."
    headings = (name.replace("_", " ").capitalize() for name in outcome_names)
    return Table("Outcome counts", note, ["Condition", "Method", *headings], rows)


def _build_cause_table(findings: Findings) -> Table:
    """Return the counts of lost fires by cause, without rows if no result has a cause."""
    summaries = [row for row in findings.rows if row.results]
    counts = [
        Counter(
            cause
            for result in row.results
            for outcome, cause in zip(
                result.outcomes["outcome"].astype(str).tolist(),
                result.outcomes["cause"].astype(str).tolist(),
                strict=True,
            )
            if outcome in LOST_OUTCOMES
        )
        for row in summaries
    ]
    totals = sum(counts, Counter())
    labels = CAUSE_LABELS | ({"": "not recorded"} if totals[""] else {})
    rows = [
        [*_get_row_labels(findings, row), *(f"{row_counts[kind]:,}" for kind in labels)]
        for row, row_counts in zip(summaries, counts, strict=True)
        if totals.keys() - {""}
    ]
    note = "The number of lost fires, by how they first got past the crews, over all finished runs."
    headings = (label.capitalize() for label in labels.values())
    return Table("Causes of lost fires", note, ["Condition", "Method", *headings], rows)


def _build_baseline_table(findings: Findings) -> Table:
    headline = "loss_ratio", "contained_difference", "crews_lost_difference"
    names = *headline, "damage_ratio", "reward_difference"
    medians = "loss_ratio", "contained", "damage_ratio"
    rows = [
        [
            *_get_row_labels(findings, row),
            *(_get_column(name, row).format_interval(row[name].interval) for name in names),
            *(COLUMNS[name].format_number(row[name].median) for name in medians),
        ]
        for row in findings.rows
        if "damage_ratio" in row.measures
    ]
    note = (
        "On the same fires, with paired 95% intervals. The loss ratio is the geometric mean over "
        "all fires, and below 1 is better. Damage is burnt plus cut cells, and its ratio counts "
        "only the fires that both contain. Medians are over seeds."
    )
    header = ["Condition", "Method", *(COLUMNS[name].heading for name in names)]
    header += [f"Median {COLUMNS[name].heading.lower()}" for name in medians]
    return Table(f"Against {findings.study.baseline}", note, header, rows)


def _build_published_table(findings: Findings) -> Table:
    comparisons = findings.compare_with_published()
    rows = [
        [
            *_get_row_labels(findings, row),
            str(len(row.results)),
            *map(
                _get_column("reward", row).format_number,
                (mean_reward, sd, published.mean, published.sd),
            ),
            f"{z_score:+z.1f}",
        ]
        for published, row, mean_reward, sd, z_score in comparisons
    ]
    agreeing_count = sum(abs(item.z_score) <= MAX_AGREEING_Z_SCORE for item in comparisons)
    note = (
        "The mean reward of the last quarter of a learner's training, and otherwise that on the "
        f"test fires. SD is between runs. {agreeing_count} of {len(comparisons)} are within "
        f"{MAX_AGREEING_Z_SCORE} standard errors of the difference."
    )
    header = ["Condition", "Method", "Runs", "Reward", "SD", "Published", "SD", "z-score"]
    return Table("Comparison with published results", note, header, rows)


def _build_failure_table(findings: Findings) -> Table:
    rows = [
        [
            findings.format_label(group.point),
            group.method,
            "" if run.seed is None else str(run.seed),
            result.error,
        ]
        for group, run, result in findings.list_runs()
        if result.error
    ]
    note = "These runs are excluded from every mean. Running the study again retries them."
    return Table(
        "Failed runs", note, ["Condition", "Method", "Seed", "Error"], rows, text_column_count=4
    )


def _get_row_labels(findings: Findings, row: GroupSummary) -> list[str]:
    return [findings.format_label(row.group.point), row.group.method]


def _get_column(name: str, row: GroupSummary) -> Column:
    """Return the format of measure `name`, without decimals for the thesis's large rewards."""
    column = COLUMNS[name]
    if "reward" in name and row.group.thesis:
        return column._replace(format_spec=column.format_spec.replace(".3", ".0"))
    return column
