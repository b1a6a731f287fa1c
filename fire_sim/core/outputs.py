"""Checks that an output replaces only an earlier output of the same type, and never an input."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fire_sim.core.files import is_stream, open_atomic
from fire_sim.core.validation import InputError


class FileType(NamedTuple):
    """A type of file that esp-fire writes."""

    name: str
    """The noun phrase for error messages, such as "a picture"."""
    matches: Callable[[Path], bool]
    """Returns whether a file is of this type, from its content and not its name."""


def create_file_type(name: str, prefix: bytes, marker: bytes = b"") -> FileType:
    """Return the type whose files begin with `prefix` and contain `marker`."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(prefix)) == prefix and (not marker or marker in file.read())

    return FileType(name, matches)


def validate_output_path(path: Path, file_type: FileType, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` unless `path` is writable and safe to replace.

    An existing file is safe to replace if it is not among `inputs`, and is empty or of `file_type`.
    Call this before the computation, so that a bad path fails early.
    """
    if is_stream(path):
        return
    if path.is_dir():
        raise InputError(f"{path} is a directory; expected a file path")
    directory = next(parent for parent in path.resolve().parents if parent.exists())
    if not directory.is_dir():
        raise InputError(f"{path} cannot be written: {directory.name} is not a directory")
    if not all(os.access(other, os.W_OK) for other in (directory, path) if other.exists()):
        raise InputError(f"{path} cannot be written: the file or its directory is read-only")
    if not path.exists():
        return
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is an input, and is not replaced; choose another name")
    if path.stat().st_size and not file_type.matches(path):
        raise InputError(
            f"{path} exists and is not {file_type.name} from esp-fire, so it is not replaced; "
            "choose another name, or move it away"
        )


@contextmanager
def open_output(path: Path, file_type: FileType) -> Iterator[BinaryIO]:
    """Validate `path`, create its directory, and open it for an atomic write."""
    validate_output_path(path, file_type)
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomic(path) as file:
        yield file
