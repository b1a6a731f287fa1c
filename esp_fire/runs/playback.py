"""The `evaluate` and `replay` functions, which run controllers on test fires."""

import csv
import io
from pathlib import Path
from typing import Literal, NamedTuple

from esp_fire.control import FunctionController
from esp_fire.runs.config import merge_crew_options
from esp_fire.runs.controller_resolution import (
    ControllerSource,
    ResolvedController,
    find_controller_file,
    get_lookahead_base,
    resolve_controller,
    resolve_task,
)
from esp_fire.training import evaluator
from esp_fire.training.evaluator import Evaluation
from fire_sim import render
from fire_sim.core.notebook import render_png
from fire_sim.core.outputs import create_file_type, open_output
from fire_sim.core.validation import InputError
from fire_sim.episode.outcomes import Controller, Recording
from fire_sim.scenario_io.loading import ScenarioSource
from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import MixtureIncident, Stream, draw
from fire_sim.tasks.custom.task import CustomRewardWrapper, OwnTask, TaskSource
from fire_sim.tasks.recording import record_episode

CSV_COLUMNS = "outcome", "burnt_cells", "cut_cells", "crews_lost", "minutes", "pace", "loss"
CAUSE_COLUMNS = "cause", "cause_minute", "cause_row", "cause_col"
OUTCOMES_CSV = create_file_type("a table of outcomes", b"fire,outcome,burnt_cells,")

FireChoice = int | Literal["worst"] | None


class Replay(NamedTuple):
    """The result of `replay`. A notebook displays it as an interactive page or an image."""

    recordings: dict[str, Recording]
    """The recordings, keyed by panel title."""
    scenario: Scenario | Mixture
    """The scenario. Of a mixture, this is the component if there is only one fire."""
    fires: list[int | None]
    """The indices of the test fires. None denotes the scenario's fixed ignition."""

    def __repr__(self) -> str:
        outcomes = (
            f"{title}: {recording.outcome.outcome}" for title, recording in self.recordings.items()
        )
        return f"<Replay of {self.scenario.name}. {', '.join(outcomes)}>"

    def _repr_html_(self) -> str | None:
        if len(self.recordings) > render.MAX_PAGE_PANELS:
            return None
        return render.render_iframe(self.recordings, self.scenario.name)

    def _repr_png_(self) -> bytes:
        return render_png(self.recordings)


def evaluate(
    controller: ControllerSource,
    scenario: ScenarioSource | None = None,
    fires: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    stream: Stream = "test",
    *,
    agents: int | None = None,
    crews: int | None = None,
    task: TaskSource | None = None,
) -> Evaluation:
    """Evaluate a controller on held-out fires, which are the same for every controller.

    Args:
        controller: A `Run` or its directory, a controller file, the name of a script or a shipped
            controller, `lookahead`, `lookahead:CONTROLLER`, `FILE.py:FUNCTION`, a function of a
            `View`, or an object with `play`.
        scenario: A name, a file, a `Scenario`, a `Mixture`, or a list for an even mixture. By
            default the training scenario, or `solo`.
        fires: The number of fires. The components of a mixture share them by weight.
        seed: The seed that selects the set of fires.
        threads: The thread count. By default one per core, or 1 if the controller or task is
            uncompiled Python. The result does not depend on it.
        stream: `test`, or `validation` or `training` for tuning. The streams are disjoint.
        agents: The number of crews. By default that of the run, or else the scenario's.
        crews: A synonym of `agents`.
        task: The task of a function, `constant` or `random`: a built-in task's name. A custom
            `OwnTask` or its `FILE.py` also defines the reward, for any controller.
    """
    resolved_task = resolve_task(task, controller)
    agents = merge_crew_options(agents, crews)
    resolved = resolve_controller(controller, scenario, agents, resolved_task)
    calls_python = isinstance(resolved.controller, FunctionController) or (
        resolved_task and resolved_task.has_python_functions
    )
    if threads is None and calls_python:
        threads = 1  # The GIL prevents any speedup, and a user function may be stateful.
    wrapped = _wrap_with_reward(resolved.controller, resolved_task)
    return evaluator.evaluate(wrapped, resolved.scenario, fires, seed, threads, stream)


def _wrap_with_reward(controller: Controller, task: OwnTask | None) -> Controller:
    """Wrap `controller` so that its episodes use the reward of `task`, if there is a task."""
    return CustomRewardWrapper(controller, task) if task else controller


def write_outcomes(evaluation: Evaluation, path: Path) -> None:
    """Write a CSV file with one row for each fire of `evaluation`."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    columns = [*CSV_COLUMNS, *evaluation.optional_metrics]
    is_mixture = len(evaluation.components) > 1
    writer.writerow(["fire", *columns, *["component"] * is_mixture, *CAUSE_COLUMNS])
    for fire, outcome in enumerate(evaluation.outcomes):
        component = [_escape_formula(evaluation.component_names[fire])] if is_mixture else []
        cause = evaluation.causes[fire] if evaluation.causes else None
        cause_cells = cause or [""] * len(CAUSE_COLUMNS)
        writer.writerow(
            [fire, *(getattr(outcome, name) for name in columns), *component, *cause_cells]
        )
    with open_output(path, OUTCOMES_CSV) as file:
        file.write(text.getvalue().encode())


def _escape_formula(text: str) -> str:
    """Return `text` with a leading apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def format_fire_title(fire_index: int | None) -> str:
    """Return the title of test fire `fire_index`, or of the fixed ignition if it is None."""
    return "its own fire" if fire_index is None else f"test fire {fire_index}"


