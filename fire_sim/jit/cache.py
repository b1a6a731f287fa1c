"""The disk cache of compiled code. An unwritable, full or corrupt cache costs only a compilation.

numba's own cache key ignores changes to callees and constants in other files. Here the cache
directory is named by a hash of every source file that the kernel can compile.
"""

import hashlib
import inspect
import os
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, serialize

_ROOT = Path(__file__).parents[2]
_UNCOMPILED_PACKAGES = {
    "fire_sim": {"gis", "render", "scenario_io"},
    "esp_fire": {"cli", "runs", "study"},
}


def list_key_sources(kernel_file: Path) -> list[Path]:
    """Return the source files on which the kernels defined in `kernel_file` can depend.

    A kernel can take a task as an argument, so its imports do not determine these. The kernel's
    own directory is included for kernels outside the two packages.
    """
    sources = {kernel_file, *kernel_file.parent.glob("*.py")}
    in_simulator = kernel_file.is_relative_to(_ROOT / "fire_sim")
    for package in ["fire_sim"] if in_simulator else _UNCOMPILED_PACKAGES:
        sources.update(_list_package_sources(_ROOT / package))
    return sorted(sources)


@cache
def _list_package_sources(package: Path) -> list[Path]:
    excluded = _UNCOMPILED_PACKAGES[package.name]
    files = package.rglob("*.py")
    return [file for file in files if file.relative_to(package).parts[0] not in excluded]


@cache
def _hash_file(file: Path) -> bytes:
    # A sibling of a user's kernel file can be a broken link, which no kernel imports.
    with suppress(OSError):
        return hashlib.sha256(file.read_bytes()).digest()
    return b""


@cache
def compute_cache_key(kernel_file: Path) -> str:
    """Return the name of the cache directory for the kernels defined in `kernel_file`."""
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for source in list_key_sources(kernel_file):
        digest.update(_hash_file(source))
    return digest.hexdigest()[:16]


def enable_disk_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Store what `dispatcher` compiles from `function` under the user's cache directory."""
    configured_directory = numba.config.CACHE_DIR
    root = Path(configured_directory or platformdirs.user_cache_dir("esp-fire"))
    numba.config.CACHE_DIR = str(root / compute_cache_key(Path(inspect.getfile(function))))
    try:
        with suppress(RuntimeError):  # numba raises this for an unwritable directory
            dispatcher._cache = _FaultTolerantCache(function)
    finally:
        numba.config.CACHE_DIR = configured_directory


class _ChecksummedResult(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores machine code with zlib's checksum, since corrupt code would crash the process."""

    # numba's fallback directories are not named by the cache key, and would serve stale code.
    _locator_classes = (caching.UserProvidedCacheLocator,)

    def reduce(self, result: Any) -> bytes:
        return zlib.compress(serialize.dumps(super().reduce(result)), level=0)

    def rebuild(self, context: Any, stored: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(stored)))


class _FaultTolerantCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _ChecksummedResult

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a corrupt pickle can raise any exception
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # saving reads the index first, which may still be corrupt
            super().save_overload(signature, result)
