"""Studies with test scenarios, mixtures, the validation stream and custom optimisers."""

import sys

import numpy as np
import pytest

import esp_fire
from esp_fire.study import run_study
from esp_fire.study.execution import jobs
from esp_fire.study.planning.grid import plan_study
from fire_sim import InputError, load_scenario

OPTIMISER_SOURCE = """
from esp_fire.evolution import Optimiser

class Shrink(Optimiser):
    def _learn(self, fitness, random):
        self.population = self.population * {factor}
"""


def evaluate_losses(source, scenario, **options):
    evaluation = esp_fire.evaluate(source, load_scenario(scenario), 6, threads=1, **options)
    return [outcome.loss for outcome in evaluation.outcomes]


def test_runs_are_trained_once_and_tested_on_each_scenario(
    create_study, tmp_path, read_csv, monkeypatch
):
    study = create_study(seeds=1, grid={"scenario": ["pair", "shifting"]}, test_scenarios=["fast"])
    assert run_study(study, tmp_path, jobs=1).count_runs("finished") == 3
    monkeypatch.setattr(jobs, "_train_controller", None)
    study = study.replace(test_scenarios=["pair", "fast"])
    findings = run_study(study, tmp_path, jobs=1)
    assert findings.counts == {"finished": 4, "failed": 0, "pending": 0}
    for group, run, result in findings.list_runs():
        source = tmp_path / "runs" / run.name if group.method == "ESP" else "flank"
        expected = evaluate_losses(source, group.point["test_scenario"])
        assert result.outcomes["loss"].tolist() == expected

    summary = read_csv(tmp_path, "summary.csv")
    rows = {(row["method"], row["scenario"], row["test_scenario"]): row for row in summary}
    assert len(rows) == len(summary) == 8
    ratios = [
        float(rows["ESP", "shifting", name]["loss"])
        / float(rows["flank", "shifting", name]["loss"])
        for name in ("pair", "fast")
    ]
    table = (tmp_path / "tables.md").read_text().split("## ")[1].splitlines()
    assert table[2] == "| Trained on | Method | pair | fast | Geometric mean |"
    cells = [cell.split()[0] for cell in table[5].strip("| ").split(" | ")]
    assert cells == ["shifting", "ESP", *(f"{x:.3f}" for x in (*ratios, np.prod(ratios) ** 0.5))]

    fire_index = np.argmax(
        np.abs(np.log(np.divide(*(row.results[0].outcomes["loss"] for row in findings.rows[4:6]))))
    )
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"pair: test fire {fire_index}, which has the largest difference" in html

    monkeypatch.setattr("esp_fire.study.reporting.stored_report.get_package_version", lambda: "99")
    run_study(study, tmp_path)
    assert read_csv(tmp_path, "summary.csv") == summary


@pytest.mark.usefixtures("no_figures")
def test_incompatible_test_scenario_is_named_and_can_be_excluded(create_study, tmp_path):
    study = create_study(seeds=1, test_scenarios=["pair", "solo"])
    (error,) = {result.error for result in run_study(study, tmp_path, 1).results.values()} - {None}
    assert error.startswith("test scenario solo: this controller has networks for 2 crews")
    esp = study.methods["ESP"].replace(only={"test_scenario": ["pair"]})
    findings = run_study(study.replace(methods=study.methods | {"ESP": esp}), tmp_path, 1)
    assert findings.counts == {"finished": 3, "failed": 0, "pending": 0}


@pytest.mark.usefixtures("no_figures")
def test_nested_list_is_a_mixture(create_study, tmp_path):
    mixture = ["solo", {"scenario": "fast", "weight": 2}]
    findings = run_study(create_study(seeds=1, grid={"scenario": [mixture]}), tmp_path, jobs=1)
    for group, run, result in findings.list_runs():
        assert group.point == {"scenario": "solo+fast (weight 2)"}
        source = tmp_path / "runs" / run.name if group.method == "ESP" else "flank"
        assert result.outcomes["loss"].tolist() == evaluate_losses(source, mixture)
    assert (
        run_study(tmp_path / "study.toml", tmp_path, report_only=True).count_runs("finished") == 2
    )


