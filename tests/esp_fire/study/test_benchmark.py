import json
import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import esp_fire
from esp_fire.cli import main
from esp_fire.runs.controller_resolution import list_shipped_controllers
from esp_fire.study import benchmark as benchmark_module
from esp_fire.study.reporting import scoreboard, statistics
from fire_sim import SCENARIOS, Order
from tests.tiny_runs import evolve_tiny_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_figures")]
GENERAL = ["general"] if "general" in list_shipped_controllers() else []
REFERENCES = ["flank", "constant", "random", "planner", *GENERAL, "shipped"]


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_scores_match_evaluate_on_all_scenarios(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark_module, "DEFAULT_FIRE_COUNT", 3)
    monkeypatch.setattr(benchmark_module, "FIRE_COUNT_OVERRIDES", {"large": 1})
    board = esp_fire.benchmark(seed=4, jobs=1)
    assert len(board.scenarios) == 10
    assert board.controllers == REFERENCES
    assert not list(tmp_path.iterdir())
    for suite, scenario_names in scoreboard.SUITES.items():
        ratios, contained_differences, crews_lost = [], [], 0
        for name in scenario_names:
            fires = 1 if name == "large" else 3
            evaluation, baseline = (
                esp_fire.evaluate(controller, name, fires, 4)
                for controller in ("constant", "flank")
            )
            ratios.append(evaluation.loss / baseline.loss)
            contained_differences.append(evaluation.contained - baseline.contained)
            crews_lost += evaluation.crews_lost
            score = board[name]["constant"]
            assert (score.fires, score.loss) == (fires, pytest.approx(evaluation.loss))
            assert score.loss_ratio.estimate == pytest.approx(ratios[-1])
        suite_score = board[suite]["constant"]
        assert suite_score.loss_ratio.estimate == pytest.approx(math.prod(ratios) ** 0.2)
        assert (
            suite_score.loss_ratio.low
            < suite_score.loss_ratio.estimate
            < suite_score.loss_ratio.high
        )
        assert suite_score.contained_difference.estimate == pytest.approx(
            np.mean(contained_differences)
        )
        assert suite_score.crews_lost == crews_lost
    json.dumps(board.to_dict(), allow_nan=False)


def test_wrong_crew_count_is_reported_and_run_does_not_shadow_reference(capsys, read_csv, tmp_path):
    evolve_tiny_run("flank", "pair")
    evolve_tiny_run("pair", "pair", seed=1)
    command = ["benchmark", "flank", "random", "--scenario", "solo,pair", "--fires=4", "--jobs=1"]
    assert main([*command, "--json", "--out", "kept"]) == 0
    out, error = capsys.readouterr()
    solo, pair = json.loads(out)["scenarios"].values()
    assert list(pair) == ["flank (2)", *REFERENCES]
    assert solo["flank (2)"]["status"] == "cannot play"
    assert "flank (2) cannot play solo: this controller has networks for 2 crews" in error
    shipped_file = esp_fire.runs.controller_resolution.SHIPPED_DIRECTORY / "pair.npz"
    for label, source in ("flank (2)", "./flank"), ("shipped", shipped_file):
        loss = esp_fire.evaluate(source, SCENARIOS["pair"], 4).loss
        assert pair[label]["loss"] == pytest.approx(loss)
    assert len(read_csv(tmp_path / "kept")) == (2 * len(REFERENCES) + 1) * 4 + 1

    ratio = f"{pair['flank (2)']['loss_ratio']:.2f} ("
    for flags, prefix in ([], "  flank (2) "), (["--markdown"], "| pair | "):
        assert main([*command, *flags]) == 0
        lines = capsys.readouterr().out.splitlines()
        assert any(line.startswith(prefix) and ratio in line for line in lines)
        assert any("cannot play" in line for line in lines)


def test_controller_error_shows_traceback_and_other_runs_finish(tmp_path, capsys):
    (tmp_path / "own.py").write_text("def choose(view):\n    return 1 / 0")
    with pytest.raises(SystemExit, match="1"):
        main(["benchmark", "own.py:choose", "--scenario=solo", "--fires=2", "--jobs=2", "--json"])
    out, error = capsys.readouterr()
    statuses = [score["status"] for score in json.loads(out)["scenarios"]["solo"].values()]
    assert statuses == ["failed", *["finished"] * len(REFERENCES)]
    assert 'own.py", line 2, in choose' in error


def test_functions_get_unique_escaped_labels():
    slow, quick = (lambda view, turn=turn: Order(turn) for turn in (0.1, 0.4))
    board = esp_fire.benchmark(slow, quick, scenarios="solo", fires=2, jobs=1)
    for label, function in ("<lambda>", slow), ("<lambda> (2)", quick):
        assert board["solo"][label].loss == pytest.approx(esp_fire.evaluate(function, fires=2).loss)
    assert "&lt;lambda&gt;" in board._repr_html_()
    assert "<lambda>" not in board._repr_html_() + board.findings._repr_html_()
    assert len(repr(board) + repr(board.findings)) < 200


@given(st.lists(st.lists(st.floats(-5, 5), min_size=1, max_size=9), min_size=1, max_size=5))
def test_pooling_weights_scenarios_equally(samples):
    table = statistics.pool_scenarios(list(map(np.array, samples)))
    assert table.mean() == pytest.approx(np.mean([np.mean(item) for item in samples]), abs=1e-9)


def test_pooled_interval_accounts_for_sample_sizes_and_shared_fires():
    def get_interval_width(*samples):
        interval = statistics.estimate_mean(statistics.pool_scenarios(samples))
        return interval.high - interval.low

    large_sample, small_sample = (
        np.random.default_rng(count).normal(size=count) for count in (1000, 100)
    )
    assert get_interval_width(large_sample, large_sample) == pytest.approx(
        get_interval_width(large_sample)
    )
    error = math.sqrt(large_sample.var() / 1000 + small_sample.var() / 100) / 2
    assert get_interval_width(large_sample, small_sample) == pytest.approx(
        2 * 1.96 * error, rel=0.05
    )
