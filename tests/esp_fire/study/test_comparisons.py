"""The report's comparisons, on results that are constructed by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from esp_fire.study import Study
from esp_fire.study.execution.jobs import OUTCOME_DTYPE, RunResult
from esp_fire.study.planning.grid import plan_study
from esp_fire.study.planning.groups import create_manifest
from esp_fire.study.reporting import comparisons, statistics
from esp_fire.study.reporting.examples import rank_fires
from esp_fire.study.reporting.figures import plot_figures
from esp_fire.study.reporting.summary import summarise_results
from esp_fire.study.reporting.tables import build_result_tables


def create_result(loss, cut_cells=10, curve=((1.0, 100.0),)):
    """Return a result with constant outcomes. `curve` lists (CPU seconds, validation loss)."""
    outcomes = np.zeros(4, OUTCOME_DTYPE)
    outcomes[["outcome", "burnt_cells", "cell_size_m"]] = b"contained", 1, 10
    outcomes["loss"], outcomes["cut_cells"] = loss, cut_cells
    metrics = [
        {
            "episodes": 10 * number,
            "cpu_seconds": seconds,
            "champion_loss": value,
            "champion_contained": 1,
        }
        for number, (seconds, value) in enumerate(curve, 1)
    ]
    return RunResult(outcomes, summary=metrics[-1] if metrics else {}, metrics=metrics)


def create_findings(get_result, **settings):
    """Return the findings of a study whose runs have the results `get_result(group, seed)`."""
    study = Study.parse({"fires": 4} | settings)
    groups = plan_study(study)
    results = {run.name: get_result(group, run.seed) for group in groups for run in group.runs}
    return summarise_results(study, create_manifest(study, groups), results, [])


def test_report_counts_lost_fires_by_cause():
    causes = {"flank": ["gap", "gap", "edge", ""], "ring": ["ember", "", "", ""]}

    def get_result(group, _):
        result = create_result(3, curve=())
        result.outcomes["outcome"] = "escaped", "timeout", "escaped", "contained"
        result.outcomes["cause"] = causes[group.method]
        return result

    findings = create_findings(get_result, methods={"flank": {}, "ring": {}})
    *_, table = build_result_tables(findings)
    assert table.title == "Causes of lost fires"
    # The last column counts the lost fires that have no stored cause.
    assert [" ".join(row[1:]) for row in table.rows] == ["flank 2 0 0 0 1 0", "ring 0 0 0 1 0 2"]


def test_superiority_counts_pairs_of_runs_and_halves_ties():
    losses = {"ESP": [1, 2, 6], "ga": [2, 4, 5]}
    findings = create_findings(
        lambda group, seed: (
            create_result(3, curve=())
            if seed is None
            else create_result(losses[group.method][seed])
        ),
        methods={"ESP": {}, "ga": {}, "flank": {}},
    )
    pairs = {
        (item.method, item.other_method): item.probability
        for item in comparisons.compare_pairs(findings)
    }
    assert len(pairs) == 6
    assert pairs["ESP", "ga"].estimate == pytest.approx(5.5 / 9)
    assert pairs["ga", "ESP"].low == pytest.approx(1 - pairs["ESP", "ga"].high)
    wilson = stats.binomtest(2, 3).proportion_ci(method="wilson")
    assert pairs["ESP", "flank"] == pytest.approx((2 / 3, *wilson))


@pytest.mark.parametrize("shift", [0, 1, 2.5])
def test_superiority_interval_has_95_percent_coverage(shift):
    samples = np.random.default_rng(0).normal(size=(300, 2, 5))
    intervals = [
        statistics.estimate_superiority(first, second + shift) for first, second in samples
    ]
    expected = stats.norm.cdf(shift / 2**0.5)
    assert np.mean([low <= expected <= high for _, low, high in intervals]) >= 0.93


def test_equal_time_uses_last_validation_within_shortest_run():
    curves = {"ESP": [(1, 80), (2, 40)], "ga": [(1.5, 60), (2.5, 10)], "cmaes": [(3, 5)]}
    findings = create_findings(
        lambda group, seed: create_result(
            1,
            curve=[(seconds + seed / 10, loss * 4**seed) for seconds, loss in curves[group.method]],
        ),
        methods={name: {} for name in curves},
        baseline="ga",
        seeds=2,
    )
    esp, ga, cmaes = comparisons.compare_at_equal_time(findings)
    assert (esp.cpu_seconds, esp.reference_method, esp.episodes) == (2, "ga", 15)
    assert esp.loss.estimate == pytest.approx((40 * 320) ** 0.5)
    assert ga.loss.estimate == pytest.approx(120)
    assert esp.loss_ratio.estimate == pytest.approx((40 / 60 * 320 / 240) ** 0.5)
    assert cmaes.run_count == 0
    assert np.isnan(cmaes.loss).all()


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=8))
def test_non_dominated_points_match_definition(points):
    expected = [
        not any(
            other != point and other[0] <= point[0] and other[1] <= point[1] for other in points
        )
        for point in points
    ]
    assert comparisons.find_non_dominated(np.array(points)).tolist() == expected


def test_sweep_shares_one_panel_and_marks_non_dominated_points():
    scores = {1: (10, 30), 2: (20, 20), 3: (25, 25)}

    def get_result(group, _):
        loss, cut_cells = scores[group.point["reward.line_weight"]]
        return create_result(loss, cut_cells, curve=[(1, 2 * loss), (2, loss)])

    findings = create_findings(
        get_result, methods={"ESP": {}}, grid={"reward.line_weight": [1, 2, 3]}
    )
    figures = plot_figures(findings)
    (sweep_panel,) = figures["sweep"][0].axes
    assert [line.get_ydata()[-1] for line in sweep_panel.lines] == [10, 20, 25]
    _, line_panel = figures["trade-offs"][0].axes
    assert line_panel.lines[-1].get_xydata() == pytest.approx(np.array([[200, 20], [300, 10]]))


def test_trade_offs_do_not_compare_different_fires():
    findings = create_findings(
        lambda *_: create_result(1), methods={"ESP": {}, "ga": {}}, grid={"pace": [0.1, 0.2]}
    )
    titles = [panel.get_title() for panel in plot_figures(findings)["trade-offs"][0].axes[::2]]
    assert titles == ["solo, pace 0.1", "solo, pace 0.2"]


def test_fires_are_ranked_by_ratio_between_methods():
    losses = np.array([[1000, 10, 50, 7], [1500, 40, 5, 7]])
    assert rank_fires(losses) == [2, 1, 0, 3]
    assert rank_fires(losses[:1]) == [0, 2, 1, 3]
