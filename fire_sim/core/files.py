"""Atomic file writes."""

import os
import secrets
import shutil
import socket
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` after it is complete and synced to disk.

    Each call has its own temporary file, so of concurrent writers the last to finish wins.
    """
    if is_stream(path):
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()  # to write through a symbolic link instead of replacing it
    temporary_path = _create_temporary_path(target)
    try:
        with temporary_path.open("xb") as file:
            yield file
            _sync_to_disk(file)
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        if error.filename not in (None, str(temporary_path)):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with open_atomic(path) as file:
        file.write(text.encode())


def write_files_atomically(contents: Mapping[Path, bytes]) -> None:
    """Write each file of `contents`, and replace none until all are synced to disk."""
    with ExitStack() as stack:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(open_atomic(path))
            file.write(content)
            if not is_stream(path):
                _sync_to_disk(file)


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe or a device, which cannot be replaced atomically."""
    return path.is_fifo() or path.is_char_device()


def _create_temporary_path(target: Path) -> Path:
    """Return a unique path next to `target`, and delete those that killed writers of it left.

    The name is `.KEY-PID-TOKEN.partial`. KEY is a hash of the host name and `target.name`, because
    a PID identifies a process on one host only, and `target.name` can have the maximum length.
    """
    key = f"{zlib.crc32(os.fsencode(f'{socket.gethostname()}/{target.name}')):08x}"
    for other_path in target.parent.glob(f".{key}-*-*.partial"):
        import psutil

        with suppress(OSError, ValueError, OverflowError):
            if not psutil.pid_exists(int(other_path.name.split("-")[1])):
                other_path.unlink()
    return target.with_name(f".{key}-{os.getpid()}-{secrets.token_hex(6)}.partial")


def _sync_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
