"""Controller files, which store the weights and the metadata needed to run a controller."""

from pathlib import Path
from typing import Any, NamedTuple

from esp_fire.control.evolved import EvolvedController
from esp_fire.control.settings import ControllerSettings
from esp_fire.rl.controller import LearntController
from esp_fire.runs.archive import read_archive, write_archive
from esp_fire.runs.config import STORED_DEFAULTS, format_missing_task_error
from fire_sim.core.validation import InputError
from fire_sim.tasks.common.assignment import FIRE_INPUTS
from fire_sim.tasks.custom.task import BUILT_IN_TASKS, OwnTask

TrainedController = EvolvedController | LearntController


class StoredController(NamedTuple):
    """The content of a controller file."""

    controller: TrainedController
    scenario: str | None
    """The name of the training scenario, or None if it was not built in."""
    agents: int | None
    """The crew count in training, or None if it was the scenario's."""


def save_controller(
    controller: TrainedController,
    path: str | Path,
    scenario: str | None = None,
    agents: int | None = None,
) -> None:
    """Write a controller file, with `scenario` and `agents` as its defaults for evaluation."""
    header: dict[str, Any] = {
        "scenario": scenario,
        "agents": agents,
        "signals": get_signal_names(controller),
    }
    if controller.custom_task and controller.custom_task.changes_inputs:
        header["own_task"] = (
            controller.custom_task.file.name if controller.custom_task.file else "FILE.py"
        )
    if isinstance(controller, EvolvedController):
        kind_fields = {"kind": "evolved", "networks": dict(controller.settings)}
        arrays = {"weights": controller.weights}
    else:
        kind_fields, arrays = {"kind": "learnt"}, controller.to_arrays()
    write_archive(Path(path), "controller", kind_fields | header, arrays)


def read_controller(path: Path, task: OwnTask | None = None) -> StoredController:
    """Read a controller file.

    `task` is required if the controller was trained on custom inputs, and is otherwise ignored.
    """
    header, arrays = read_archive(path, "controller")
    custom_task = task if "own_task" in header else None
    try:
        if "own_task" in header and not (custom_task and custom_task.changes_inputs):
            raise InputError(format_missing_task_error(str(header["own_task"])))
        controller: TrainedController
        if header["kind"] == "evolved":
            settings = ControllerSettings.parse(STORED_DEFAULTS | header["networks"])
            controller = EvolvedController(arrays["weights"], settings, custom_task)
        else:
            controller = LearntController.from_arrays(arrays, custom_task)
        source = "the task" if custom_task else "this version of esp-fire"
        _require_same_signals(header["signals"], get_signal_names(controller), source)
        scenario, agents = header["scenario"], header["agents"]
        return StoredController(controller, scenario and str(scenario), agents and int(agents))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: an entry is missing or malformed: {error}") from None


def get_signal_names(controller: TrainedController) -> dict[str, list[str]]:
    """Return the names of the controller's network inputs and outputs, by group.

    Files store them, because weights trained on different inputs would run without any error.
    """
    if isinstance(controller, EvolvedController):
        task = controller.custom_task or BUILT_IN_TASKS[controller.settings.task]
        has_extra_inputs = controller.settings.extra_inputs
        groups = {"cell inputs": task.base_task.CELL_INPUTS, "outputs": task.base_task.OUTPUT_NAMES}
        if controller.settings.assigner:
            groups["fire inputs"] = FIRE_INPUTS
    elif controller.action_table.size:
        task, has_extra_inputs = controller.task, controller.extra_inputs
        groups = {"orders": task.base_task.ACTION_NAMES}
    else:
        return {}
    return {
        group: list(names)
        for group, names in (
            {"crew inputs": task.get_input_names(has_extra_inputs)} | groups
        ).items()
    }


def _require_same_signals(
    stored: dict[str, list[str]], expected: dict[str, list[str]], source: str
) -> None:
    """Raise `InputError` unless `stored` equals `expected`, the signal names of `source`."""
    if stored.keys() != expected.keys():
        raise InputError(f"expected the signal groups {list(expected)}, got {list(stored)}")
    for group, names in stored.items():
        if names != expected[group]:
            difference = ", ".join(sorted(set(names) ^ set(expected[group]))) or "their order"
            raise InputError(
                f"the controller's {group} differ from those of {source} ({difference}); "
                "train it again"
            )
