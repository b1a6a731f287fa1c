"""The entry point of a study, which plans its runs, executes them and writes the report."""

import sys
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

from esp_fire.runs.config import get_package_version
from esp_fire.study.execution import store
from esp_fire.study.execution.backends import CompletedJobs, run_locally, run_on_cluster
from esp_fire.study.execution.fire_cache import FireSet
from esp_fire.study.execution.jobs import Job
from esp_fire.study.execution.learners import serialise_learner
from esp_fire.study.planning.grid import plan_study
from esp_fire.study.planning.groups import create_manifest, schedule_runs
from esp_fire.study.reporting.report import write_report
from esp_fire.study.reporting.stored_report import create_version_error, report_stored_results
from esp_fire.study.reporting.summary import Findings, collect_warnings, summarise_results
from esp_fire.study.settings import Study
from fire_sim.core.validation import InputError, require_memory

MAX_JOBS = 256
BYTES_PER_OUTCOME = 100


def run_study(
    study: Study | str | Path,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report_only: bool = False,
    progress: Callable[[int, int, int], None] = lambda finished, failed, total: None,
    warn: Callable[[list[str]], None] = lambda warnings: None,
) -> Findings:
    """Execute the runs that are missing or failed in `out`, and report on all runs.

    The results of a controller in a Python file, or of any Python object, are never reused.
    If a run raises an exception, its traceback goes to standard error and the others continue.

    Args:
        study: A `Study`, or the path of its file.
        out: The study directory. If it is None, nothing is stored and no report is written.
        jobs: The number of worker processes. The default is one for each core.
        scheduler: The address of a dask scheduler, whose workers then execute the runs.
        report_only: Whether to report on the finished runs without executing any run or
            importing any Python file.
        progress: A callback that receives the finished, failed and total run counts.
        warn: A callback that receives the study's warnings before any run is executed.

    Returns:
        The results of all runs, and their statistics.
    """
    if jobs is not None and scheduler:
        raise InputError(
            f"set jobs or scheduler, not both, got jobs={jobs} and scheduler={scheduler!r}; "
            "a cluster uses all of its workers"
        )
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"jobs must be from 1 to {MAX_JOBS}, got {jobs}")
    study = study if isinstance(study, Study) else Study.load(study)
    options = jobs, scheduler, report_only, progress, warn
    if out is not None:
        return _run_in_directory(study, Path(out), *options, writes_report=True)
    with TemporaryDirectory() as directory:
        return _run_in_directory(study, Path(directory), *options, writes_report=False)


def _run_in_directory(
    study: Study,
    directory: Path,
    process_count: int | None,
    scheduler: str | None,
    report_only: bool,
    progress: Callable[[int, int, int], None],
    warn: Callable[[list[str]], None],
    *,
    writes_report: bool,
) -> Findings:
    if findings := report_stored_results(directory, study, report_only):
        warn(findings.warnings)
        return findings
    groups = plan_study(study, load_user_code=not report_only)
    runs, manifest = schedule_runs(groups), create_manifest(study, groups)
    fire_counts = manifest.get_fire_counts(study)
    outcome_count = sum(sum(counts.values()) for counts in fire_counts.values())
    require_memory(outcome_count * BYTES_PER_OUTCOME, "the outcomes of this study")
    test_variants = {group.transfer_key: group.variant for group in groups if group.transfer_key}
    with store.open_study_directory(directory, manifest):
        results = {
            run.name: store.load_result_with_controller(
                directory, study, run, fire_counts[run.name], not report_only
            )
            for run in runs
        }
        serialise_once = cache(serialise_learner)
        jobs = [
            Job(
                run,
                {
                    key: FireSet(
                        test_variants.get(key, run.variant), study.stream, study.test_seed, count
                    )
                    for key, count in fire_counts[run.name].items()
                },
                training_result=stored if stored.controller else None,
                learner=serialise_once(run.learner) if run.learner else None,
            )
            for run, stored in zip(runs, results.values(), strict=True)
            if (run.always_rerun or not stored.finished) and not report_only
        ]
        other_versions = {result.version for result in results.values()} - {get_package_version()}
        if jobs and other_versions:
            raise create_version_error(directory, min(other_versions))
        store.save_study(directory, study, manifest)
        stale_sources = (run.source for run in runs if run.always_rerun and report_only)
        notes = [
            f"{source} was not run again, so its results are from the previous run"
            for source in dict.fromkeys(stale_sources)
        ]
        if other_versions:
            notes.append(
                f"some runs are from esp-fire {', '.join(sorted(other_versions))}, whose simulator "
                f"and defaults may differ from those of {get_package_version()}"
            )
        if study.stream == "validation" and any(run.seed == study.test_seed for run in runs):
            notes.append(
                f"the runs with seed {study.test_seed} selected their champions on some of these "
                "validation fires; set test_seed to a number that is not in seeds"
            )
        warn(collect_warnings(manifest, notes))
        if jobs:
            finished_count, failed_count = len(runs) - len(jobs), 0
            progress(finished_count, failed_count, len(runs))
            with closing(_dispatch_jobs(jobs, process_count, scheduler)) as completed_jobs:
                for job, result in completed_jobs:
                    store.save_result(directory, study, job, result)
                    if result.traceback and not any(
                        result.traceback == other.traceback for other in results.values()
                    ):
                        print(f"{job.run.name} failed:\n{result.traceback}", file=sys.stderr)
                    results[job.run.name] = result
                    finished_count += result.finished
                    failed_count += not result.finished
                    progress(finished_count, failed_count, len(runs))
        replayable = [group for group in groups if not (report_only and group.runs[0].always_rerun)]
        findings = summarise_results(study, manifest, results, notes, replayable)
        if writes_report:
            write_report(directory, findings)
    return findings


def _dispatch_jobs(
    jobs: list[Job], process_count: int | None, scheduler: str | None
) -> CompletedJobs:
    """Execute `jobs` on the cluster of `scheduler` if there is one, and otherwise locally.

    A job that needs local files always runs locally.
    """
    local_jobs = [job for job in jobs if job.run.needs_local_files or not scheduler]
    if local_jobs:
        process_count = process_count or min(joblib.cpu_count(), len(local_jobs))
        yield from run_locally(local_jobs, process_count)
    if scheduler and len(local_jobs) < len(jobs):
        yield from run_on_cluster([job for job in jobs if job not in local_jobs], scheduler)
