"""Imports of the modules in the directory of a user's Python file.

`sys.modules` has one entry per name, but two directories can each have a `parameters.py`. Such an
ambiguous module is private to its directory: it is in `sys.modules` only while code from that
directory imports. cloudpickle therefore sends it to a worker process by value.
"""

import builtins
import pickle
import sys
import sysconfig
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_RESERVED_NAMES = sys.stdlib_module_names | {"fire_sim", "esp_fire"}
_SITE_DIRECTORIES = [Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")]


@dataclass(eq=False)
class _SourceDirectory:
    """The directory of a user's file. It is also the import finder of its `ambiguous_names`."""

    path: Path
    preloaded_names: frozenset[str]
    """The modules that were loaded before the directory's first use. They are never unloaded."""
    ambiguous_names: set[str] = field(default_factory=set)
    """The top-level modules of `path` that other user code also defines."""
    private_modules: dict[str, ModuleType] = field(default_factory=dict)
    """The loaded modules of `ambiguous_names`, including their submodules."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        """Return the spec of `name` in this directory if it is ambiguous, and otherwise None."""
        if name not in self.ambiguous_names:
            return None
        spec = PathFinder.find_spec(name, [str(self.path)])
        if spec and spec.submodule_search_locations is not None:
            # A namespace package would otherwise extend its search path from `sys.path`.
            spec.submodule_search_locations = [str(self.path / name)]
        return spec

    def list_module_names(self) -> set[str]:
        """Return the names of the directory's top-level modules and packages."""
        names = {file.stem for file in self.path.glob("*.py")}
        return names | {file.parent.name for file in self.path.glob("*/*.py")}

    def list_loaded_names(self) -> set[str]:
        """Return the top-level names in `sys.modules` that were imported from this directory."""
        return {
            name
            for name in self.list_module_names()
            if _get_parent_directory(getattr(sys.modules.get(name), "__spec__", None)) == self.path
        }


_directories: dict[Path, _SourceDirectory] = {}
_active_directories: list[_SourceDirectory] = []
_import_lock = threading.RLock()
_builtin_import = builtins.__import__


@contextmanager
def import_from_directory(path: Path) -> Iterator[None]:
    """Resolve imports to the modules in `path`, which are reloaded so that edits take effect."""
    _register_directories([path])
    directory = _directories[path]
    directory.private_modules = {}
    _pop_modules(directory.list_loaded_names() - directory.preloaded_names - _RESERVED_NAMES)
    with _expose_private_modules(directory):
        yield


def add_directories_to_pickle(payload: bytes) -> bytes:
    """Return a pickle of the same value as `payload`, whose code resolves imports as it does here.

    A worker process needs this for the import statements that it executes itself.
    """
    return pickle.dumps(_PickleWithDirectories(list(_directories), payload))


@dataclass(frozen=True)
class _PickleWithDirectories:
    paths: list[Path]
    payload: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_pickle, (self.paths, self.payload)


def _load_pickle(paths: list[Path], payload: bytes) -> Any:
    if new_paths := [path for path in paths if path not in _directories and path.is_dir()]:
        _register_directories(new_paths)
    return pickle.loads(payload)


def _register_directories(paths: Sequence[Path]) -> None:
    """Add `paths` to `sys.path`, and update the ambiguous names of all directories."""
    for path in paths:
        _directories.setdefault(path, _SourceDirectory(path, frozenset(sys.modules)))
        if str(path) not in sys.path:
            sys.path.append(str(path))
    for path in [path for path in _directories if str(path) not in sys.path]:
        del _directories[path]
    _find_source_directory.cache_clear()
    for directory in [item for item in _directories.values() if item not in _active_directories]:
        loaded_names = directory.list_loaded_names()
        candidates = directory.list_module_names() - (loaded_names & directory.preloaded_names)
        directory.ambiguous_names |= {
            name for name in candidates - _RESERVED_NAMES if _is_ambiguous(name, directory.path)
        }
        directory.private_modules |= _pop_modules(directory.ambiguous_names & loaded_names)
        if directory.ambiguous_names and builtins.__import__ is _builtin_import:
            builtins.__import__ = _import_module  # for import statements inside functions


def _is_ambiguous(name: str, directory: Path) -> bool:
    """Return whether `name` is defined outside `directory`, but not by an installed package."""
    specs = [PathFinder.find_spec(name, [entry]) for entry in sys.path]
    specs.append(getattr(sys.modules.get(name), "__spec__", None))
    parents = {parent for spec in specs if (parent := _get_parent_directory(spec))}
    return bool(parents - {directory}) and parents.isdisjoint(_SITE_DIRECTORIES)


def _get_parent_directory(spec: ModuleSpec | None) -> Path | None:
    """Return the directory that contains the module or package of `spec`, if it has a location."""
    if spec is None:
        return None
    locations = [*(spec.submodule_search_locations or ()), spec.has_location and spec.origin]
    return Path(locations[0]).parent.resolve() if locations[0] else None


@contextmanager
def _expose_private_modules(directory: _SourceDirectory) -> Iterator[None]:
    """Make the ambiguous names refer to the modules of `directory`, inside the block."""
    if _active_directories[-1:] == [directory]:
        yield
        return
    displaced_modules = _pop_modules(directory.ambiguous_names)
    sys.modules.update(directory.private_modules)
    sys.meta_path.insert(0, directory)
    _active_directories.append(directory)
    try:
        yield
    finally:
        _active_directories.pop()
        sys.meta_path.remove(directory)
        directory.private_modules = _pop_modules(directory.ambiguous_names)
        sys.modules.update(displaced_modules)


def _pop_modules(top_level_names: Collection[str]) -> dict[str, ModuleType]:
    """Remove `top_level_names` and their submodules from `sys.modules`, and return them."""
    names = [name for name in list(sys.modules) if name.partition(".")[0] in top_level_names]
    return {name: sys.modules.pop(name) for name in names}


@cache
def _find_source_directory(file: str) -> _SourceDirectory | None:
    """Return the innermost registered directory that contains `file`, unless it is installed."""
    for parent in Path(file).resolve().parents:
        if parent in _directories or parent in _SITE_DIRECTORIES:
            return _directories.get(parent)
    return None


def _import_module(
    name: str,
    globals: Mapping[str, Any] | None = None,
    locals: Mapping[str, Any] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    """Replace `__import__`, and resolve an ambiguous name by the file of the importing code."""
    importer = globals or {}
    package = ((importer.get("__package__") or "") if level else name).partition(".")[0]
    file = importer.get("__file__")
    directory = _find_source_directory(file) if isinstance(file, str) else None
    if directory is None or package not in directory.ambiguous_names:
        return _builtin_import(name, globals, locals, fromlist, level)
    with _import_lock, _expose_private_modules(directory):
        return _builtin_import(name, globals, locals, fromlist, level)
