"""Resolution of a controller's name, path or function to a controller and its scenario."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from esp_fire.control.baselines import Constant, Random
from esp_fire.control.flank_parameters import find_nearest_scenario
from esp_fire.control.lookahead import Lookahead
from esp_fire.control.registry import SCRIPTED_CONTROLLERS, create_scripted_controller
from esp_fire.runs.controller_file import StoredController, read_controller
from esp_fire.runs.run_directory import (
    CONTROLLER_FILE,
    SCENARIO_FILE,
    is_run_directory,
    resolve_scenario,
)
from fire_sim.core.python_files import run_file
from fire_sim.core.validation import InputError, format_unknown_name
from fire_sim.crews.rules import RULES
from fire_sim.episode.outcomes import Controller
from fire_sim.episode.state import Episode
from fire_sim.scenario_io.loading import ScenarioSource
from fire_sim.scenarios.built_in import SCENARIOS
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.custom.task import OwnTask, TaskSource, load_task
from fire_sim.tasks.function_controller import convert_to_controller
from fire_sim.world.landscape import Landscape

ControllerSource = str | os.PathLike[str] | Controller | Callable[..., Any]
"""A run, a controller file, the name of a script or shipped controller, `lookahead`,
`lookahead:CONTROLLER`, `FILE.py:FUNCTION`, a function, or a controller."""

LOOKAHEAD = "lookahead"
GENERAL = "general"
"""The shipped controller that is trained on a mixture."""
_SCRIPT_NAMES = *SCRIPTED_CONTROLLERS, LOOKAHEAD
SHIPPED_DIRECTORY = Path(__file__).with_name("trained")
_WARNINGS = {"clairvoyant": "knows the true future of each fire: no real crew could follow it"}
_MAX_PATH_LABEL_LENGTH = 24


class ResolvedController(NamedTuple):
    """A controller, with its display label and the scenario to run it on."""

    label: str
    controller: Controller
    scenario: Scenario | Mixture


@dataclasses.dataclass(frozen=True)
class ComponentControllers:
    """A controller for a mixture, which delegates each episode to that of its component."""

    controllers: Mapping[str, Controller]
    """The controllers, by component name."""

    def play(self, episode: Episode) -> None:
        """Reset `episode` and run it to its end."""
        name = getattr(episode.incident, "component_name", "")
        if name not in self.controllers:
            raise InputError(
                f"this controller is configured for a mixture of {', '.join(self.controllers)}, "
                f"got a fire of {name or 'a single scenario'}"
            )
        self.controllers[name].play(episode)


def load_controller(
    source: ControllerSource, scenario: ScenarioSource | None = None, task: TaskSource | None = None
) -> Controller:
    """Return the controller that `source` names. A script is configured for `scenario`.

    `task` applies to a function, `constant`, `random`, or a run trained on custom inputs.
    """
    file, resolved_task = find_controller_file(source), resolve_task(task, source)
    if file:
        return read_controller(file, resolved_task).controller
    return resolve_controller(source, scenario, task=resolved_task).controller


def resolve_task(task: TaskSource | None, *sources: ControllerSource) -> OwnTask | None:
    """Load `task`, or if it is None, return the first custom task of a `Run` in `sources`."""
    if task is not None:
        return load_task(task)
    return next(filter(None, (getattr(source, "custom_task", None) for source in sources)), None)


def resolve_controller(
    source: ControllerSource,
    scenario: ScenarioSource | None = None,
    agents: int | None = None,
    task: OwnTask | None = None,
) -> ResolvedController:
    """Return the controller that `source` names, with the scenario to run it on.

    `scenario` defaults to a trained controller's training scenario, and otherwise to `solo`.
    `agents` defaults to the crew count in training. It defaults to the scenario's count instead if
    `scenario` is an object, if the controller is shipped or untrained, or if it serves any count
    and either scenario is a mixture.
    """
    label = get_controller_label(source)
    if file := find_controller_file(source):
        stored = read_controller(file, resolve_task(task, source))
        training_scenario = _find_training_scenario(file, stored)
        if scenario is None:
            if training_scenario is None:
                raise InputError(
                    f"{file} was not trained on a built-in scenario; name one with --scenario"
                )
            scenario = training_scenario
            agents = stored.agents if agents is None else agents
        elif agents is None and file.parent != SHIPPED_DIRECTORY:
            agents = _get_inherited_crew_count(stored, training_scenario, scenario)
        return ResolvedController(label, stored.controller, resolve_scenario(scenario, agents))
    if base_source := get_lookahead_base(source):
        base = resolve_controller(base_source, scenario, agents, task)

        def create_lookahead(component: Scenario) -> Controller:
            controller = base.controller
            if isinstance(controller, ComponentControllers):
                controller = controller.controllers[component.name]
            return Lookahead(controller, component.forecast_error)

        controller = _create_for_components(base.scenario, create_lookahead)
        return ResolvedController(label, controller, base.scenario)
    scenario = resolve_scenario("solo" if scenario is None else scenario, agents)
    if isinstance(source, str | os.PathLike) and os.fspath(source) in _SCRIPT_NAMES:
        create_script = partial(_create_script, os.fspath(source), task)
        return ResolvedController(label, _create_for_components(scenario, create_script), scenario)
    if isinstance(source, str | os.PathLike):
        source = load_python_object(os.fspath(source))
    return ResolvedController(label, convert_to_controller(source, task or "guided"), scenario)


def _get_inherited_crew_count(
    stored: StoredController, training_scenario: ScenarioSource | None, target: ScenarioSource
) -> int | None:
    """Return the crew count of training if it is the default on `target`, and otherwise None."""
    if isinstance(target, Scenario | Mixture):
        return None
    trained_on = resolve_scenario(training_scenario) if training_scenario else None
    involves_mixture = isinstance(trained_on, Mixture) or isinstance(
        resolve_scenario(target), Mixture
    )
    if involves_mixture:
        # Only separate networks for each crew fix the count.
        return getattr(stored.controller, "crew_count", None)
    return stored.agents or (trained_on.crews if trained_on else None)


def _create_for_components(
    scenario: Scenario | Mixture, create_controller: Callable[[Scenario], Controller]
) -> Controller:
    """Return `create_controller(scenario)`, or for a mixture one controller for each component."""
    if isinstance(scenario, Scenario):
        return create_controller(scenario)
    return ComponentControllers(
        {item.name: create_controller(item) for item in scenario.components}
    )


def get_lookahead_base(source: ControllerSource) -> str:
    """Return CONTROLLER from `lookahead:CONTROLLER`, or an empty string for any other source."""
    has_base = isinstance(source, str) and source.startswith(f"{LOOKAHEAD}:")
    return str(source).partition(":")[2] if has_base else ""


def get_controller_warnings(*names: str) -> list[str]:
    """Return the warnings to show with the results of the controllers in `names`."""
    return [f"{name} {_WARNINGS[name]}" for name in names if name in _WARNINGS]


def list_shipped_controllers() -> list[str]:
    """Return the sorted names of the trained controllers that ship with the package."""
    return sorted(file.stem for file in SHIPPED_DIRECTORY.glob("*.npz"))


def find_controller_file(source: ControllerSource) -> Path | None:
    """Return the controller file that `source` names, or None for a controller without a file.

    A run directory takes precedence over a built-in controller of the same name.
    """
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    if is_run_directory(path) or (path / CONTROLLER_FILE).is_file():
        if not (path / CONTROLLER_FILE).exists():
            raise InputError(f"{path} has no controller yet; finish it with esp-fire resume")
        return path / CONTROLLER_FILE
    if source in list_shipped_controllers():
        return SHIPPED_DIRECTORY / f"{source}.npz"
    if source in _SCRIPT_NAMES or get_lookahead_base(source) or ".py:" in str(path):
        return None
    if path.is_dir():
        raise InputError(f"{path} is not a run directory: it has no {CONTROLLER_FILE}")
    if path.suffix == ".py":
        raise InputError(
            f"expected FILE.py:FUNCTION, got {path}; name the function too, as in {path}:choose"
        )
    if path.exists() or path.suffix or len(path.parts) > 1:
        return path
    raise InputError(
        format_unknown_name(
            "run or controller",
            str(path),
            [*_SCRIPT_NAMES, *list_shipped_controllers()],
        )
    )


def _find_training_scenario(file: Path, stored: StoredController) -> ScenarioSource | None:
    """Return the stored scenario name, or else the path of the run's `scenario.npz`, if any."""
    if stored.scenario:
        return stored.scenario
    if file.name == CONTROLLER_FILE and (scenario_path := file.with_name(SCENARIO_FILE)).exists():
        return scenario_path
    return None


