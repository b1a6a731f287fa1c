"""Conversion of a trained controller's weights to the networks of a new run.

Inputs, neurons and networks that the controller lacks get zero weights, so the result behaves as
the controller does.
"""

from collections.abc import Sequence

import numpy as np

from esp_fire.control.evolved import EvolvedController, team_shapes
from esp_fire.control.settings import ControllerSettings
from esp_fire.rl.controller import LearntController
from fire_sim.core.validation import InputError
from fire_sim.jit import Array
from fire_sim.tasks.custom.task import BUILT_IN_TASKS, OwnTask

_COMMANDS: dict[type, str] = {EvolvedController: "evolve", LearntController: "train"}


def require_controller_type[C](controller: object, expected_type: type[C]) -> C:
    """Return `controller`, or raise `InputError` if another command produced it."""
    if not isinstance(controller, expected_type):
        raise InputError(
            f"init_from must be a controller from {_COMMANDS[expected_type]}, "
            f"got one from {_COMMANDS[type(controller)]}"
        )
    return controller


def count_neurons(controller: EvolvedController) -> dict[str, int]:
    """Return the size of each network of `controller`, by the name of its setting."""
    roles = _list_roles(controller.settings)
    has_neuron = [
        controller.weights[index :: len(roles)].any(axis=(0, 2)) for index in range(len(roles))
    ]
    return {
        f"{role}_neurons": int(np.flatnonzero(mask).max(initial=0)) + 1
        for role, mask in zip(roles, has_neuron, strict=True)
    }


def convert_team(
    controller: object, networks: ControllerSettings, crew_count: int, task: OwnTask
) -> Array:
    """Return the weights of `controller` for `team_shapes(networks, crew_count, task)`.

    Raises `InputError` if those networks cannot reproduce its behaviour.
    """
    source = require_controller_type(controller, EvolvedController)
    _require_compatible_networks(source, networks, crew_count)
    source_task = source.custom_task or BUILT_IN_TASKS[source.settings.task]
    input_names = task.get_input_names(networks.extra_inputs)
    input_columns = _map_inputs(
        source_task.get_input_names(source.settings.extra_inputs), input_names
    )
    shapes = team_shapes(networks, crew_count, task)
    source_shapes = team_shapes(source.settings, 1, source_task)
    roles, source_roles = _list_roles(networks), _list_roles(source.settings)
    neuron_count = max(shape.hidden for shape in shapes)
    team = np.zeros((len(shapes), neuron_count, max(shape.width for shape in shapes)), np.float32)
    for index, shape in enumerate(shapes):
        crew_index, role_index = divmod(index, len(roles))
        if (role := roles[role_index]) not in source_roles:
            continue
        source_shape = source_shapes[offset := source_roles.index(role)]
        rows = source.weights[(crew_index * len(source_roles) + offset) % len(source.weights)]
        rows = rows[:neuron_count, : source_shape.width]
        columns = input_columns if role == "placement" else range(shape.inputs)
        later_columns = shape.inputs + np.arange(source_shape.width - source_shape.inputs)
        team[index][: len(rows), [*columns, *later_columns]] = rows
    return team


def convert_q_weights(controller: object, target: LearntController) -> Array:
    """Return the weights of `controller` in the layout of `target`.

    Raises `InputError` if that layout cannot reproduce its behaviour.
    """
    source = require_controller_type(controller, LearntController)
    target_layout = _get_q_layout(target)
    for name, value in _get_q_layout(source).items():
        _require_equal(name, value, target_layout[name])
    if not np.array_equal(source.action_table, target.action_table):
        raise InputError("init_from has other discrete actions than this run; use its action set")
    if source.shape.binary:
        return source.weights.copy()
    input_rows = _map_inputs(
        source.task.get_input_names(source.extra_inputs),
        target.task.get_input_names(target.extra_inputs),
    )
    weights = np.zeros_like(target.weights)
    weights[[*input_rows, *range(target.shape.input_count, len(weights))]] = source.weights
    return weights


def _get_q_layout(controller: LearntController) -> dict[str, object]:
    """Return the properties that a warm start of a learner cannot change."""
    return {
        "task": controller.task.base if controller.action_table.size else "thesis",
        "map_shape": tuple(controller.map_shape),
        "hidden": controller.shape.hidden,
        "dueling": controller.shape.dueling,
        "action_count": controller.shape.action_count,
    }


def _list_roles(settings: ControllerSettings) -> list[str]:
    """Return the role of each of a crew's networks, in order."""
    return ["placement", *(role for role in ("refinement", "assigner") if getattr(settings, role))]


def _map_inputs(source_names: Sequence[str], target_names: Sequence[str]) -> list[int]:
    """Return the index in `target_names` of each of `source_names`."""
    if missing := [name for name in source_names if name not in target_names]:
        raise InputError(f"init_from has inputs that this run lacks: {', '.join(missing)}")
    return [target_names.index(name) for name in source_names]


def _require_equal(name: str, source_value: object, target_value: object) -> None:
    if source_value != target_value:
        raise InputError(
            f"init_from has {name}={source_value!r}, but this run has {name}={target_value!r}"
        )


def _require_compatible_networks(
    source: EvolvedController, networks: ControllerSettings, crew_count: int
) -> None:
    """Raise an `InputError` that names the first setting in which `networks` falls short."""
    for name in "task", "forecast", "teammates":
        _require_equal(name, getattr(source.settings, name), getattr(networks, name))
    for name in "recurrent", "refinement", "assigner":
        if getattr(source.settings, name):
            _require_equal(name, True, getattr(networks, name))
    for name, neuron_count in count_neurons(source).items():
        _require_equal(name, neuron_count, min(neuron_count, getattr(networks, name)))
    if source.crew_count not in (None, 1):
        if networks.shared:
            raise InputError(
                f"init_from has separate networks for {source.crew_count} crews, but this run has "
                "shared=True, which is the default for components with different crew counts"
            )
        _require_equal("crews", source.crew_count, crew_count)
