"""The benchmarks. Each `Part` names a module that defines `run_benchmark`."""

import importlib
from pathlib import Path
from typing import Any, Literal

Part = Literal[
    "fires",
    "learning",
    "threads",
    "evolve",
    "learners",
    "own_task",
    "commands",
    "library",
    "environments",
    "landscapes",
    "scaling",
    "study",
]


def run_benchmark(part: Part, peer: Path | None = None) -> Any:
    """Return the metrics of `part`. `peer` is an interpreter or checkout to compare with."""
    module = importlib.import_module(f"{__name__}.{part}")
    return module.run_benchmark(peer) if peer else module.run_benchmark()
