"""The `esp-fire study` command."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from esp_fire.cli.console import (
    JsonFlag,
    OpenFlag,
    command_context,
    create_progress_bar,
    open_image,
    print_notes,
    print_result,
    print_status,
)


def study(
    file: Path,
    /,
    *,
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    task: str | None = None,
    report_only: bool = False,
    open_: OpenFlag = False,
    json: JsonFlag = False,
) -> None:
    """Compare methods over scenarios, settings and seeds, and write a report.

    Run it again to continue after a stop, or after adding seeds or methods to the file.

    Args:
        file: The study's TOML file.
        out: The output directory. By default `studies/NAME`, where NAME is the stem of the file.
        jobs: The process count, by default one per core. Results do not depend on it.
        scheduler: The address of a dask scheduler, whose workers then execute the runs.
        task: `direct`, `guided`, `planner` or a task's `FILE.py`, for methods that set no task.
        report_only: Write the report from the finished runs, and start no new run.
    """
    from esp_fire.study.reporting.report import REPORT_FILE
    from esp_fire.study.runner import run_study
    from esp_fire.study.settings import Study

    output_directory, start_time = out or Path("studies", file.stem), time.perf_counter()
    definition = Study.load(file) if task is None else Study.load(file).with_task(task)
    resume_command = f"esp-fire resume {shlex.quote(str(output_directory))}"
    with track_study_progress(resume_command) as update_progress:
        result = run_study(
            definition, output_directory, jobs, scheduler, report_only, update_progress, print_notes
        )
    report_path, seconds = output_directory / REPORT_FILE, time.perf_counter() - start_time
    print_result(
        result.counts
        | {"seconds": seconds, "report": str(report_path), "warnings": result.warnings},
        json,
        f"Runs: {result.status_summary}.",
        f"  {report_path}",
        f"  {output_directory / 'results.csv'}",
    )
    if open_:
        open_image(report_path)
    if result.count_runs("failed"):
        for cause in dict.fromkeys(run.error for run in result.results.values() if run.error):
            print_status(f"failed: {cause}")
        raise SystemExit(1)


@contextmanager
def track_study_progress(
    resume_command: str | None,
) -> Iterator[Callable[[int, int, int], None]]:
    """Yield a callback that shows a study's progress, from its finished, failed and total counts.

    An interruption is annotated with `resume_command`, unless that is None.
    """
    bar = create_progress_bar()
    task_id = bar.add_task("starting", total=None)

    def update_progress(finished: int, failed: int, total: int) -> None:
        text = f"{finished:,}/{total:,} runs" + (f", {failed:,} failed" if failed else "")
        bar.update(task_id, completed=finished + failed, total=total, description=text)
        if bar.disable:
            print_status(text)

    try:
        with command_context(), bar:
            yield update_progress
    except (KeyboardInterrupt, OSError) as error:
        if resume_command and bar.tasks[0].total:
            error.add_note(f"Continue with: {resume_command}")
        raise
