"""Execution of a Python file that the user supplies."""

import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fire_sim.core.sibling_imports import import_from_directory
from fire_sim.core.validation import InputError


def run_file(file: str) -> dict[str, Any]:
    """Execute `file` and return its global names."""
    if not Path(file).is_file():
        raise InputError(f"{file}: No such file")
    path = Path(file).resolve()
    try:
        with import_from_directory(path.parent), preserve_user_traceback():
            return runpy.run_path(str(path), run_name=Path(file).stem)
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None


@contextmanager
def preserve_user_traceback() -> Iterator[None]:
    """Wrap an `OSError` from user code, so that the command line prints its traceback."""
    try:
        yield
    except OSError as error:
        raise RuntimeError("your code raised the error above") from error
