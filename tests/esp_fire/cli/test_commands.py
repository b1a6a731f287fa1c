import csv
import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest

from esp_fire.cli import COMMANDS, app, console, main
from esp_fire.cli.flags import SHORT_FLAG_NAMES, convert_flags_to_settings
from esp_fire.runs.config import EvolveConfig, TrainConfig
from tests.tiny_runs import EVOLVE_FLAGS

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[3]
EVOLVE_COMMAND = ["evolve", *EVOLVE_FLAGS, "--no-pictures"]


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_json(capsys):
    """Return a function that runs a command with `--json` and parses its output."""

    def run_command(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_command


def start_python(*arguments):
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_help_imports_neither_numba_nor_matplotlib():
    script = (
        "import sys; from esp_fire.cli import COMMANDS, main; main(['--help'])\n"
        "for command in COMMANDS: assert main([command.__name__.strip('_'), '--help']) == 0\n"
        "print(sorted({'numba', 'matplotlib'} & set(sys.modules)))"
    )
    out, _ = start_python("-c", script).communicate()
    assert out.count("Usage:") == len(COMMANDS) + 1
    assert out.splitlines()[-1] == "[]"


def test_evolve_resume_evaluate_and_replay(run_json):
    evolved = run_json(*EVOLVE_COMMAND, "--out", "[b]my run")
    assert evolved.keys() >= {"controllers", "episodes", "seconds", "contained"}
    assert run_json("resume", "[b]my run", "--no-pictures") == evolved

    evaluation = run_json("evaluate", "[b]my run", "--fires", "5", "--csv", "new/fires.csv")
    rows = list(csv.DictReader(Path("new/fires.csv").read_text().splitlines()))
    assert " ".join(rows[0]) == (
        "fire outcome burnt_cells cut_cells crews_lost minutes pace loss"
        " cause cause_minute cause_row cause_col"
    )
    assert evaluation["loss"] == pytest.approx(np.prod([float(row["loss"]) for row in rows]) ** 0.2)
    assert (evaluation["crews"], sum(evaluation["outcomes"].values())) == (1, 5)
    assert evaluation["contained"] == np.mean([row["outcome"] == "contained" for row in rows])
    assert evaluation["crews_lost"] == sum(int(row["crews_lost"]) for row in rows)

    replay = run_json("replay", "[b]my run", "--fire", "3", "--out", "fire.png")
    assert replay["outcomes"]["[b]my run"]["burnt_cells"] == int(rows[3]["burnt_cells"])
    assert Path("fire.png").read_bytes().startswith(b"\x89PNG")


def test_train_and_evaluate(run_json):
    trained = run_json("train", "--episodes", "8", "--hidden", "7", "--no-pictures")
    assert trained.keys() >= {"final_reward", "updates", "seconds"}
    evaluation = run_json("evaluate", trained["run"], "--fires", "2")
    assert (evaluation["scenario"], type(evaluation["mean_reward"])) == ("thesis-10", float)


def test_short_flags_override_config_file(run_json):
    Path("recipe.toml").write_text('scenario = "pair"\nseed = 5\n[networks]\nplacement_neurons = 3')
    switches = "--no-curriculum", "--no-refinement", "--no-forecast", "--shared", "--no-teammates"
    run_json(
        *EVOLVE_COMMAND,
        "--config",
        "recipe.toml",
        "--out",
        "run",
        *switches,
        "--stages",
        "0.5,0.7",
        "1",
    )
    config = tomllib.loads(Path("run/config.toml").read_text())
    assert (config["scenario"], config["seed"]) == ("pair", 5)
    assert config["curriculum"].items() >= {"enabled": False, "stages": [0.5, 0.7, 1]}.items()
    changed = {"refinement": False, "forecast": False, "shared": True, "teammates": False}
    assert config["networks"].items() >= (changed | {"placement_neurons": 3}).items()


@pytest.mark.parametrize("model", [EvolveConfig, TrainConfig])
def test_every_setting_has_a_flag(model):
    def generate_flags(table, prefix=""):
        for name, value in table.items():
            flag = SHORT_FLAG_NAMES.get(prefix + name, prefix + name.replace("_", "-"))
            if isinstance(value, dict):
                yield from generate_flags(value, f"{name}.")
            elif isinstance(value, tuple):
                yield from (f"--{flag}", *map(str, value))
            else:
                yield f"--{flag}={1 if value is None else value}"

    _, parsed, _ = app.parse_args(
        [model.command, *generate_flags(model().model_dump())], exit_on_error=False
    )
    settings = convert_flags_to_settings(parsed.kwargs)
    exclusive = {"controllers"} & settings.keys()  # It cannot be set together with `episodes`.
    config = model.load(**{name: settings[name] for name in settings.keys() - exclusive})
    assert exclusive == {"controllers"} & model.model_fields.keys()
    assert config.model_dump(exclude_unset=True) == config.model_dump(exclude=exclusive)


@pytest.mark.parametrize("wind_from", range(0, 360, 45))
def test_simulated_fire_spreads_downwind(run_json, wind_from):
    weather = "--wind-speed", "20", "--wind-from", str(wind_from)
    result = run_json("simulate", "--size", "81", *weather, "--minutes", "8", "--arrival", "a.npy")
    cells = np.argwhere(np.isfinite(np.load("a.npy")))
    south, east = cells.mean(axis=0) - 40
    assert result["burnt_cells"] == len(cells)
    assert np.cos(np.arctan2(-east, south) - np.radians(wind_from)) > 0.97


def test_each_simulate_option_changes_the_fire(run_json):
    def simulate_arrival(options):
        run_json(
            "simulate", "--scenario", "solo", "--arrival", "a.npy", "--size=31", *options.split()
        )
        return np.load("a.npy").tobytes()

    options = "", "--humidity 70", "--wind-speed 30", "--wind-from 7", "--seed 1"
    assert len(set(map(simulate_arrival, options))) == len(options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evolv", "evolv"),
        ("evolve --scenario sollo", "did you mean 'solo'"),
        ("evolve --controllers 0", "controllers"),
        ("evolve --controllers many", "many"),
        ("evolve --threads 0", "threads"),
        ("evolve --stages 1 0.5", "in ascending order"),
        ("evolve --ga.tournament 4", "have no effect"),
        ("evolve --config missing.toml", "missing.toml"),
        ("evolve --out file", "is a file"),
        ("evolve --out file/run", "file/run"),
        ("train --algo ppo", "ppo"),
        ("train --agents 2", "requires crews=1"),
        ("resume nowhere", "not a run directory"),
        ("evaluate flnak", "did you mean 'flank'"),
        ("evaluate file", "not an esp-fire controller"),
        ("evaluate missing.npz", "missing.npz"),
        ("evaluate custom.py:choose", "custom.py"),
        ("evaluate none --fires 0", "fires"),
        ("evaluate none --agents 0", "agents"),
        ("evaluate none --seed -1", "seed"),
        ("benchmark flnak", "did you mean 'flank'"),
        ("benchmark --scenario gael", "did you mean 'gale'"),
        ("benchmark --fires 0", "fires"),
        ("benchmark --json --markdown", "not both"),
        ("benchmark --out file", "is a file"),
        ("replay", "at least one"),
        ("replay none --fire best", "best"),
        ("replay none --fire -1", "negative"),
        ("replay none --out fire.mp4", "fire.mp4"),
        ("replay none --worst 99", "worst"),
        ("simulate --size 0", "size"),
        ("simulate --runs 5", "--probability"),
        ("simulate --probability p.asc", ".npy or .tif"),
        ("simulate --probability p.npy --runs 0", "runs"),
        ("simulate --probability p.npy --out p.gif", "still"),
        ("simulate --size 1000000", "size"),
        ("simulate --humidity 101", "humidity"),
        ("simulate --wind-speed nan", "wind_speed"),
    ],
)
def test_invalid_input_exits_with_2_and_names_the_cause(capsys, arguments, message):
    Path("file").write_text("text")
    assert main(arguments.split()) == 2
    out, error = capsys.readouterr()
    assert not out
    assert message in error
    assert not list(Path().glob("runs/*"))


