"""Handling of allocation failures. `ulimit -v` also counts reserved pages, which estimates omit."""

from collections.abc import Iterator
from contextlib import contextmanager

from fire_sim.core.validation import InputError


@contextmanager
def translate_memory_error() -> Iterator[None]:
    """Convert a `MemoryError` into an `InputError` that suggests a remedy."""
    try:
        yield
    except MemoryError as error:
        raise InputError(
            "this job needs more memory than the process may have; "
            "use fewer threads or a smaller map, or raise the limit"
        ) from error