def replay(
    *controllers: ControllerSource,
    out: str | Path | None = None,
    scenario: ScenarioSource | None = None,
    agents: int | None = None,
    crews: int | None = None,
    fire: FireChoice = None,
    worst: int | None = None,
    fires: int | None = None,
    seed: int = 0,
    minute: float | None = None,
    threads: int | None = None,
    task: TaskSource | None = None,
) -> Replay:
    """Record controllers on one test fire, and render them side by side.

    Args:
        controllers: One or more controllers, in any form that `evaluate` accepts.
        out: A `.html` for an interactive page, a `.gif` for an animation, or a `.png`, `.svg` or
            `.pdf` for a still. Without it, nothing is rendered.
        scenario: A name, a file or a `Scenario`. By default that of the first trained controller,
            or `solo`.
        agents: The number of crews. By default that of the run, or else the scenario's.
        crews: A synonym of `agents`.
        fire: A test fire's index, or `worst` for the fire on which the first controller has its
            lowest reward. By default 0, or an imported landscape's fixed ignition.
        worst: The number of one controller's worst fires to record instead, up to 36.
        fires: The number of fires to search for the worst. By default 1,000, or 100 if large.
        seed: The seed that selects the set of test fires.
        minute: The time of a still image, or at which a page opens, in minutes from ignition. By
            default the end.
        threads: The thread count for the search, by default one per core.
        task: As for `evaluate`.
    """
    if not controllers:
        raise InputError("expected at least one controller, got none")
    if out is not None:
        render.check_picture_path(
            Path(out),
            list_scenario_inputs(scenario),
            still=minute is not None and render.get_picture_format(out) != "html",
            panel_count=worst or len(controllers),
        )
    if worst is not None and (len(controllers) > 1 or fire is not None):
        raise InputError(
            f"worst={worst} requires exactly one controller and fire=None, "
            f"got {len(controllers)} controllers and fire={fire!r}"
        )
    if worst is not None and not 1 <= worst <= render.MAX_PANELS:
        raise InputError(f"worst must be from 1 to {render.MAX_PANELS}, got {worst}")
    trained = (
        source
        for source in controllers
        if find_controller_file(get_lookahead_base(source) or source)
    )
    primary_source = next(trained, controllers[0])
    resolved_task = resolve_task(task, *controllers)
    agents = merge_crew_options(agents, crews)
    scenario = resolve_controller(primary_source, scenario, agents, resolved_task).scenario
    resolved_controllers = [
        resolve_controller(source, scenario, task=resolved_task) for source in controllers
    ]

    fire_indices: list[int | None]
    if worst is not None or fire == "worst":
        fire_indices = [
            *_find_worst_fires(
                resolved_controllers[0], worst or 1, fires, seed, threads, resolved_task
            )
        ]
    elif isinstance(fire, str):
        raise InputError(f"fire must be an integer or 'worst', got {fire!r}")
    elif fire is None and isinstance(scenario, Scenario) and scenario.many_ignitions:
        fire_indices, scenario = [None], scenario.with_fixed_ignition()
    else:
        fire_indices = [fire or 0]
    recordings: dict[str, Recording] = {}
    for fire_index in fire_indices:
        incident = draw(scenario, fire_index or 0, "test", seed)
        for resolved in resolved_controllers:
            title = f"fire {fire_index}" if worst else resolved.label
            if worst and isinstance(incident, MixtureIncident):
                title += f", {incident.component_name}"
            if title in recordings:
                title += f" ({len(recordings) + 1})"
            recordings[title] = record_episode(
                incident, _wrap_with_reward(resolved.controller, resolved_task)
            )
    if isinstance(scenario, Mixture) and len(fire_indices) == 1:
        scenario = scenario.get_component(fire_indices[0] or 0)
    if out is not None:
        subject = (
            f"the worst test fires of {resolved_controllers[0].label}"
            if worst
            else format_fire_title(fire_indices[0])
        )
        render.save_picture(recordings, out, f"{scenario.name}: {subject}", minute)
    return Replay(recordings, scenario, fire_indices)


def _find_worst_fires(
    resolved: ResolvedController,
    count: int,
    fires: int | None,
    seed: int,
    threads: int | None,
    task: OwnTask | None,
) -> list[int]:
    """Return the indices of the `count` lowest-reward fires among the first `fires` test fires."""
    if fires is None:
        components = Mixture.from_scenario(resolved.scenario).components
        fires = 1000 if max(item.dispatch_cells for item in components) <= 1000 else 100
    return evaluate(resolved.controller, resolved.scenario, fires, seed, threads, task=task).worst(
        count
    )
