"""The `esp-fire explain` command."""

from pathlib import Path

import esp_fire
from esp_fire.cli.console import (
    AgentsOption,
    JsonFlag,
    TaskOption,
    ThreadsOption,
    command_context,
    print_result,
)


def explain(
    run: str,
    /,
    *,
    out: Path | None = None,
    scenario: str | None = None,
    agents: AgentsOption = None,
    task: TaskOption = None,
    fires: int | None = None,
    threads: ThreadsOption = None,
    json: JsonFlag = False,
) -> None:
    """Plot a run's learning curve, diversity, networks, refinement scores and worst fires.

    Args:
        run: A run directory, or any controller that `evaluate` accepts.
        out: The output directory. By default `explained`, in the run directory if there is one and
            otherwise in the current directory.
        scenario: A scenario name or file. By default the training scenario.
        fires: The number of fires to search for the worst. By default 1,000, or 100 if large.
    """
    from esp_fire.runs.controller_resolution import resolve_controller, resolve_task

    with command_context():
        resolved_task = resolve_task(task)
        resolved_scenario = resolve_controller(run, scenario, agents, resolved_task).scenario
        figure_paths = esp_fire.explain(
            run, out, scenario=resolved_scenario, fires=fires, threads=threads, task=resolved_task
        )
    paths = [str(path) for path in figure_paths]
    print_result({"pictures": paths, "crews": resolved_scenario.crews}, json, *paths)
