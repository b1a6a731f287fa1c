"""TOML serialisation of an imported scenario, laid out for manual editing."""

import textwrap
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from fire_sim.core.validation import InputError
from fire_sim.gis.settings import FORMAT_VERSION

_CHECKSUM_PREFIX = "# esp-fire import replaces this file only while it matches the checksum "
_KEY_COMMENTS = {
    "pace": "or a number, such as 0.12",
    "many_ignitions": "evolve and evaluate on random ignitions",
    "ignition": 'or [row, col], or "random"',
}


def format_scenario_file(
    scenario_path: Path,
    values: Mapping[str, Any],
    tables: Mapping[str, Mapping[str, Any]],
    codes: Mapping[int, str],
    code_comments: Mapping[int, str],
    notes: Iterable[str],
) -> str:
    """Return the text of the scenario file at `scenario_path`, ending in a checksum comment.

    `values` are its top-level keys and `tables` its tables. `codes` maps fuel codes to fuel names,
    each annotated from `code_comments`. `notes` become the header comment.
    """
    lines = ["# Assumed on import:"]
    for note in notes:
        lines += textwrap.wrap(
            _replace_unprintable(note), 100, initial_indent="# - ", subsequent_indent="#   "
        )
    lines += ["", f"format = {FORMAT_VERSION}"]
    for key, value in values.items():
        lines.append(
            _format_key_value(key, value, scenario_path)
            + (f"  # {_KEY_COMMENTS[key]}" if key in _KEY_COMMENTS else "")
        )
    for name, table in tables.items():
        lines += [
            "",
            f"[{name}]",
            *(_format_key_value(key, value, scenario_path) for key, value in table.items()),
        ]
    lines += ["", "[codes]"]
    for code, fuel in codes.items():
        assignment = _format_key_value(str(code), fuel, scenario_path)
        lines.append(f"{assignment:<22} # {_replace_unprintable(code_comments[code])}")
    return _append_checksum("\n".join(lines) + "\n\n")


def check_unedited(scenario_path: Path) -> None:
    """Raise `InputError` if `scenario_path` has content that does not match its checksum."""
    if scenario_path.exists():
        text = scenario_path.read_text(encoding="utf-8", errors="replace")
        if text and text != _append_checksum(text.rpartition(_CHECKSUM_PREFIX)[0]):
            raise InputError(
                f"{scenario_path}: was written or changed by hand; "
                "choose another --out, or add --force"
            )


def _append_checksum(text: str) -> str:
    return f"{text}{_CHECKSUM_PREFIX}{zlib.crc32(text.encode()):08x}\n"


def _format_key_value(key: str, value: Any, scenario_path: Path) -> str:
    """Return `key = value` as one line of TOML."""
    if isinstance(value, dict):
        return f"{key} = {_format_inline_table(value, scenario_path)}"
    if isinstance(value, list):
        return (
            f"{key} = [{', '.join(_format_inline_table(table, scenario_path) for table in value)}]"
        )
    if isinstance(value, tuple):
        return f"{key} = {list(value)}"
    if isinstance(value, Path):
        # Paths under the scenario's directory are relative, so that it can be moved as a whole.
        path, base_directory = value.parent.resolve() / value.name, scenario_path.resolve().parent
        value = (
            path.relative_to(base_directory) if path.is_relative_to(base_directory) else path
        ).as_posix()
    return tomli_w.dumps({key: value}).rstrip()


def _format_inline_table(table: Mapping[str, Any], scenario_path: Path) -> str:
    pairs = (_format_key_value(*item, scenario_path) for item in table.items())
    return f"{{ {', '.join(pairs)} }}"


def _replace_unprintable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
