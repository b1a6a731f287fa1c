"""External learners: users' functions that map a scenario, seed and budget to a controller."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from esp_fire.study.planning.local_imports import find_local_imports
from fire_sim.core.validation import InputError, Settings


class LearnerSettings(Settings):
    """The settings that the study reads. The function receives all others as keyword arguments."""

    episodes: int = Field(10_000, ge=1, le=10**12)
    """The training budget."""
    validation_fires: int | None = Field(None, ge=1, le=10_000)


@dataclass(frozen=True, eq=False)
class ExternalLearner:
    """A user's training function and its arguments."""

    source: str | Callable[..., Any]
    """`FILE.py:FUNCTION`, or the function."""
    settings: LearnerSettings
    keywords: dict[str, Any]


def find_learner_files(source: str) -> list[Path]:
    """Return the file of `FILE.py:FUNCTION` and its local imports, without executing any."""
    entry_file = Path(source.rpartition(":")[0])
    if entry_file.suffix != ".py":
        raise InputError(f"learner must have the form FILE.py:FUNCTION, got {source}")
    return find_local_imports(entry_file)
