"""The `esp-fire resume` command."""

from pathlib import Path

import esp_fire
from esp_fire.cli.console import JsonFlag, OpenFlag, PicturesFlag, TensorboardFlag, ThreadsOption
from esp_fire.cli.progress import run_with_progress
from esp_fire.cli.study import study
from esp_fire.study.file_names import STUDY_FILE
from esp_fire.study.settings import Study
from fire_sim.core.validation import InputError


def resume(
    run: Path,
    /,
    *,
    controllers: int | None = None,
    episodes: int | None = None,
    task: str | None = None,
    method: str | None = None,
    threads: ThreadsOption = None,
    pictures: PicturesFlag = True,
    tensorboard: TensorboardFlag = False,
    open_: OpenFlag = False,
    json: JsonFlag = False,
) -> None:
    """Continue a run or a study that was stopped, or extend a run that is finished.

    Args:
        run: The directory of the run or study.
        controllers: The new total budget of an `evolve` run, in controllers.
        episodes: The new total budget, in training episodes.
        task: The `FILE.py` of the custom task, if there is one. No code is run unless you name it.
        method: The `FILE.py:CLASS` of the custom optimiser, if there is one.
    """
    if (run / STUDY_FILE).is_file():
        if controllers is not None or episodes is not None:
            raise InputError(
                f"--controllers and --episodes do not apply: {run} is a study, "
                "whose budgets are set in its file"
            )
        actual_files = {Path(task).resolve()} if task else set()
        if (expected_files := Study.load(run / STUDY_FILE).get_task_files()) != actual_files:
            expected = ", ".join(sorted(map(str, expected_files))) or "none"
            raise InputError(
                f"--task must name the task files of {run} ({expected}), got {task or 'none'}; "
                "no code is run unless you name it; for several files, "
                f"use esp-fire study {run / STUDY_FILE} --out {run}"
            )
        study(run / STUDY_FILE, out=run, jobs=threads, open_=open_, json=json)
        return
    run_with_progress(
        lambda callback: esp_fire.resume(
            run,
            controllers=controllers,
            episodes=episodes,
            task=task,
            method=method,
            threads=threads,
            pictures=pictures,
            tensorboard=tensorboard,
            watcher=callback,
        ),
        json,
        open_,
    )
