import csv
import resource
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import esp_fire
from esp_fire.runs import jobs
from esp_fire.runs.run_directory import lock_directory
from fire_sim import SCENARIOS, InputError
from tests import scenario_factories
from tests.tiny_runs import EVOLVE_SETTINGS, evolve_tiny_run, read_outputs, train_tiny_run

pytestmark = pytest.mark.slow
for_each_command = pytest.mark.parametrize("start_run", [evolve_tiny_run, train_tiny_run])


@pytest.fixture(autouse=True)
def _save_each_step(monkeypatch):
    monkeypatch.setattr(jobs, "MIN_SAVE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(jobs, "SAVE_INTERVAL_FACTOR", 0)


def resume_run(directory, **options):
    return esp_fire.resume(directory, pictures=False, **options)


def interrupt_after(step_count):
    def callback(directory, loop, history):
        if len(history.rows) == step_count:
            raise KeyboardInterrupt

    return callback


def test_run_depends_on_seed_but_not_thread_count(tmp_path):
    single_threaded, multi_threaded = (
        evolve_tiny_run(tmp_path / str(thread_count), "pair", threads=thread_count)
        for thread_count in (1, 2)
    )
    assert (
        read_outputs(single_threaded)
        == read_outputs(multi_threaded)
        != read_outputs(evolve_tiny_run(tmp_path / "3", "pair", seed=1))
    )


def test_run_files_match_summary(tmp_path):
    run = evolve_tiny_run(tmp_path)
    rows = list(csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines()))
    assert [int(row["controllers"]) for row in rows] == [8, 16, 24, 32]
    assert float(rows[-1]["champion_contained"]) == run.summary["contained"]
    validation = esp_fire.evaluate(run, fires=3, stream="validation")
    assert validation.mean_reward == pytest.approx(run.metrics["validation_reward"].max())


@for_each_command
@pytest.mark.parametrize("step_count", [0, 2, 4])
def test_interrupted_run_resumes_to_identical_outputs(tmp_path, start_run, step_count):
    with pytest.raises(KeyboardInterrupt):
        start_run(tmp_path / "interrupted", watcher=interrupt_after(step_count))
    assert read_outputs(resume_run(tmp_path / "interrupted")) == read_outputs(
        start_run(tmp_path / "uninterrupted")
    )


def test_killed_runs_resume_to_identical_outputs():
    command = [sys.executable, "-m", "experiments.kills", "--kills", "1"]
    process = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert (process.returncode, process.stdout.count("1 of 1")) == (0, 8), process.stderr


@for_each_command
def test_full_disk_preserves_last_checkpoint(tmp_path, start_run):
    limits, saved = resource.getrlimit(resource.RLIMIT_FSIZE), []

    def fill_disk(directory, loop, history):
        if len(history.rows) == 2:
            saved.append((directory / "checkpoint.npz").read_bytes())
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved[0]) // 2, limits[1]))

    try:
        with pytest.raises(OSError, match=r"checkpoint\.npz"):
            start_run(tmp_path / "full", watcher=fill_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(tmp_path / "full" / "checkpoint.npz").read_bytes()] == saved
    assert not list((tmp_path / "full").glob(".*.partial"))
    assert read_outputs(resume_run(tmp_path / "full")) == read_outputs(
        start_run(tmp_path / "uninterrupted")
    )


@pytest.mark.parametrize(
    ("start_run", "budget"),
    [(evolve_tiny_run, {"controllers": 48}), (train_tiny_run, {"episodes": 18})],
)
def test_extended_run_equals_run_with_larger_initial_budget(tmp_path, start_run, budget):
    if start_run is evolve_tiny_run:  # The step of paired credit depends on the budget.
        start_run = partial(start_run, esp=EVOLVE_SETTINGS["esp"] | {"credit": "classic"})
    short = start_run(tmp_path / "short", curriculum=False)
    (short.folder / "animation.gif").touch()
    extended = resume_run(short, **budget)
    assert not (short.folder / "animation.gif").exists()
    assert read_outputs(extended) == read_outputs(
        start_run(tmp_path / "long", curriculum=False, **budget)
    )
    assert resume_run(short).summary == extended.summary


