"""Reading and writing of a study directory, which has a subdirectory for each executed run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from esp_fire.runs.archive import read_archive, write_archive
from esp_fire.runs.checkpoint import History
from esp_fire.runs.controller_file import read_controller, save_controller
from esp_fire.runs.controller_resolution import resolve_task
from esp_fire.runs.run_directory import (
    CONTROLLER_FILE,
    METRICS_FILE,
    get_built_in_name,
    lock_directory,
    store_inputs,
    write_config,
)
from esp_fire.runs.training_loop import load_inputs
from esp_fire.study.execution.jobs import OUTCOME_DTYPE, Job, RunResult
from esp_fire.study.file_names import (
    ERROR_FILE,
    MANIFEST_FILE,
    MAPS_DIRECTORY,
    RESULT_FILE,
    RUNS_DIRECTORY,
    STUDY_FILE,
    TRACEBACK_FILE,
)
from esp_fire.study.migrations.legacy_files import is_unstarted_study
from esp_fire.study.planning.groups import PlannedRun
from esp_fire.study.planning.manifest import StudyManifest
from esp_fire.study.settings import Study
from fire_sim.core.files import write_text
from fire_sim.core.validation import InputError
from fire_sim.jit import Array

_RESULT_KIND, _MANIFEST_KIND = "study result", "study listing"
_OUTCOMES_PREFIX = "outcomes"
"""The name of an array in a result file is this, followed by its transfer key."""


@contextmanager
def open_study_directory(directory: Path, manifest: StudyManifest) -> Iterator[None]:
    """Create `directory` if necessary, and lock it for the study of `manifest`."""
    check_output_directory(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with lock_directory(directory):
        stored_runs = {file.parent.name for file in find_result_files(directory)}
        if stored_runs and stored_runs.isdisjoint(manifest.run_names):
            raise InputError(
                f"{directory} contains the results of a study that has no run in common with this "
                "one; choose another directory with --out"
            )
        (directory / RUNS_DIRECTORY).mkdir(exist_ok=True)
        yield


def check_output_directory(directory: Path) -> None:
    """Raise `InputError` unless `directory` is missing, empty, or that of a study."""
    if directory.is_file():
        raise InputError(f"out must be a directory, but {directory} is a file")
    if (directory / MANIFEST_FILE).exists() or (
        (directory / STUDY_FILE).exists() and find_result_files(directory)
    ):
        return
    allowed = {name for name in (RUNS_DIRECTORY, MAPS_DIRECTORY) if (directory / name).is_dir()}
    if is_unstarted_study(directory):
        allowed.add(STUDY_FILE)
    if unexpected := {path.name for path in directory.glob("[!.]*")} - allowed:
        raise InputError(
            f"{directory} contains {min(unexpected)}; choose an empty directory with --out"
        )


def save_study(directory: Path, study: Study, manifest: StudyManifest) -> None:
    """Write `manifest` and a copy of `study` to `directory`.

    An equivalent study file is not overwritten, since it may be the user's original.
    """
    header = {"listing": manifest.model_dump(mode="json")}
    write_archive(directory / MANIFEST_FILE, _MANIFEST_KIND, header, {}, compress=True)
    text = study.replace(directory=study.directory.resolve()).to_toml()
    with suppress(InputError):
        if Study.load(directory / STUDY_FILE).to_toml() == text:
            return
    write_text(directory / STUDY_FILE, text)


def read_manifest(directory: Path) -> StudyManifest:
    """Read the manifest of the study in `directory`."""
    file = directory / MANIFEST_FILE
    header, _ = _read_study_archive(file, _MANIFEST_KIND, "delete it to regenerate it")
    return StudyManifest.parse(header.get("listing", {}), file)


def find_result_files(directory: Path) -> list[Path]:
    """Return the sorted paths of all result files of the study in `directory`."""
    return sorted(directory.glob(f"{RUNS_DIRECTORY}/*/{RESULT_FILE}"))


def read_result_file(file: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header of `file`, and its outcomes by transfer key.

    `loss` is NaN if the file has no such field.
    """
    header, arrays = _read_study_archive(file, _RESULT_KIND, "delete it to repeat that run")
    outcomes_by_key = {}
    for array_name, stored in arrays.items():
        outcomes = np.zeros(len(stored), OUTCOME_DTYPE)
        outcomes["loss"] = np.nan
        for name in stored.dtype.names or ():
            outcomes[name] = stored[name]
        outcomes_by_key[array_name.removeprefix(_OUTCOMES_PREFIX)] = outcomes
    return header, outcomes_by_key


