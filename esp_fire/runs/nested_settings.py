"""Conversion between nested settings and dotted keys, and merging of nested settings."""

from collections.abc import Mapping
from typing import Any, cast

from fire_sim.core.validation import Settings, normalise_key


def unflatten_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` with dotted keys such as `esp.population` expanded into nested tables."""
    tree: dict[str, Any] = {}
    for key, value in table.items():
        *parent_names, leaf_name = key.split(".")
        branch = tree
        for name in parent_names:
            if not isinstance(branch.get(name), dict):
                branch[name] = {}
            branch = branch[name]
        branch[leaf_name] = value
    return tree


def flatten_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return nested `table` as one table with normalised, dotted keys such as `esp.population`."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        leaves = flatten_keys(value) if isinstance(value, Mapping) else {"": value}
        for subkey, leaf in leaves.items():
            flat[f"{normalise_key(key)}.{subkey}".removesuffix(".")] = leaf
    return flat


def merge_settings[T: Settings | dict[str, Any]](base: T, overrides: Mapping[str, Any]) -> T:
    """Return `base` with the nested table `overrides` applied recursively.

    `base` is a tree of dictionaries or a tree of `Settings` models, and is not modified. Models
    are validated again after the merge.
    """
    branch_type = Settings if isinstance(base, Settings) else Mapping
    current: dict[str, Any] = dict(cast(Any, base))
    merged = {
        name: merge_settings(current[name], value)
        if isinstance(value, Mapping) and isinstance(current.get(name), branch_type)
        else value
        for name, value in overrides.items()
    }
    if isinstance(base, Settings):
        return cast(T, base.replace(**merged) if merged else base)
    return cast(T, current | merged)
