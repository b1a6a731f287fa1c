"""The tables and CSV rows of transfer, of pairs of methods, and of equal CPU time."""

from collections.abc import Iterator

from esp_fire.study.reporting import comparisons, statistics
from esp_fire.study.reporting.columns import COLUMNS, Column, CsvRow, get_key_cells, get_key_header
from esp_fire.study.reporting.formats import Table, escape_csv_formula
from esp_fire.study.reporting.statistics import Interval
from esp_fire.study.reporting.summary import Findings, GroupSummary, get_training_point
from esp_fire.study.settings import TEST_SCENARIO_AXIS

_PROBABILITY_COLUMN = Column("Probability", ".2f")
_INTERVAL_SUFFIXES = "", "_low", "_high"
_EQUAL_TIME_MEASURES = "loss", "loss_ratio", "contained"


def build_transfer_table(findings: Findings) -> Table:
    """Return a row for each method and training condition, with a column per test scenario."""
    study = findings.study
    test_scenarios = study.axes.get(TEST_SCENARIO_AXIS, [])
    is_paired = findings.has_measure("loss_ratio")
    name = "loss_ratio" if is_paired else "loss"
    rows_by_key: dict[tuple[str, str], dict[str, GroupSummary]] = {}
    for row in findings.rows:
        if test_scenarios and name in row.measures:
            key = findings.format_label(get_training_point(row.group.point)), row.group.method
            rows_by_key.setdefault(key, {})[row.group.point[TEST_SCENARIO_AXIS]] = row

    def format_cells(rows: dict[str, GroupSummary]) -> list[str]:
        intervals = [
            rows[key][name].interval if key in rows else Interval() for key in test_scenarios
        ]
        pooled = Interval()
        if len(rows) == len(test_scenarios):
            logs = comparisons.pool_log_losses([row.results for row in rows.values()])
            baselines = [row.baseline_results for row in rows.values()]
            baseline_logs = comparisons.pool_log_losses(baselines) if is_paired else None
            pooled = statistics.estimate_geometric_mean(logs, baseline_logs)
        return list(map(COLUMNS[name].format_interval, [*intervals, pooled]))

    measure = f"Loss as a ratio to that of {study.baseline}" if is_paired else "Loss"
    note = f"{measure} on each test scenario, with 95% intervals over fires and seeds."
    header = ["Trained on", "Method", *test_scenarios, "Geometric mean"]
    cells = [[*key, *format_cells(rows)] for key, rows in rows_by_key.items()]
    return Table("Transfer", note, header, cells)


def build_superiority_table(findings: Findings) -> Table:
    """Return a matrix for each condition, with a row per trained method and a column per method."""
    trained_methods = {row.group.method for row in findings.rows if row.is_trained}
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for point, method, other_method, probability in comparisons.compare_pairs(findings):
        if method in trained_methods:
            row = cells.setdefault((findings.format_label(point), method), {})
            row[other_method] = _PROBABILITY_COLUMN.format_interval(probability)
    methods = [
        name for name in findings.study.methods if any(name in row for row in cells.values())
    ]
    rows = [[*key, *(row.get(name, "") for name in methods)] for key, row in cells.items()]
    note = (
        "The probability that a run of the row's method has a lower loss than a run of the "
        "column's, with a 95% interval over seeds. Ties count as half. Under the thesis's rules, "
        "runs are ranked by reward."
    )
    return Table("Probability of a better run", note, ["Condition", "Method", *methods], rows)


def iterate_superiority_rows(findings: Findings) -> Iterator[CsvRow]:
    """Yield the header of `pairs.csv`, then a row for each ordered pair of methods."""
    axes = findings.axes
    yield [
        *get_key_header(axes),
        "other_method",
        *(f"probability{end}" for end in _INTERVAL_SUFFIXES),
    ]
    for point, method, other_method, probability in comparisons.compare_pairs(findings):
        yield [*get_key_cells(axes, method, point), escape_csv_formula(other_method), *probability]


def build_equal_time_table(findings: Findings) -> Table:
    """Return a row for each trained method of each condition that has several."""
    rows = [
        [
            findings.format_label(score.point),
            score.method,
            score.reference_method,
            str(score.run_count),
            COLUMNS["cpu_seconds"].format_number(score.cpu_seconds),
            COLUMNS["episodes"].format_number(score.episodes),
            *(COLUMNS[name].format_interval(getattr(score, name)) for name in _EQUAL_TIME_MEASURES),
        ]
        for score in comparisons.compare_at_equal_time(findings)
    ]
    note = (
        "Each run's champion at its last validation within the CPU time of the condition's "
        "shortest run. The scores are on the validation fires that selected the champions, so they "
        "are optimistic. Intervals are over seeds, and ratios to the reference are paired by seed."
    )
    headings = (
        COLUMNS[name].heading for name in ("cpu_seconds", "episodes", *_EQUAL_TIME_MEASURES)
    )
    header = ["Condition", "Method", "Reference", "Runs", *headings]
    return Table("At equal CPU time", note, header, rows, text_column_count=3)


def iterate_equal_time_rows(findings: Findings) -> Iterator[CsvRow]:
    """Yield the header of `equal-time.csv`, then a row for each row of its table."""
    axes = [axis for axis in findings.axes if axis != TEST_SCENARIO_AXIS]
    measures = (name + suffix for name in _EQUAL_TIME_MEASURES for suffix in _INTERVAL_SUFFIXES)
    yield [*get_key_header(axes), "reference_method", "runs", "cpu_seconds", "episodes", *measures]
    for score in comparisons.compare_at_equal_time(findings):
        yield [
            *get_key_cells(axes, score.method, score.point),
            escape_csv_formula(score.reference_method),
            score.run_count,
            score.cpu_seconds,
            score.episodes,
            *(value for name in _EQUAL_TIME_MEASURES for value in getattr(score, name)),
        ]
