import errno
import json
import os

import numpy as np
import pytest

import esp_fire
from esp_fire.cli import main
from esp_fire.runs.run_directory import lock_directory, read_config
from esp_fire.study import run_study
from esp_fire.study.execution import fire_cache, jobs
from fire_sim.core.validation import InputError
from fire_sim.scenarios.built_in import SCENARIOS
from tests.tiny_runs import HIDDEN_UNIT_COUNT

pytestmark = pytest.mark.usefixtures("no_figures")
TASKS = ["direct", "guided"]


@pytest.fixture
def trained_seeds(monkeypatch):
    """Return a list to which the seed of each trained run is appended."""
    seeds, train = [], jobs._train_controller
    monkeypatch.setattr(
        jobs, "_train_controller", lambda run: seeds.append(run.config.seed) or train(run)
    )
    return seeds


def test_outcomes_match_evaluate_for_trained_and_fixed_controllers(
    create_study, tmp_path, read_csv
):
    run_study(create_study(grid={"scenario": "pair", "pace": 0.2}), tmp_path, jobs=1)
    rows, slow_scenario = read_csv(tmp_path), SCENARIOS["pair"].replace(pace=0.2)
    assert len(rows) == 3 * 6
    for method_rows, source, scenario in (
        (rows[6:12], tmp_path / "runs" / rows[6]["run"], None),
        (rows[12:], "flank", slow_scenario),
    ):
        outcomes = esp_fire.evaluate(source, scenario, fires=6, threads=1).outcomes
        assert [row["outcome"] for row in method_rows] == [item.outcome for item in outcomes]
        for column, expected in (
            ("burnt_ha", [item.burnt_cells / 100 for item in outcomes]),
            ("loss", [item.loss for item in outcomes]),
            ("line_m", [item.cut_cells * 10 for item in outcomes]),
        ):
            assert [float(row[column]) for row in method_rows] == pytest.approx(expected)


def test_summary_matches_per_fire_rows(create_study, tmp_path, read_csv):
    methods = {"ring": {}, "flank": {}}
    run_study(
        create_study(methods=methods, settings={}, fires=30, grid={"pace": 0.05}), tmp_path, jobs=1
    )
    rows, summary = read_csv(tmp_path), read_csv(tmp_path, "summary.csv")[0]
    contained = np.reshape([row["outcome"] == "contained" for row in rows], (2, 30))
    damage = np.reshape([int(row["burnt_cells"]) + int(row["cut_cells"]) for row in rows], (2, 30))
    ratio = np.exp(np.log(damage[0] / damage[1])[contained.all(axis=0)].mean())
    assert float(summary["damage_ratio"]) == pytest.approx(ratio)
    assert float(summary["damage_ratio_low"]) < ratio < float(summary["damage_ratio_high"])
    difference = contained[0].mean() - contained[1].mean()
    assert float(summary["contained_difference"]) == pytest.approx(difference)


def test_loss_ratio_includes_fires_with_any_outcome(create_study, tmp_path, read_csv):
    methods = {"none": {}, "flank": {}}
    run_study(create_study(methods=methods, settings={}, fires=8), tmp_path, jobs=1)
    rows, (none, flank) = read_csv(tmp_path), read_csv(tmp_path, "summary.csv")
    loss = np.reshape([float(row["loss"]) for row in rows], (2, 8))
    assert float(flank["loss"]) == pytest.approx(loss[1].prod() ** (1 / 8))
    ratio = (loss[0] / loss[1]).prod() ** (1 / 8)
    assert float(none["loss_ratio"]) == pytest.approx(ratio)
    assert 1 < float(none["loss_ratio_low"]) < ratio < float(none["loss_ratio_high"])
    assert none["damage_ratio"] == ""
    for name in "contained", "escaped", "died_out":
        assert int(none[f"fires_{name}"]) == sum(row["outcome"] == name for row in rows[:8])
    assert f"{ratio:.3f}" in (tmp_path / "tables.md").read_text()


def test_optional_measures_appear_only_when_nonzero(create_study, tmp_path, read_csv, capsys):
    for scenario, measure, other in (
        ("village", "values_lost", "spot_fires"),
        ("embers", "spot_fires", "values_lost"),
    ):
        directory, csv_file = tmp_path / scenario, tmp_path / "fires.csv"
        run_study(
            create_study(methods={"flank": {}}, settings={}, grid={"scenario": scenario}),
            directory,
            1,
        )
        assert (
            main(["evaluate", "flank", "--scenario", scenario, "--fires=6", f"--csv={csv_file}"])
            == 0
        )
        expected = [float(row[measure]) for row in read_csv(tmp_path, csv_file.name)]
        assert [float(row[measure]) for row in read_csv(directory)] == expected
        for name in "runs.csv", "summary.csv":
            assert float(read_csv(directory, name)[0][measure]) == pytest.approx(np.mean(expected))
        for text in capsys.readouterr().out, (directory / "tables.md").read_text().lower():
            assert measure.replace("_", " ") in text
            assert other.replace("_", " ") not in text


