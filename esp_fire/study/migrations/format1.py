"""Migration of studies in format 1, which esp-fire 0.1.0 wrote without a manifest."""

import csv
import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from esp_fire.runs.controller_resolution import get_controller_warnings
from esp_fire.runs.run_directory import CONFIG_FILE, SCENARIO_FILE
from esp_fire.study.execution.store import find_result_files, read_result_file
from esp_fire.study.file_names import RUNS_DIRECTORY, STUDY_FILE
from esp_fire.study.migrations.format1_run_names import plan_format1_groups, read_stored_scenario
from esp_fire.study.migrations.legacy_files import get_implicit_settings
from esp_fire.study.planning.manifest import ManifestGroup, ManifestRun, StudyManifest
from esp_fire.study.reporting.formats import escape_csv_formula, format_csv
from esp_fire.study.settings import Study
from fire_sim.core.validation import InputError, read_toml


def migrate_study(directory: Path, study: Study) -> tuple[Study, StudyManifest] | None:
    """Return `study` with the defaults of format 1, and a manifest of the runs in `directory`.

    `directory` must have a result file. Return None if that is not in format 1. No file changes.
    """
    result_files = find_result_files(directory)
    header, _ = read_result_file(result_files[0])
    if header["version"] != 1:
        return None
    stored_study = Study.load(directory / STUDY_FILE)
    groups = _recover_groups(directory, stored_study, {file.parent.name for file in result_files})
    manifest = StudyManifest(
        made_by=header["made_by"], asked=stored_study.dump_run_specification(), groups=tuple(groups)
    )
    return study.with_default_settings(get_implicit_settings(directory)), manifest


def _recover_groups(directory: Path, study: Study, stored_runs: set[str]) -> list[ManifestGroup]:
    """Return the groups from the last report's CSV files, or by recomputing the run names.

    The CSV files of an interrupted study are missing or lack its latest runs.
    """

    def count_stored_runs(groups: list[ManifestGroup]) -> int:
        return len(stored_runs & {run.name for group in groups for run in group.runs})

    groups = _read_groups_from_csv(directory, study)
    if count_stored_runs(groups) < len(stored_runs):
        try:
            groups = max(groups, plan_format1_groups(directory, study), key=count_stored_runs)
        except InputError:
            if not groups:
                raise
    if not count_stored_runs(groups):
        raise InputError(f"{directory}: none of the stored runs belongs to its {STUDY_FILE}")
    return groups


def _read_groups_from_csv(directory: Path, study: Study) -> list[ManifestGroup]:
    grid = {"method": list(study.methods), "scenario": ["solo"]} | study.grid
    values = {axis: {_format_csv_cell(value): value for value in grid[axis]} for axis in grid}
    columns = {axis: axis if axis in ("method", "scenario") else f"grid_{axis}" for axis in grid}
    for file_name in "runs.csv", "results.csv":
        # Skip a file that is missing, or that was written for a different grid.
        with suppress(OSError, KeyError, ValueError):
            seeds_by_group: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
            with (directory / file_name).open(newline="", encoding="utf-8") as file:
                for row in csv.DictReader(file):
                    key = tuple((axis, row[columns[axis]]) for axis in grid if row[columns[axis]])
                    seeds_by_group.setdefault(key, {})[row["run"]] = row["seed"]
            return [
                _create_group(directory, {axis: values[axis][cell] for axis, cell in key}, seeds)
                for key, seeds in seeds_by_group.items()
            ]
    return []


def _format_csv_cell(value: object) -> str:
    """Return the text that a CSV reader gets for `value` from a report."""
    return next(csv.reader(io.StringIO(format_csv([[escape_csv_formula(value)]]))))[0]


def _create_group(directory: Path, point: dict[str, Any], seeds: dict[str, str]) -> ManifestGroup:
    """Return the group at `point`, which includes the key `method`.

    `seeds` maps each run name to its seed, which is empty for a fixed controller.
    """
    run_paths = [directory / RUNS_DIRECTORY / name for name in seeds]
    config_files = (path / CONFIG_FILE for path in run_paths)
    command = next((read_toml(file)["command"] for file in config_files if file.exists()), "evolve")
    runs = tuple(
        ManifestRun(name=name, command=command, seed=int(seed)) if seed else ManifestRun(name=name)
        for name, seed in seeds.items()
    )
    is_thesis = str(point["scenario"]).startswith("thesis-")
    if (scenario_file := run_paths[0] / SCENARIO_FILE).exists():
        is_thesis = read_stored_scenario(scenario_file)[0]["rules"] == "thesis"
    method, kind = point.pop("method"), run_paths[0].name.split("-")[-2]
    return ManifestGroup(
        method=method,
        point=point,
        runs=runs,
        thesis=is_thesis,
        warnings=tuple(get_controller_warnings(kind)),
    )
