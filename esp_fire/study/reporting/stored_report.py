"""Reports on studies that cannot be planned, because of their version or a missing input."""

from pathlib import Path

from esp_fire.runs.config import get_package_version
from esp_fire.runs.run_directory import lock_directory
from esp_fire.study.execution import store
from esp_fire.study.file_names import MANIFEST_FILE, STUDY_FILE
from esp_fire.study.migrations.format1 import migrate_study
from esp_fire.study.reporting.report import write_report
from esp_fire.study.reporting.summary import Findings, summarise_results
from esp_fire.study.settings import Study
from fire_sim.core.validation import InputError


def report_stored_results(directory: Path, study: Study, report_only: bool) -> Findings | None:
    """Write the report from `directory` alone, or return None if `study` is to be planned."""
    if not (store.find_result_files(directory) and (directory / STUDY_FILE).is_file()):
        return None
    if (directory / MANIFEST_FILE).exists():
        manifest = store.read_manifest(directory)
        is_other_version = manifest.made_by != get_package_version()
    elif migrated := migrate_study(directory, study):
        study, manifest = migrated
        is_other_version = True
    else:
        return None
    missing = [name for name in manifest.inputs if not (study.directory / name).exists()]
    missing += filter(None, (method.unstored_object_name for method in study.methods.values()))
    has_same_runs = study.dump_run_specification() == manifest.asked
    if is_other_version:
        cause = f"they were made by esp-fire {manifest.made_by}"
    elif missing and has_same_runs:
        cause = f"{missing[0]} is missing"
    else:
        return None

    notes = [f"these are the stored results, and no fire was run again, because {cause}"]
    if not has_same_runs:
        notes.append("the runs are those of the stored study, whose file differs from this one")
        study = Study.load(directory / STUDY_FILE)
    with lock_directory(directory):
        results = {
            name: store.load_result(directory, study, name, fire_counts)
            for name, fire_counts in manifest.get_fire_counts(study).items()
        }
        is_complete = has_same_runs and all(result.finished for result in results.values())
        if not (report_only or is_complete):
            if is_other_version:
                raise create_version_error(directory, manifest.made_by)
            return None  # Planning then raises an error that names the missing file.
        findings = summarise_results(study, manifest, results, notes)
        write_report(directory, findings)
    return findings


def create_version_error(directory: Path, stored_version: str) -> InputError:
    """Return the error for mixing versions, which would confound the comparison of methods."""
    return InputError(
        f"{directory} has runs of esp-fire {stored_version}, to which those of "
        f"{get_package_version()} "
        "cannot be added; use that version, --report-only, or another directory with --out"
    )
