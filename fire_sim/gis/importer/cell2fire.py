"""Discovery of the files of a Cell2Fire case, or of any directory with one landscape."""

import re
from pathlib import Path
from typing import NamedTuple

from fire_sim.core.validation import InputError
from fire_sim.gis.ignition_points import IGNITION_SUFFIXES, is_ignition_file
from fire_sim.gis.raster.stacks import CANOPY_LAYERS, is_layer_name
from fire_sim.gis.settings import ImportSettings, split_layer

RASTER_SUFFIXES = ".asc", ".tif", ".tiff", ".lcp"
_ELEVATION_PATTERN = r".*elev.*|dem"
_WEATHER_PATTERN = r".*weather.*|open-meteo.*|.._climat.*|lcd_.*|ghcnh_.*"
_IGNITION_PATTERN = r"(?!.*prob).*ignition.*"
_LANDFIRE_NAME = re.compile(r"(L[ACHF]\d\d(\d\d)?|US)_", re.IGNORECASE)
_LANDFIRE_FUEL_PATTERNS = {"anderson": r".*(f|fbfm)13.*", "scott-burgan": r".*(f|fbfm)40.*"}


class CaseFiles(NamedTuple):
    """The input files of a landscape. Only the fuel raster is required."""

    fuel: Path
    elevation: Path | None = None
    weather: Path | None = None
    ignitions: Path | None = None
    lookup: Path | None = None
    canopy_cover: Path | None = None
    canopy_height: Path | None = None
    fuel_moisture_file: Path | None = None
    conversions: tuple[Path, ...] = ()
    """The .cnv files in the directory, used only if the raster's header requires one."""
    custom_fuel_files: tuple[Path, ...] = ()
    """The .fmd files in the directory, used only if they define a code of the raster."""


def find_case_files(path: Path, settings: ImportSettings, notes: list[str]) -> CaseFiles:
    """Find the input files in the directory `path` by case-insensitive name.

    LANDFIRE's rasters are also found in its subdirectories. If `path` is a file, it is the fuel
    raster, and only the files that define its codes are found. Choices are appended to `notes`.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or directory")
    directory = path if path.is_dir() else path.parent
    files = sorted(file for file in directory.iterdir() if not file.name.startswith("."))
    if path.is_dir():
        files += sorted(
            file
            for pattern in ("*/*", "*/*/*")
            for file in path.glob(pattern)
            if file.suffix.lower() in RASTER_SUFFIXES
            and (_LANDFIRE_NAME.match(file.name) or _LANDFIRE_NAME.match(file.parent.name))
            and not file.name.startswith(".")
        )
    system = settings.fuel_system
    named_files = {
        split_layer(Path(value))[0].resolve()
        for value in (path, *vars(settings).values())
        if isinstance(value, Path) or is_ignition_file(value)
    }

    def find_files(stem_regex: str, *suffixes: str) -> list[Path]:
        return [
            file
            for file in files
            if file.suffix.lower() in suffixes
            and re.fullmatch(stem_regex, file.stem, re.IGNORECASE)
        ]

    def select_first(candidates: list[Path], is_overridden: object = False) -> Path | None:
        if len(candidates) > 1 and not is_overridden:
            others = ", ".join(file.name for file in candidates[1:])
            notes.append(f"{candidates[0].name} is used instead of {others}.")
        return candidates[0] if candidates else None

    rasters = find_files(".*", *RASTER_SUFFIXES)
    elevations = find_files(_ELEVATION_PATTERN, *RASTER_SUFFIXES)
    covers, heights = (
        [file for file in rasters if is_layer_name(file.stem, layer)] for layer in CANOPY_LAYERS
    )
    conversions = tuple(find_files(".*", ".cnv"))
    custom_fuel_files = tuple(find_files(".*", ".fmd"))
    overrides_elevation = settings.elevation or settings.flat
    overrides_canopy = settings.canopy_cover or settings.no_canopy
    if not path.is_dir():
        siblings = elevations * (not overrides_elevation) + covers * (not overrides_canopy)
        if names := [file.name for file in siblings if file.resolve() not in named_files]:
            notes.append(
                f"{names[0]} is not used, because the source is the single file {path.name}; "
                "import the directory, or name the file with an option."
            )
        return CaseFiles(path, conversions=conversions, custom_fuel_files=custom_fuel_files)
    fuel = select_first(find_files("fuels?|forest", *RASTER_SUFFIXES))
    if fuel is None:
        remaining = [file for file in rasters if file not in elevations + covers + heights]
        landfire_pattern = _LANDFIRE_FUEL_PATTERNS.get(system or "", "")
        candidates = (
            find_files(landfire_pattern, *RASTER_SUFFIXES)
            or find_files("|".join(_LANDFIRE_FUEL_PATTERNS.values()), *RASTER_SUFFIXES)
            or remaining
        )
        if len(candidates) != 1:
            actual = ", ".join(str(file.relative_to(path)) for file in candidates) or "no raster"
            raise InputError(
                f"{path}: expected fuels.asc, Forest.asc, fuels.tif or one LANDFIRE fuel layer of "
                f"the --fuel-system, found {actual}; "
                "pass the path of the fuel raster instead of its directory"
            )
        fuel = candidates[0]
    lookups = find_files(".*lookup.*", ".csv") or find_files(".*", ".lut")
    lookup_prefix = {"scott-burgan": "spain"}.get(system or "", system)
    lookups = find_files(f"{lookup_prefix}.*lookup.*", ".csv") or lookups
    if len(lookups) > 1:
        raise InputError(
            f"{path}: expected one lookup table, found {', '.join(file.name for file in lookups)}; "
            "choose one with --fuel-system, or remove the others"
        )
    notes.append(f"The fuel raster is {fuel.name}.")
    weather = find_files("weather", ".csv") or (
        find_files(".*", ".wxs") + find_files(_WEATHER_PATTERN, ".csv", ".psv")
    )
    ignitions = find_files("ignitions?", *IGNITION_SUFFIXES) or find_files(
        _IGNITION_PATTERN, *IGNITION_SUFFIXES
    )
    unused = set(find_files(".*", *IGNITION_SUFFIXES, ".wxs")) - {*weather, *ignitions, *lookups}
    unused_names = sorted(file.name for file in unused if file.resolve() not in named_files)
    unused_names += [file.name for file in find_files("weathers", "")]
    if unused_names:
        notes.append(f"Not used unless an option names them: {', '.join(unused_names[:20])}.")
    return CaseFiles(
        fuel,
        select_first(
            [file for file in elevations if file.suffix == fuel.suffix] or elevations,
            overrides_elevation,
        ),
        select_first(weather, settings.weather or settings.constant_weather),
        select_first(ignitions, settings.ignition),
        select_first(lookups),
        select_first(covers, overrides_canopy),
        select_first(heights, overrides_canopy),
        select_first(
            find_files(".*", ".fms"), settings.fuel_moisture or settings.fuel_moisture_file
        ),
        conversions,
        custom_fuel_files,
    )
