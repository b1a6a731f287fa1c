"""`python -m experiments.poles --task double --method esp --runs 50 --json`."""

import json
import statistics
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators
from cyclopts.exceptions import CycloptsError

from esp_fire.evolution import Method
from experiments.poles.tasks import Task, solve_task
from fire_sim.core.validation import InputError, read_toml

TUNED_SETTINGS_FILE = Path(__file__).with_name("settings.toml")

Count = Annotated[int, Parameter(validator=validators.Number(gte=1))]

app = App(name="python -m experiments.poles")


@app.default
def main(
    *,
    task: Task = "double",
    method: Method = "esp",
    runs: Count = 50,
    seed: int = 0,
    budget: Count = 100_000,
    config: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> None:
    """Count the evaluations that a method needs to balance two poles.

    Args:
        task: `double` has velocities among the inputs; `double-hidden` does not.
        method: The optimiser.
        runs: The number of independent runs.
        seed: The first run's seed; the others count up from it.
        budget: The maximum evaluations per run. A failed run counts as this many in the mean.
        config: A TOML file of the optimiser's settings, in place of the tuned ones.
        as_json: Print one JSON object.
    """
    settings = read_toml(config) if config else read_toml(TUNED_SETTINGS_FILE)[task].get(method)
    if settings is None:
        raise InputError(f"method={method} has no tuned settings for task={task}; pass --config")
    results = [
        solve_task(task, method, settings, seed + run_index, budget) for run_index in range(runs)
    ]
    evaluations = [result or budget for result in results]
    solved_count, mean = runs - results.count(None), statistics.fmean(evaluations)
    if as_json:
        summary = {"task": task, "method": method, "runs": runs, "solved": solved_count}
        counts = {"mean_evaluations": mean, "median_evaluations": statistics.median(evaluations)}
        print(json.dumps(summary | counts | {"evaluations": results, "settings": settings}))
    else:
        print(
            f"{method} solved {task} in {solved_count} of {runs} runs; mean evaluations {mean:,.0f}"
        )


if __name__ == "__main__":
    try:
        app(exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