def _read_study_archive(
    file: Path, kind: str, remedy: str
) -> tuple[dict[str, Any], dict[str, Array]]:
    try:
        return read_archive(file, kind)
    except InputError as error:
        raise InputError(f"{error}; {remedy}") from None


def save_result(directory: Path, study: Study, job: Job, result: RunResult) -> None:
    """Write the run directory of `job`. The result file follows the files that it depends on."""
    run, run_path = job.run, directory / RUNS_DIRECTORY / job.run.name
    run_path.mkdir(exist_ok=True)
    if result.metrics and not job.training_result:
        write_text(run_path / METRICS_FILE, History(result.metrics).to_csv())
    if run.config and result.controller and not job.training_result:
        inputs = load_inputs(run.config, run.inputs)
        config = store_inputs(run_path, run.config, run.variant.scenario, inputs)
        write_config(run_path, config)
        save_controller(result.controller, run_path / CONTROLLER_FILE, get_built_in_name(config))
    if result.controller or not result.error:
        header = {
            "made_by": result.version,
            "test_seed": study.test_seed,
            "stream": study.stream,
            "summary": result.summary,
            "metrics": result.metrics,
        }
        outcomes_by_key = {"": result.outcomes, **result.transfer_outcomes}
        arrays = {_OUTCOMES_PREFIX + key: outcomes for key, outcomes in outcomes_by_key.items()}
        write_archive(run_path / RESULT_FILE, _RESULT_KIND, header, arrays)
    else:
        (run_path / RESULT_FILE).unlink(missing_ok=True)  # A stale result would hide the failure.
    for name, text in (ERROR_FILE, result.error), (TRACEBACK_FILE, result.traceback):
        if text:
            write_text(run_path / name, text)
        else:
            (run_path / name).unlink(missing_ok=True)


def load_result_with_controller(
    directory: Path,
    study: Study,
    run: PlannedRun,
    fire_counts: Mapping[str, int],
    load_user_code: bool,
) -> RunResult:
    """Return the stored result of `run` with its trained controller, if there is one.

    A controller for a custom task is loaded only if `load_user_code` is true.
    """
    run_path = directory / RUNS_DIRECTORY / run.name
    result = load_result(directory, study, run.name, fire_counts)
    if run.config and (run_path / RESULT_FILE).exists() and (load_user_code or not run.task_file):
        saved = read_controller(run_path / CONTROLLER_FILE, resolve_task(run.task_file))
        return replace(result, controller=saved.controller)
    return result


def load_result(
    directory: Path, study: Study, run_name: str, fire_counts: Mapping[str, int]
) -> RunResult:
    """Return the stored result of a run, with outcomes only if they cover all the test fires.

    `fire_counts` is the required number of fires, by transfer key.
    """
    run_path = directory / RUNS_DIRECTORY / run_name
    result = RunResult()
    if (run_path / RESULT_FILE).exists():
        header, outcomes = read_result_file(run_path / RESULT_FILE)
        result = RunResult(
            summary=header["summary"], metrics=header["metrics"], version=header["made_by"]
        )
        stored_fires = header["test_seed"], header.get("stream", "test")
        if stored_fires == (study.test_seed, study.stream) and all(
            len(outcomes.get(key, ())) >= count for key, count in fire_counts.items()
        ):
            return result.with_outcomes(
                {key: outcomes[key][:count] for key, count in fire_counts.items()}
            )
    if (run_path / ERROR_FILE).exists():
        return replace(result, error=(run_path / ERROR_FILE).read_text(encoding="utf-8"))
    return result