def test_sigint_prints_resume_command_and_second_run_uses_cache(run_json):
    run_json(*EVOLVE_COMMAND)
    long_command = [flag if flag != "32" else "10000000" for flag in EVOLVE_COMMAND]
    run = start_python("-m", "esp_fire", *long_command, "--out", "my run", "--threads", "2")
    while not Path("my run/controller.npz").exists() and run.poll() is None:
        time.sleep(0.1)
    run.send_signal(signal.SIGINT)
    _, error = run.communicate()
    assert run.returncode == 130
    assert error.endswith("Interrupted.\nContinue with: esp-fire resume 'my run'\n")
    assert "Compiling" not in error
    assert "Traceback" not in error


def test_unclosed_user_file_is_flushed_at_exit():
    Path("custom.py").write_text(
        "log = open('log.txt', 'w')\ndef choose(view): return log.write('.') and (9, 9)"
    )
    run = start_python("-m", "esp_fire", "evaluate", "custom.py:choose", "--fires", "1")
    run.communicate()
    assert run.returncode == 0
    assert set(Path("log.txt").read_text()) == {"."}


def test_image_is_opened_only_with_a_display(monkeypatch):
    started = []
    monkeypatch.setattr(console.sys, "platform", "linux")
    monkeypatch.setattr(console.shutil, "which", lambda name: name)
    monkeypatch.setattr(console.subprocess, "Popen", lambda command, **_: started.append(command))
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    for display in "", ":0":
        monkeypatch.setenv("DISPLAY", display)
        console.open_image(Path("a.gif"))
    assert started == [["xdg-open", str(Path("a.gif").absolute())]]
