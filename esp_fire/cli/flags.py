"""Command-line flags generated from a settings model, so that flags, TOML and help agree.

The pydantic support of cyclopts is not used: it cannot shorten or group the flags of nested models
without cyclopts annotations in the models themselves.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, get_origin

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from esp_fire.runs.config import SHORT_SETTING_NAMES, RunSettings
from esp_fire.runs.nested_settings import unflatten_keys
from fire_sim.core.validation import Settings

SHORT_FLAG_NAMES = {"curriculum.enabled": "curriculum"} | {
    path: name for name, path in SHORT_SETTING_NAMES.items()
}
"""Flag names by setting path. Any other nested setting has the flag `--table.setting`."""
_PATH_SEPARATOR = "__"
"""The replacement for the dot of a setting path in a Python parameter name."""
_TOP_LEVEL_GROUP = Group("Settings", sort_key=1)


def add_setting_flags[F: Callable[..., Any]](model: type[RunSettings]) -> Callable[[F], F]:
    """Return a decorator that adds a flag to a command for each setting of `model`.

    The command's `**flags` receives only the flags that the user passed.
    """

    def decorator(command: F) -> F:
        signature = inspect.signature(command)
        *declared, _ = signature.parameters.values()
        groups = {"": _TOP_LEVEL_GROUP}
        flags = []
        for path, field in iterate_leaf_fields(model):
            table = path.rpartition(".")[0]
            group = groups.setdefault(
                table, Group(f"Settings of {table}", sort_key=1 + len(groups))
            )
            flags.append(_create_flag(path, field, group))
        command.__signature__ = signature.replace(parameters=declared + flags)  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorator


def convert_flags_to_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a command's `**flags` to nested settings. Lists of numbers are split on commas."""
    settings = {}
    for path, value in flags.items():
        if type(value) is list and path != "scenario":
            value = " ".join(value).replace(",", " ").split()
        settings[path.replace(_PATH_SEPARATOR, ".")] = value
    return unflatten_keys(settings)


def iterate_leaf_fields(model: type[Settings], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted path and field of each setting in `model` and its nested models."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, Settings):
            yield from iterate_leaf_fields(type(field.default), f"{prefix}{name}.")
        elif not field.exclude:
            yield prefix + name, field


def _create_flag(path: str, field: FieldInfo, group: Group) -> inspect.Parameter:
    """Create the keyword parameter from which cyclopts derives the flag of the setting `path`."""
    name = SHORT_FLAG_NAMES.get(path, path.replace("_", "-"))
    table, dot, key = name.rpartition(".")
    is_sequence = get_origin(field.annotation) is tuple or path == "scenario"
    default = [field.default] if path == "scenario" else field.default
    options = Parameter(
        name=["--agents", "--crews"] if path == "agents" else f"--{name}",
        negative=f"--{table}{dot}no-{key}" if field.annotation in (bool, bool | None) else (),
        help=field.description,
        group=group,
        consume_multiple=is_sequence or None,
        show_default=" ".join if is_sequence else None,
    )
    return inspect.Parameter(
        path.replace(".", _PATH_SEPARATOR),
        inspect.Parameter.KEYWORD_ONLY,
        default=list(map(str, default)) if is_sequence else default,
        annotation=Annotated[list[str] if is_sequence else field.annotation, options],
    )