def _create_script(name: str, task: OwnTask | None, scenario: Scenario) -> Controller:
    """Create the script or `lookahead` that `name` denotes, configured for `scenario`."""
    if name == LOOKAHEAD:
        return Lookahead(_load_default_base(scenario), scenario.forecast_error)
    controller = create_scripted_controller(name, scenario)
    if task and isinstance(controller, Constant | Random):
        return dataclasses.replace(controller, task=task.base)
    return controller


def _load_default_base(scenario: Scenario) -> Controller:
    """Return the base controller that `lookahead` uses on `scenario` when none is named."""
    shipped_names = list_shipped_controllers()
    if scenario.name in shipped_names and scenario == SCENARIOS.get(scenario.name):
        name = scenario.name
    elif GENERAL in shipped_names and not RULES[scenario.rules].has_fixed_fire:
        name = GENERAL
    elif isinstance(scenario.landscape, Landscape):
        return create_scripted_controller("flank", scenario)
    else:
        name = find_nearest_scenario(scenario, [name for name in shipped_names if name != GENERAL])
    return read_controller(SHIPPED_DIRECTORY / f"{name}.npz").controller


def load_python_object(source: str) -> Any:
    """Execute the file of `source`, which is `FILE.py:FUNCTION`, and return the named object."""
    file, name = source.rsplit(":", 1)
    namespace = run_file(file)
    if name not in namespace:
        public_names = [
            key for key, value in namespace.items() if callable(value) and key[0] != "_"
        ]
        raise InputError(f"{file}: {format_unknown_name('function', name, public_names)}")
    return namespace[name]


def get_controller_label(source: ControllerSource) -> str:
    """Return the label of `source` in tables and figures. A long path is cut to its last part."""
    if isinstance(source, str) and source in _WARNINGS:
        return f"{source} (reference)"
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if len(str(path)) <= _MAX_PATH_LABEL_LENGTH:
            return os.fspath(source)
        return path.absolute().name or str(path)
    return str(getattr(source, "__name__", type(source).__name__))
