"""Versioned `.npz` archives with a JSON header and no pickled objects."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from fire_sim.core.outputs import FileType, open_output
from fire_sim.core.validation import InputError, require_memory

if TYPE_CHECKING:
    from fire_sim.jit import Array

FORMAT_VERSION = 3

# Every exception that zipfile, numpy and json raise for malformed content.
_DECODE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError),
    *(ValueError, KeyError, TypeError, MemoryError),
)


def write_archive(
    path: Path,
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    compress: bool = False,
) -> None:
    """Write `arrays` and the JSON-encoded `header` to an `.npz` file, atomically.

    `kind` is "controller", "checkpoint" or the like. Equal content produces equal bytes.
    """
    format_fields = {"format": f"esp-fire {kind}", "version": FORMAT_VERSION}
    encoded_header = json.dumps(format_fields | dict(header)).encode()
    content: dict[str, Any] = {"header": encoded_header, **arrays}
    with open_output(path, _create_archive_type(kind)) as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **content)


def read_archive(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and arrays of an archive, after verifying its checksums and `kind`.

    `header["version"]` is from 1 to `FORMAT_VERSION`. The caller migrates older versions.
    """
    try:
        with path.open("rb") as file:
            arrays = _read_arrays(file, path)
        header = json.loads(arrays.pop("header").item())
        actual_format, version = header["format"], header["version"]
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except _DECODE_ERRORS:
        raise InputError(f"{path}: not an esp-fire {kind} file, or truncated or damaged") from None
    if actual_format != f"esp-fire {kind}":
        raise InputError(f"{path}: expected a {kind} file, got format {actual_format!r}")
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path}: expected a format version from 1 to {FORMAT_VERSION}, "
            f"got version {version}; upgrade esp-fire"
        )
    return header, arrays


def _create_archive_type(kind: str) -> FileType:
    """Return the file type that decides whether an archive of `kind` may overwrite a file."""

    def is_archive(path: Path) -> bool:
        with path.open("rb") as file:
            try:
                header = np.load(file)["header"]
                return bool(json.loads(header.item())["format"] == f"esp-fire {kind}")
            except zipfile.BadZipFile:
                return True  # A truncated archive is unreadable, so overwriting it is safe.
            except (*_DECODE_ERRORS, IndexError):
                return False

    return FileType(f"a {kind} file", is_archive)


def _read_arrays(file: BinaryIO, path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(file) as archive:
        require_memory(sum(member.file_size for member in archive.infolist()), f"reading {path}")
        if archive.testzip():
            raise zipfile.BadZipFile
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
        }
