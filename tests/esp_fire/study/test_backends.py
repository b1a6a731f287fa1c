"""A study's results do not depend on the backend or on worker failures."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from joblib.externals.loky import reusable_executor

import esp_fire
from esp_fire.study import run_study
from esp_fire.study.execution import backends
from esp_fire.study.execution.fire_cache import FireSet
from esp_fire.study.execution.jobs import Job, execute_job
from esp_fire.study.planning.grid import plan_study
from esp_fire.study.planning.groups import PlannedRun
from fire_sim.core.validation import InputError
from tests.tiny_runs import HIDDEN_UNIT_COUNT

pytestmark = pytest.mark.usefixtures("no_figures")

# By default, dask listens on every interface.
LOOPBACK_ARGUMENTS = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


LEARNER_SOURCE = """
from esp_fire.control.baselines import Constant
from own_turns import turn

def learn(scenario, seed, budget):
    return Constant(later=turn(seed))
"""


@pytest.fixture
def study(create_study, tmp_path, monkeypatch):
    """Yield a study whose learner imports a module that cluster workers cannot import."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own.py").write_text(LEARNER_SOURCE)
    (tmp_path / "own_turns.py").write_text("def turn(seed): return seed / 10")
    settings = {
        "controllers": 40,
        "episodes": 20,
        "hidden": HIDDEN_UNIT_COUNT,
        "validation_fires": 3,
    }
    methods = {"ESP": {}, "ga": {}, "q": {}, "flank": {}, "own": {"learner": "own.py:learn"}}
    yield create_study(seeds=3, settings=settings, methods=methods, directory=tmp_path)
    sys.modules.pop("own_turns", None)


@pytest.fixture
def serial_rows(study, tmp_path, read_csv):
    run_study(study, tmp_path / "serial", jobs=1)
    assert {row["status"] for row in read_csv(tmp_path / "serial")} == {"finished"}
    return read_csv(tmp_path / "serial")


def test_process_pool_matches_serial_results_after_worker_is_killed(
    study, serial_rows, tmp_path, read_csv
):
    def kill_worker(finished, failed, total):
        if finished == 1:
            next(iter(reusable_executor._executor._processes.values())).terminate()

    run_study(study, tmp_path / "two", jobs=2, progress=kill_worker)
    assert read_csv(tmp_path / "two") == serial_rows


def test_run_that_crashes_its_worker_does_not_fail_other_runs(create_study, monkeypatch):
    class CrashingController:
        def play(self, episode):
            os._exit(1)

    monkeypatch.setattr(backends, "MAX_ISOLATED_ATTEMPTS", 1)
    flank_run = plan_study(create_study())[-1].runs[0]
    fire_sets = {"": FireSet(flank_run.variant, "test", 0, 50)}
    jobs = [
        Job(PlannedRun("fatal", flank_run.variant, controller=CrashingController()), fire_sets),
        Job(flank_run, fire_sets),
    ]
    results = {job.run.name: result for job, result in backends.run_locally(jobs, 2)}
    assert results["fatal"].error == backends.WORKER_FAILURE_MESSAGE
    assert results[flank_run.name].finished


def test_dask_cluster_matches_serial_results_after_worker_is_killed(
    study, serial_rows, tmp_path, read_csv, monkeypatch
):
    pytest.importorskip("distributed")
    monkeypatch.setenv("PYTHONPATH", str(Path(esp_fire.__file__).parent.parent))
    (cluster_directory := tmp_path / "elsewhere").mkdir()
    with ExitStack() as stack:

        def start_dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK_ARGUMENTS]
            process = stack.enter_context(subprocess.Popen(command, cwd=cluster_directory))
            stack.callback(process.kill)
            return process

        scheduler = start_dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        scheduler_file = cluster_directory / "scheduler.json"
        while not (scheduler_file.exists() and scheduler_file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(scheduler_file.read_text())["address"]
        worker_arguments = (
            "worker",
            address,
            "--no-nanny",
            "--nthreads",
            "2",
            "--local-directory",
            ".",
        )
        first_worker = start_dask(*worker_arguments)

        def replace_worker(finished, failed, total):
            if finished == 1:
                first_worker.kill()
                start_dask(*worker_arguments)

        run_study(study, tmp_path / "dask", scheduler=address, progress=replace_worker)
    assert read_csv(tmp_path / "dask") == serial_rows


def test_job_fails_on_worker_with_different_version(create_study):
    result = execute_job(Job(plan_study(create_study())[-1].runs[0], 1, 0, version="0.0.1"))
    assert result.status == "failed"
    assert "expected esp-fire 0.0.1" in result.error


def test_scheduler_without_dask_names_the_extra_to_install(create_study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"esp-fire\[cluster\]"):
        run_study(create_study(), tmp_path, scheduler="tcp://127.0.0.1:1")
