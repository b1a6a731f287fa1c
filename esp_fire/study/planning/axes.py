"""Helpers for the axes of a grid and the settings that they name."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from esp_fire.study.planning.groups import ScenarioVariant
from esp_fire.study.settings import GridPoint
from fire_sim.core.validation import Settings

type AxisValues = Mapping[str, list[Any]]


def expand_pattern(pattern: str, variant: ScenarioVariant) -> str:
    """Return `pattern` with `{scenario}` replaced by the stem of the label of `variant`."""
    return pattern.replace("{scenario}", Path(variant.point["scenario"]).stem)


def has_field(model: type[Settings], dotted_key: str) -> bool:
    """Return whether the first part of `dotted_key` is a field of `model`."""
    return get_root_key(dotted_key) in model.model_fields


def get_root_key(dotted_key: str) -> str:
    """Return the first part of `dotted_key`."""
    return dotted_key.split(".")[0]


def iterate_points(axes: AxisValues) -> Iterator[GridPoint]:
    """Return the Cartesian product of `axes`."""
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
