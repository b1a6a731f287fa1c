"""A study can be reported from its directory alone, after its inputs or the version change.

`format1.zip` contains a study that esp-fire 0.1.0 ran from `rich.toml`, and its input files.
"""

import json
import re
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

import esp_fire
from esp_fire.cli import main
from esp_fire.study import Study, run_study
from fire_sim import InputError, Order

CSV_FILES = "results.csv", "runs.csv", "summary.csv"
COUNT_BOUND = re.compile(r"(contained|crews_lost)(_difference)?_(low|high)")
"""The columns whose intervals were too narrow in 0.1.0."""


@pytest.fixture(autouse=True)
def _restore_sys_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def format1_directory(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format1.zip"), tmp_path)
    return tmp_path / "rich"


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    "missing_patterns", [[], ["valley", "recipe.toml", "own_controller.py"], ["rich/*.csv"]]
)
def test_format1_study_is_reported_with_empty_loss(format1_directory, missing_patterns, read_csv):
    before = {name: read_csv(format1_directory, name) for name in CSV_FILES}
    stored = {file: file.read_bytes() for file in format1_directory.glob("runs/*/*")}
    for path in [
        path for pattern in missing_patterns for path in format1_directory.parent.glob(pattern)
    ]:
        path.rename(path.with_suffix(".moved"))
    for file in format1_directory.parent / "rich.toml", format1_directory / "study.toml":
        assert run_study(file, format1_directory).count_runs("finished") == 32
        for name in CSV_FILES:
            for old_row, new_row in zip(
                before[name], read_csv(format1_directory, name), strict=True
            ):
                expected = {key: old_row[key] for key in old_row if not COUNT_BOUND.match(key)}
                assert new_row.items() >= (expected | {"loss": ""}).items()
    assert Study.load(format1_directory / "study.toml").settings["task"] == "guided"
    assert "clairvoyant knows" in (format1_directory / "tables.md").read_text()
    assert {file: file.read_bytes() for file in format1_directory.glob("runs/*/*")} == stored


def test_interrupted_format1_study_is_reported_but_not_resumed(format1_directory, read_csv):
    for file in format1_directory.glob("*.csv"):
        file.unlink()
    for run in format1_directory.glob("runs/*-seed1-*"):
        shutil.rmtree(run)
    with pytest.raises(InputError, match="cannot be added"):
        run_study(format1_directory / "study.toml", format1_directory)
    run_study(format1_directory / "study.toml", format1_directory, report_only=True)
    assert {(row["seed"], row["status"]) for row in read_csv(format1_directory, "runs.csv")} == {
        *(("", "finished"), ("0", "finished"), ("1", "pending"))
    }
    html = (format1_directory / "report.html").read_text(encoding="utf-8")
    assert "Learning curves" in html
    assert "Example fires" not in html


def test_finished_study_is_reported_after_input_files_are_removed(
    create_study, tmp_path, read_csv, capsys
):
    (inputs := tmp_path / "inputs").mkdir()
    (inputs / "hot.toml").write_text('base = "pair"\npace = "physical"\nweather.file = "w.csv"')
    (inputs / "w.csv").write_text("WS,WD\n30,90\n30,90\n")
    (inputs / "recipe.toml").write_text("esp.population = 8")
    methods = {"ESP": {"recipe": "recipe.toml"}, "clairvoyant": {}, "flank": {}}
    study = create_study(seeds=1, grid={"scenario": "hot.toml"}, methods=methods, directory=inputs)
    findings = run_study(study, directory := tmp_path / "study", jobs=1)
    rows, html = read_csv(directory), (directory / "report.html").read_text(encoding="utf-8")

    assert main(["evaluate", "clairvoyant", "--scenario", f"{inputs}/hot.toml", "--fires=1"]) == 0
    notes = [line[6:] for line in capsys.readouterr().err.splitlines() if line[:6] == "note: "]
    assert findings.warnings == notes
    assert html.count("Note: ") == len(notes) > 1

    (inputs / "w.csv").unlink()
    assert main(["resume", str(directory), "--json"]) == 0
    out, error = capsys.readouterr()
    missing_file_warning, *others = json.loads(out)["warnings"]
    assert (missing_file_warning.endswith("w.csv is missing"), others) == (True, notes)
    assert notes[0] in error
    assert read_csv(directory) == rows
    examples = html[html.index("Example fires") : html.index("<details>")]
    assert examples in (directory / "report.html").read_text(encoding="utf-8")

    # The PNG files suffice without the HTML. The HTML suffices too, as earlier versions left it.
    image = (directory / "example-fire-1.png").read_bytes()
    for pattern in "report.html", "example-fire*":
        for file in list(directory.glob(pattern)):
            file.unlink()
        run_study(study, directory)
        assert examples in (directory / "report.html").read_text(encoding="utf-8")
        assert (directory / "example-fire-1.png").read_bytes() == image

    for extended in study.replace(seeds=2), study.replace(fires=7):
        with pytest.raises(InputError, match=r"w\.csv"):
            run_study(extended, directory)


CONTROLLER_SOURCE = """
import own_margin
from fire_sim import Order

def choose(view):
    return Order(0 if view.choosing_anchor else 0.25, own_margin.margin())
"""


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("jobs", [1, 2])
def test_python_controller_is_rerun_with_current_modules(tmp_path, read_csv, jobs):
    def run_with_margin(margin, **options):
        (tmp_path / "own_margin.py").write_text(f"def margin(): return {margin}")
        return run_study(study, tmp_path / "study", jobs, **options)

    (tmp_path / "own.py").write_text(CONTROLLER_SOURCE)
    study = Study(methods={"own": {"controller": "own.py:choose"}}, fires=2, directory=tmp_path)
    previous_losses = []
    for margin in 0.1, 0.75:
        (result,) = run_with_margin(margin).results.values()
        controller = partial(lambda m, view: Order(0 if view.choosing_anchor else 0.25, m), margin)
        expected = [item.loss for item in esp_fire.evaluate(controller, fires=2).outcomes]
        assert result.outcomes["loss"].tolist() == expected not in previous_losses
        previous_losses.append(expected)
    assert "not run again" in run_with_margin("0.1", report_only=True).warnings[0]
    assert run_with_margin("1 / 0 / 0").count_runs("failed") == 1
    assert run_with_margin("0.1", report_only=True).count_runs("finished") == 0
    del sys.modules["own_margin"]


@pytest.mark.usefixtures("no_figures")
def test_user_study_file_is_not_overwritten(create_study, tmp_path):
    study = create_study(methods={"flank": {}}, settings={})
    (tmp_path / "runs/solo-1").mkdir(parents=True)
    (file := tmp_path / "study.toml").write_text(text := f"# Mine\n{study.to_toml()}")
    with pytest.raises(InputError, match=r"contains study\.toml"):
        run_study(file, tmp_path)
    (tmp_path / "runs/solo-1").rmdir()
    run_study(file, tmp_path, jobs=1)
    assert file.read_text() == text
