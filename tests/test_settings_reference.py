"""The reference of settings in the manual matches the models.

Regenerate it with `python -m tests.test_settings_reference`.
"""

import json
from pathlib import Path

from esp_fire.cli.flags import SHORT_FLAG_NAMES, iterate_leaf_fields
from esp_fire.runs.config import EvolveConfig, TrainConfig
from esp_fire.training.reinforcement_settings import SUBGOAL_DEFAULTS

PAGE = Path(__file__).parents[1] / "docs/configuration.md"
MARKER = "<!-- Generated from here on by: python -m tests.test_settings_reference -->\n"


def list_rows(model):
    """Return the table name and Markdown row of each setting of `model`."""
    rows = []
    for path, field in iterate_leaf_fields(model):
        assert field.description, f"{path} has no docstring"
        table, _, name = path.rpartition(".")
        default = "" if field.default is None else f"`{json.dumps(field.default)}`"
        if model is TrainConfig and path in SUBGOAL_DEFAULTS:
            default += f"; with subgoals `{json.dumps(SUBGOAL_DEFAULTS[path])}`"
        flag = f" (`--{SHORT_FLAG_NAMES[path]}`)" if path in SHORT_FLAG_NAMES else ""
        rows.append(
            (table, f"| `{name}`{flag} | {default} | {' '.join(field.description.split())} |")
        )
    return rows


def generate_reference():
    evolve_rows, train_rows = list_rows(EvolveConfig), list_rows(TrainConfig)
    common_rows = [row for row in evolve_rows if row in train_rows]
    sections = {
        "Every run": common_rows,
        "evolve": [row for row in evolve_rows if row not in common_rows],
        "train": [row for row in train_rows if row not in common_rows],
    }
    lines = []
    for title, rows in sections.items():
        for table in dict.fromkeys(["", *(table for table, _ in rows)]):
            lines += ["", f"### `[{table}]`" if table else f"## {title}", ""]
            lines += ["| Setting | Default | Meaning |", "|---|---|---|"]
            lines += [row for name, row in rows if name == table]
    return "\n".join(lines) + "\n"


def test_reference_is_current():
    assert PAGE.read_text(encoding="utf-8").partition(MARKER)[2] == generate_reference()


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(introduction + MARKER + generate_reference(), encoding="utf-8")