def test_named_mixture_takes_axes_and_overrides(create_study, tmp_path):
    (tmp_path / "own.toml").write_text('base = "pair"')
    study = create_study(
        scenarios={"both": ["solo", "own.toml"]},
        grid={"scenario": ["pair", "both"], "pace": 0.25},
        methods={"ESP": {"on": {"both": {"fires": 5}}}, "flank": {"only": {"scenario": "both"}}},
        directory=tmp_path,
    )
    _, esp, flank = plan_study(study)
    assert (esp.runs[0].config.fires, flank.point["scenario"]) == (5, "both")
    assert [component.pace for component in esp.variant.scenario.components] == [0.25, 0.25]
    with pytest.raises(InputError, match="mixture is empty"):
        plan_study(create_study(grid={"scenario": [[]]}))


@pytest.mark.usefixtures("no_figures")
def test_stream_selects_fires_and_invalidates_stored_outcomes(create_study, tmp_path):
    for stream in "test", "validation":
        findings = run_study(create_study(seeds=1, stream=stream), tmp_path, jobs=1)
        losses = findings.rows[1].results[0].outcomes["loss"].tolist()
        assert losses == evaluate_losses("flank", "pair", stream=stream)
        assert f"6 {stream} fires" in (tmp_path / "tables.md").read_text()
    assert "set test_seed" in findings.warnings[0]


@pytest.mark.parametrize(
    ("settings", "method", "expected"),
    [
        ({"episodes": 70}, {}, ("episodes", 70)),
        ({"episodes": 70}, {"controllers": 9}, ("controllers", 9)),
        ({"episodes": 70}, {"recipe": "recipe.toml"}, ("episodes", 70)),
        ({"episodes": 70, "controllers": 8}, {}, ("controllers", 8)),
        ({"controllers": 8}, {"episodes": 60}, ("episodes", 60)),
    ],
)
def test_most_specific_budget_wins(create_study, tmp_path, settings, method, expected):
    (tmp_path / "recipe.toml").write_text("controllers = 5")
    methods = {"ESP": {"method": "esp"} | method, "q": {}}
    study = create_study(methods=methods, baseline=None, settings=settings, directory=tmp_path)
    config = plan_study(study)[0].runs[0].config
    assert (config.budget_key, config.budget) == expected


def test_budget_axis_skips_method_with_own_budget(create_study):
    methods = {"ESP": {}, "ga": {"controllers": 9}}
    study = create_study(methods=methods, baseline=None, settings={}, grid={"episodes": [10, 20]})
    assert [group.method for group in plan_study(study)] == ["ga", "ESP", "ESP"]


@pytest.mark.usefixtures("no_figures")
def test_custom_optimiser_is_trained_again_when_its_file_changes(
    create_study, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    methods = {"mine": {"method": "mine.py:Shrink", "custom": {"population": 8}}, "flank": {}}
    study, weights = create_study(seeds=1, methods=methods, directory=tmp_path), {}
    for factor in 0.5, 0.25, 0.5:
        (tmp_path / "mine.py").write_text(OPTIMISER_SOURCE.format(factor=factor))
        (_, run, result), _ = run_study(study, tmp_path / "study", jobs=1).list_runs()
        assert result.error is None
        weights[run.name] = result.controller.weights
    assert len(weights) == 2
    assert not np.array_equal(*weights.values())

    (tmp_path / "recipe.toml").write_text('method = "mine.py:Shrink"')
    with pytest.raises(InputError, match="no code is run unless"):
        plan_study(study.replace(methods={"flank": {}, "mine": {"recipe": "recipe.toml"}}))


@pytest.mark.usefixtures("no_figures")
def test_warm_start_is_identified_by_its_weights(create_study, tmp_path):
    first = run_study(create_study(), tmp_path / "first", jobs=1)
    methods = {"ESP": {"init_from": "start.npz", "esp": {"population": 8}}, "flank": {}}
    study, names = create_study(seeds=1, methods=methods, directory=tmp_path), set()
    for run in first.rows[0].group.runs:
        (tmp_path / "first/runs" / run.name / "controller.npz").copy(tmp_path / "start.npz")
        (_, tuned_run, result), _ = run_study(study, tmp_path / "second", jobs=1).list_runs()
        names.add(tuned_run.name)
        expected = esp_fire.evaluate(result.controller, "pair", 3, stream="validation").loss
        assert result.metrics[-1]["champion_loss"] == pytest.approx(expected)
    assert len(names) == 2