def test_task_works_as_setting_and_as_axis(create_study, tmp_path):
    settings = {"controllers": 16, "episodes": 4, "validation_fires": 2, "task": "guided"}
    methods = {"ESP": {}, "q": {"hidden": HIDDEN_UNIT_COUNT}, "flank": {}}
    study = create_study(seeds=1, fires=2, methods=methods, settings=settings)
    assert run_study(study, tmp_path, jobs=1).count_runs("finished") == 3
    findings = run_study(study.replace(grid={"scenario": "pair", "task": TASKS}), tmp_path, jobs=1)
    assert len(list((tmp_path / "runs").iterdir())) == findings.count_runs("finished") == 5
    for group, run, _ in findings.list_runs()[1:]:
        assert read_config(tmp_path / "runs" / run.name).task == group.point["task"]


def test_adding_seeds_or_fires_reuses_trained_runs(create_study, tmp_path, read_csv, trained_seeds):
    for overrides in {"seeds": 1}, {"seeds": 2, "test_seed": 1}, {"seeds": 3, "fires": 8}:
        run_study(create_study(**overrides), tmp_path / "grown", jobs=1)
    assert trained_seeds == [0, 1, 2]
    run_study(create_study(seeds=3, fires=8), tmp_path / "whole", jobs=1)
    assert read_csv(tmp_path / "grown") == read_csv(tmp_path / "whole")


def test_resume_completes_interrupted_study(
    create_study, tmp_path, read_csv, trained_seeds, capsys
):
    def interrupt(finished, failed, total):
        if finished == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(create_study(), tmp_path, jobs=1, progress=interrupt)
    assert run_study(create_study(), tmp_path, report_only=True).count_runs("pending") == 1
    assert "incomplete" in (tmp_path / "report.html").read_text()
    assert main(["resume", str(tmp_path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["finished"] == 3
    assert trained_seeds == [0, 1]
    assert {row["status"] for row in read_csv(tmp_path)} == {"finished"}


def test_study_recovers_from_full_disk_at_any_write(create_study, tmp_path, read_csv, monkeypatch):
    study, directory = create_study(seeds=1), tmp_path / "broken"
    run_study(study, tmp_path / "whole", jobs=1)
    for write_count in range(100):
        remaining_writes = iter(range(write_count))

        def fsync(_, remaining_writes=remaining_writes):
            if next(remaining_writes, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            run_study(study, directory, jobs=1)
            break
        except OSError:
            assert not list(directory.rglob("*.partial"))
    assert write_count > 5
    assert read_csv(directory) == read_csv(tmp_path / "whole")


def test_failed_run_is_reported_and_retried(create_study, tmp_path, read_csv, monkeypatch):
    train = jobs._train_controller
    monkeypatch.setattr(jobs, "_train_controller", lambda run: 1 / run.config.seed and train(run))
    run_study(create_study(), tmp_path, jobs=1)
    run_study(create_study(), tmp_path, report_only=True)
    (failed,) = (row for row in read_csv(tmp_path) if row["status"] == "failed")
    assert (failed["seed"], failed["error"]) == ("0", "ZeroDivisionError: division by zero")
    assert read_csv(tmp_path, "summary.csv")[0]["finished"] == "1"
    for name in "report.html", "tables.md", "tables.tex":
        assert "ZeroDivisionError" in (tmp_path / name).read_text()
    with pytest.raises(SystemExit, match="1"):
        main(["study", str(tmp_path / "study.toml"), "--out", str(tmp_path), "--jobs", "1"])
    monkeypatch.setattr(jobs, "_train_controller", train)
    assert run_study(create_study(), tmp_path, jobs=1).count_runs("finished") == 3


def test_stored_controller_reproduces_its_outcomes(create_study, tmp_path, read_csv):
    run_study(create_study(seeds=1), tmp_path / "first", jobs=1)
    first = read_csv(tmp_path / "first")
    evaluation = esp_fire.evaluate(
        tmp_path / "first" / "runs" / first[0]["run"], fires=1, threads=1
    )
    assert evaluation.mean_reward == pytest.approx(float(first[0]["reward"]))
    methods = {"kept": {"controller": f"first/runs/{first[0]['run']}"}, "flank": {}}
    run_study(
        create_study(methods=methods, settings={}, directory=tmp_path), tmp_path / "second", jobs=1
    )
    assert [row["reward"] for row in read_csv(tmp_path / "second")] == [
        row["reward"] for row in first
    ]


def test_unrelated_or_locked_directory_is_rejected(create_study, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match=r"contains results\.csv"):
        run_study(create_study(), tmp_path, jobs=1)
    assert (tmp_path / "results.csv").read_text() == "mine"
    run_study(create_study(seeds=1), directory := tmp_path / "study", jobs=1)
    with pytest.raises(InputError, match="no run in common"):
        run_study(create_study(grid={"scenario": "solo"}), directory, jobs=1)
    with lock_directory(directory), pytest.raises(InputError, match="another process"):
        run_study(create_study(), directory, jobs=1)


def test_corrupt_result_error_names_the_file(create_study, tmp_path):
    run_study(create_study(seeds=1), tmp_path, jobs=1)
    file = next(tmp_path.rglob("result.npz"))
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(InputError, match=r"result\.npz.*delete it"):
        run_study(create_study(seeds=1), tmp_path, jobs=1)


def test_test_fires_are_sampled_once_per_variant(create_study, tmp_path, monkeypatch):
    sampled_indices, draw = [], fire_cache.draw
    monkeypatch.setattr(
        fire_cache, "draw", lambda *args: sampled_indices.append(args[1]) or draw(*args)
    )
    run_study(create_study(test_seed=5), tmp_path, jobs=1)
    assert sampled_indices == list(range(6))
