"""Static discovery of the files of a user's code, whose digests are part of a run's name."""

import ast
from pathlib import Path

from fire_sim.core.validation import InputError

_INSTALLED_PACKAGES = {"esp_fire", "fire_sim"}


def find_local_imports(entry_file: Path) -> list[Path]:
    """Return `entry_file` and the modules in its directory that it imports, transitively."""
    if not entry_file.is_file():
        raise InputError(f"{entry_file}: No such file")
    files = [entry_file.resolve()]
    directory = files[0].parent
    for file in files:  # The list is also the queue of a breadth-first search.
        for name in sorted(_parse_imported_names(file) - _INSTALLED_PACKAGES):
            modules = [*directory.glob(f"{name}.py"), *sorted(directory.glob(f"{name}/**/*.py"))]
            files += [module for module in modules if module not in files]
    return files


def _parse_imported_names(file: Path) -> set[str]:
    """Return the top-level names of all modules that `file` imports."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {name.partition(".")[0] for name in names}
