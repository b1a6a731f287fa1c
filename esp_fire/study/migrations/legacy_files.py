"""Readers of what earlier versions left in a study directory.

`Study.load` and the store call these, and `format1` depends on both, so they are a separate module.
"""

import base64
import html
import re
from pathlib import Path

from esp_fire.runs.run_directory import CONFIG_FILE
from esp_fire.study.file_names import MANIFEST_FILE, RESULT_FILE, RUNS_DIRECTORY
from fire_sim.core.validation import read_toml

_EMBEDDED_IMAGE = re.compile(r'<img src="data:image/png;base64,([^"]*)" alt="([^"]*)">')
_EXAMPLES_HEADING = "Example fires</h2>"


def get_implicit_settings(directory: Path) -> dict[str, str]:
    """Return the `guided` task as a setting if the runs in `directory` predate the `task` key."""
    result_file = next(directory.glob(f"{RUNS_DIRECTORY}/*-seed*/{RESULT_FILE}"), None)
    if (directory / MANIFEST_FILE).exists() or not result_file:
        return {}
    return {} if "task" in read_toml(result_file.with_name(CONFIG_FILE)) else {"task": "guided"}


def is_unstarted_study(directory: Path) -> bool:
    """Return whether `directory` has no runs, as 0.1.0 left a study that stopped at its start."""
    runs_directory = directory / RUNS_DIRECTORY
    return runs_directory.is_dir() and not any(runs_directory.iterdir())


def extract_example_images(report_file: Path) -> list[tuple[bytes, str]]:
    """Return the PNG data and caption of each example fire that only `report_file` stores."""
    text = report_file.read_text("utf-8", "replace") if report_file.exists() else ""
    images = _EMBEDDED_IMAGE.findall(text.partition(_EXAMPLES_HEADING)[2])
    return [(base64.b64decode(data), html.unescape(caption)) for data, caption in images]