def test_invalid_budget_is_rejected_without_changing_config(tmp_path):
    evolve_tiny_run(tmp_path)
    before = (tmp_path / "config.toml").read_bytes()
    with pytest.raises(InputError, match="already at 32 controllers"):
        resume_run(tmp_path, controllers=8)
    with pytest.raises(InputError, match="already at 64 episodes"):
        resume_run(tmp_path, episodes=40)
    with pytest.raises(InputError, match="episodes or controllers, not both"):
        resume_run(tmp_path, episodes=100, controllers=100)
    assert (tmp_path / "config.toml").read_bytes() == before


def test_existing_run_is_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = evolve_tiny_run(None), evolve_tiny_run(None, seed=1)
    assert [first.folder, second.folder] == [Path("runs/solo-1"), Path("runs/solo-2")]
    before = read_outputs(first)
    with pytest.raises(InputError, match="never overwritten"):
        evolve_tiny_run(first.folder, seed=2)
    (first.folder / "checkpoint.npz").unlink()
    with pytest.raises(InputError, match="cannot be resumed"):
        resume_run(first)
    assert read_outputs(first) == before


def test_resume_fails_when_directory_is_locked(tmp_path):
    evolve_tiny_run(tmp_path)
    with lock_directory(tmp_path), pytest.raises(InputError, match="another process is writing"):
        resume_run(tmp_path)


def test_rejected_run_leaves_no_directory(tmp_path):
    with pytest.raises(InputError, match="no crews"):
        evolve_tiny_run(tmp_path / "run", "open")
    assert not (tmp_path / "run").exists()


def test_resume_fails_when_settings_differ_from_checkpoint(tmp_path):
    evolve_tiny_run(tmp_path)
    config = tmp_path / "config.toml"
    config.write_text(config.read_text().replace("seed = 0", "seed = 1"))
    with pytest.raises(InputError, match=r"has seed=0, but config\.toml has 1"):
        resume_run(tmp_path)


@pytest.mark.parametrize(
    ("start_run", "rerun"), [(evolve_tiny_run, esp_fire.evolve), (train_tiny_run, esp_fire.train)]
)
def test_run_is_reproducible_from_its_config(tmp_path, start_run, rerun):
    run = start_run(tmp_path / "first", "pair", seed=3)
    repeated = rerun(config=run.folder / "config.toml", out=tmp_path / "repeated", pictures=False)
    assert read_outputs(repeated) == read_outputs(run)


def test_run_with_custom_landscape_is_self_contained(tmp_path):
    scenario = scenario_factories.create_map_scenario(
        scenario_factories.create_grass_fuel(40, 60), name="solo"
    )
    run = evolve_tiny_run(tmp_path / "original", scenario, curriculum=False)
    expected = esp_fire.evaluate(run.controller, scenario, 3).outcomes
    assert expected != esp_fire.evaluate(run.controller, SCENARIOS["solo"], 3).outcomes
    moved = shutil.move(run.folder, tmp_path / "moved")
    assert esp_fire.evaluate(moved, fires=3).outcomes == expected
    repeated = evolve_tiny_run(tmp_path / "repeated", config=moved / "config.toml")
    extended = [resume_run(directory, controllers=40) for directory in (moved, repeated)]
    assert read_outputs(extended[0]) == read_outputs(extended[1])


@pytest.mark.parametrize("method", ["cosyne", "cmaes", "ga", "pgpe"])
def test_other_optimisers_resume_to_identical_outputs(tmp_path, method):
    settings = {"method": method, method: {"population": 8}}
    with pytest.raises(KeyboardInterrupt):
        evolve_tiny_run(tmp_path / "interrupted", watcher=interrupt_after(2), **settings)
    assert read_outputs(resume_run(tmp_path / "interrupted")) == read_outputs(
        evolve_tiny_run(tmp_path / "uninterrupted", **settings)
    )
