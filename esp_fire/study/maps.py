"""Discovery and import of the maps in a directory tree, for the benchmark."""

import glob
from collections.abc import Collection, Iterator
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from fire_sim.core.validation import InputError
from fire_sim.gis import import_landscape
from fire_sim.gis.fuels.tables import read_fuel_table
from fire_sim.gis.importer.cell2fire import RASTER_SUFFIXES, CaseFiles, find_case_files
from fire_sim.gis.settings import FuelSystem, ImportSettings

FUEL_TABLE_FILE = "fuel_codes.csv"


class ImportedMaps(NamedTuple):
    """The result of importing a directory of maps. Each mapping is keyed by the map's name."""

    files: dict[str, Path]
    """The scenario file of each map that was imported."""
    errors: dict[str, str]
    """The error message of each map that was not."""
    warnings: list[str]


def import_maps(
    directory: Path,
    output_directory: Path,
    fuel_system: FuelSystem | None = None,
    table: Path | None = None,
    reserved_names: Collection[str] = (),
) -> ImportedMaps:
    """Import each map under `directory` to a scenario file in `output_directory`.

    `fuel_system` and `table` apply to the maps that need them. A name in `reserved_names` gets a
    suffix. Raises `InputError` if no map can be imported.
    """
    if not directory.is_dir():
        raise InputError(f"maps must be a directory, got {directory}")
    if table and not (
        table.is_file() or any(path.is_file() for path in directory.rglob(glob.escape(table.name)))
    ):
        raise InputError(f"table must be a file, or the name of one under {directory}, got {table}")
    result = ImportedMaps({}, {}, [])
    sources = find_maps(directory, fuel_system, result.warnings)
    if not sources:
        raise InputError(
            f"{directory}: expected a case directory or an .lcp file at any depth, found none"
            + "".join(f"\n{warning}" for warning in result.warnings)
        )
    output_directory.mkdir(parents=True, exist_ok=True)
    for source, case in sources:
        relative_path = source.relative_to(directory)
        parts = (relative_path if source.is_dir() else relative_path.with_suffix("")).parts
        name = "-".join(parts) or directory.resolve().name
        used_names = {
            other.casefold() for other in (*reserved_names, *result.files, *result.errors)
        }
        while name.casefold() in used_names:
            name += "-map"
        file = output_directory / f"{name}.toml"
        try:
            warnings = _import_map(source, case, file, fuel_system, table)
        except InputError as error:
            result.errors[name] = str(error)
        else:
            result.files[name] = file
            result.warnings.extend(f"{name}: {warning}" for warning in warnings)
    if not result.files:
        details = "".join(f"\n{name}: {error}" for name, error in result.errors.items())
        raise InputError(f"none of the maps in {directory} can be imported:{details}")
    return result


def find_maps(
    directory: Path, fuel_system: FuelSystem | None, warnings: list[str]
) -> list[tuple[Path, CaseFiles]]:
    """Return the path and the files of each case directory and `.lcp` file under `directory`.

    A directory whose rasters belong to no map is reported in `warnings`.
    """
    maps_by_fuel: dict[Path, tuple[Path, CaseFiles]] = {}
    failures, settings = [], ImportSettings(fuel_system=fuel_system)
    for parent, rasters in _iterate_rasters(directory):
        stacks = [file for file in rasters if file.suffix.lower() == ".lcp"]
        maps_by_fuel |= {file: (file, CaseFiles(file)) for file in stacks}
        try:
            case = find_case_files(parent, settings, [])
        except InputError as error:
            if rasters and not stacks:
                failures.append((rasters, error))
            continue
        # LANDFIRE's fuel is also found from parent directories. Use the one with the most layers.
        _, other = maps_by_fuel.get(case.fuel, (parent, case))
        if case.fuel.suffix.lower() != ".lcp" and sum(map(bool, case)) >= sum(map(bool, other)):
            maps_by_fuel[case.fuel] = parent, case
    maps = sorted(maps_by_fuel.values(), key=itemgetter(0))
    used_files = {file for _, case in maps for file in case}
    warnings += [
        f"skipped {error}" for rasters, error in failures if used_files.isdisjoint(rasters)
    ]
    return maps


def _iterate_rasters(directory: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yield `directory` and each visible directory under it, top-down, with its rasters."""
    visited = set()
    for parent, directory_names, file_names in directory.walk(follow_symlinks=True):
        if parent.resolve() in visited:
            directory_names.clear()
            continue
        visited.add(parent.resolve())
        directory_names[:] = sorted(name for name in directory_names if name[0] != ".")
        files = (parent / name for name in sorted(file_names) if name[0] != ".")
        yield parent, [file for file in files if file.suffix.lower() in RASTER_SUFFIXES]


def _import_map(
    source: Path, case: CaseFiles, file: Path, fuel_system: FuelSystem | None, table: Path | None
) -> list[str]:
    """Import `source` to `file`, and return the import's warnings.

    A map with a lookup table is first tried without `fuel_system` and `table`, and any other with
    them. If both attempts fail, the first one's error is raised.
    """
    map_directory = source if source.is_dir() else source.parent
    map_table = None
    with suppress(InputError):
        if (candidate := map_directory / FUEL_TABLE_FILE).is_file() and read_fuel_table(
            candidate, fuel_system
        ):
            map_table = candidate
    if table and (map_directory / table).is_file():
        table = map_directory / table
    elif table and not table.exists() and len(table.parts) == 1:
        table = None  # The name is that of a table in the directories of other maps.
    attempts = [(None, map_table), (fuel_system, table or map_table)]
    errors = []
    for system, fuel_table in dict.fromkeys(attempts if case.lookup else reversed(attempts)):
        try:
            return import_landscape(source, file, fuel_system=system, table=fuel_table).warnings
        except InputError as error:
            errors.append(error)
    raise errors[0]
