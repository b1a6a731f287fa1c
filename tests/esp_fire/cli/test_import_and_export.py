import json
import math
import shutil
from pathlib import Path

import pytest

import fire_sim
from esp_fire.cli import main


@pytest.fixture
def run_command(request, tmp_path, monkeypatch, capsys):
    """Return a function that runs a command on the sample case: `(status, stdout, stderr)`."""
    shutil.copytree(request.config.rootpath / "tests/fire_sim/gis/samples", tmp_path / "valley")
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_import_reports_on_stdout_and_warns_on_stderr(run_command):
    severe_options = "--wind-speed 30 --wind-from 0 --agents 1"
    status, out, err = run_command(
        f"import valley --fuel-system fbp --crop 0 1 8 10 {severe_options} --json"
    )
    result = json.loads(out)
    assert (status, result["rows"], result["cols"], result["cell_size_m"]) == (0, 8, 10, 30)
    assert (result["ignition"], result["classes"]["water"]) == ([4, 3], 8)
    assert "most fires may escape" in err
    assert Path(result["out"]).exists()
    assert Path(result["preview"]).exists()


def test_invalid_import_exits_with_2_and_names_the_cause(run_command):
    status, out, err = run_command("import valley/fuels.asc")
    assert (status, out) == (2, "")
    assert "--fuel-system" in err
    assert not Path("fuels.toml").exists()
    assert run_command("import valley --pace 0")[0] == 2


@pytest.mark.parametrize(("speed", "cause"), [(20, "--wind-from"), (500, "or equal to 300")])
def test_invalid_option_gives_one_plain_line(run_command, speed, cause):
    status, _, err = run_command(f"import valley --wind-speed {speed}")
    assert (status, len(err.splitlines())) == (2, 1)
    assert cause in err
    assert not any(text in err for text in ("validation error", "input_value", "http"))


@pytest.mark.parametrize("pace_option", ["", "--pace 0.05"])
def test_simulate_ends_with_weather_table_by_default(run_command, pace_option):
    run_command(f"import valley --row-min 5 {pace_option}")
    unlimited = fire_sim.simulate("valley.toml", minutes=math.inf)
    end_min = 15 / unlimited.initial_conditions.clock.speedup
    expected_cells = fire_sim.simulate("valley.toml", minutes=end_min).burnt_cells
    assert 1 < expected_cells < unlimited.burnt_cells
    _, out, err = run_command("simulate --scenario valley.toml --json")
    assert json.loads(out)["burnt_cells"] == expected_cells
    assert "stopped at the end of the weather table" in err
    _, out, _ = run_command("simulate --scenario valley.toml --minutes inf --json")
    assert json.loads(out)["burnt_cells"] == unlimited.burnt_cells
    assert fire_sim.burn_probability("valley.toml", 1).burnt_cells.tolist() == [expected_cells]


def test_export_uses_fixed_ignition_or_test_fire(run_command):
    run_command("import valley --pace 0.01 --row-min 1 --crs EPSG:32630")
    status, _, err = run_command("export flank --scenario valley.toml")
    assert status == 0
    assert "Weather.csv ends after 0.05 hours" in err
    run_command("export flank --scenario valley.toml --fire 1 --out other")
    fixed_fire, test_fire = (
        Path(directory, "arrival_min.tif").read_bytes() for directory in ("export", "other")
    )
    assert fixed_fire != test_fire


def test_export_of_mixture_reports_the_component_of_its_fire(run_command):
    run_command("import valley --pace 0.01 --agents 1")
    Path("both.toml").write_text(
        '[[mixture]]\nscenario = "pair"\n[[mixture]]\nscenario = "valley.toml"\n'
    )
    status, out, err = run_command("export flank --scenario both.toml --fire 1 --json")
    assert (status, json.loads(out)["crews"]) == (0, 1)
    assert "valley has no CRS" in err


@pytest.mark.slow
def test_run_exports_after_source_files_are_deleted(run_command):
    run_command("import valley --pace 0.05")
    budget = "--controllers 1 --fires 1 --validation-fires 2 --threads 1 --no-pictures"
    assert run_command(f"evolve --scenario valley.toml --out run {budget}")[0] == 0
    shutil.rmtree("valley")
    Path("valley.toml").unlink()
    status, out, err = run_command("export run --json")
    assert status == 0
    assert all(Path(file).stat().st_size for file in json.loads(out)["files"])
    assert "has no CRS" in err
