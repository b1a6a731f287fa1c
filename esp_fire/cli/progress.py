"""The progress bar and final summary of a training run."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

from esp_fire.cli.console import (
    command_context,
    console,
    open_image,
    print_notes,
    print_result,
    print_status,
)
from esp_fire.runs.run_directory import (
    ANIMATION_FILE,
    CONTROLLER_FILE,
    LEARNING_CURVE_FILE,
    is_run_directory,
)
from esp_fire.training.settings import is_custom_method

if TYPE_CHECKING:
    from esp_fire.runs.checkpoint import History
    from esp_fire.runs.jobs import ProgressCallback, Run
    from esp_fire.runs.training_loop import Trainer

_LOG_LINE_COUNT = 10


class _ProgressReporter:
    """A progress callback that shows a bar on a terminal, and otherwise logs every 10% of a run."""

    def __init__(self) -> None:
        self.run_directory: Path | None = None
        self.run_arguments = ""
        """The shell arguments that identify the run to `resume` or `evaluate`."""
        self.method_arguments = ""
        self.progress = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            TimeRemainingColumn(compact=True, elapsed_when_finished=True),
            console=console,
            disable=not console.is_interactive,
            refresh_per_second=5,
        )
        self._task_id = self.progress.add_task("starting", total=None)
        self._logged_line_count = 0

    def __call__(self, run_directory: Path, loop: Trainer, history: History) -> None:
        if self.run_directory is None:
            from fire_sim.scenarios.warnings import get_scenario_warnings

            self.run_directory = run_directory
            task_arguments = ["--task", loop.settings.task] if loop.custom_task else []
            self.run_arguments = shlex.join([str(run_directory), *task_arguments])
            if is_custom_method(method := getattr(loop.settings, "method", "")):
                self.method_arguments = f" --method {shlex.quote(method)}"
            print_status(f"Learning {loop.scenario.name} in {run_directory}")
            print_notes(get_scenario_warnings(loop.scenario))
        budget_used, budget = loop.progress
        text = f"{budget_used:,}/{budget:,}"
        if history.rows:
            row = history.rows[-1]
            text += f"  pace {row['pace_scale']:.0%}  contained {row['champion_contained']:.0%}"
        self.progress.update(self._task_id, completed=budget_used, total=budget, description=text)
        if (
            self.progress.disable
            and (line_count := _LOG_LINE_COUNT * budget_used // budget) > self._logged_line_count
        ):
            self._logged_line_count = line_count
            print_status(text)


def run_with_progress(
    job: Callable[[ProgressCallback], Run], as_json: bool, open_animation: bool
) -> None:
    """Call `job` with a progress callback, and print the summary of the run that it returns."""
    reporter = _ProgressReporter()
    try:
        with command_context(), reporter.progress:
            run = job(reporter)
    except (KeyboardInterrupt, Exception) as error:
        if reporter.run_directory and is_run_directory(reporter.run_directory):
            arguments = reporter.run_arguments + reporter.method_arguments
            error.add_note(f"Continue with: esp-fire resume {arguments}")
        raise

    summary = run.summary
    headline = f"{summary['episodes']:,} episodes"
    if "controllers" in summary:
        headline = f"Tried {summary['controllers']:,} controllers in {headline}"
    else:
        headline = f"Reached a reward of {summary['final_reward']:,.2f} in {headline}"
    figure_paths = [run.folder / name for name in (LEARNING_CURVE_FILE, ANIMATION_FILE)]
    print_result(
        summary | {"run": str(run.folder)},
        as_json,
        f"{headline} and {summary['seconds']:.1f} s.",
        f"The champion contains {summary['contained']:.1%} of its validation fires.",
        *(f"  {path}" for path in (run.folder / CONTROLLER_FILE, *figure_paths) if path.exists()),
        f"Score it on test fires with: esp-fire evaluate {reporter.run_arguments}",
    )
    if open_animation and figure_paths[-1].exists():
        open_image(figure_paths[-1])
