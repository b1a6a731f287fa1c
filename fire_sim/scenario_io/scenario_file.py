"""Parsing of scenario files: TOML that references rasters or describes a generated landscape.

The top-level keys are the fields of `Scenario` and `_Header`. See docs/landscapes.md.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fire_sim.core.validation import (
    InputError,
    Settings,
    format_unknown_name,
    normalise_key,
    normalise_keys,
    require_known,
)
from fire_sim.gis.fuels.real_types import find_real_type, real_fuel
from fire_sim.gis.ignition_points import (
    LocationSpec,
    check_ignition,
    is_ignition_file,
    read_ignition_file,
)
from fire_sim.gis.settings import FORMAT_VERSION, RasterLandscape, WeatherFile
from fire_sim.gis.team_tables import read_team
from fire_sim.gis.weather.files import DEFAULT_ROW_MIN, read_weather
from fire_sim.scenarios.built_in import SCENARIOS
from fire_sim.scenarios.model import Scenario
from fire_sim.world.fuels import FUELS, LITTER, Fuel
from fire_sim.world.landscape import Georeference, Landscape, RandomLandscape
from fire_sim.world.weather import RandomWeather, Weather

_OPTIONAL_TABLES = {"villages", "embers", "forecast_error"}
"""Tables that also accept `true` for their defaults, or `false` to disable those of `base`."""


class _Header(Settings):
    """The top-level keys that are not fields of `Scenario`."""

    format: int = FORMAT_VERSION
    base: str | None = None
    """The built-in scenario that supplies defaults for omitted keys."""
    fuels: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    codes: dict[int, str] = {}  # noqa: RUF012


def require_scenario_file(path: Path) -> None:
    """Raise `InputError` if `path` is a directory or a raster."""
    if path.is_dir() or path.suffix.lower() in (".asc", ".tif", ".tiff", ".lcp"):
        raise InputError(
            f"{path}: expected a scenario file, got a directory or raster; "
            "convert it with `esp-fire import`"
        )


def require_known_format(values: Mapping[str, Any]) -> None:
    """Raise `InputError` if the `format` key of `values` is not a supported version."""
    if str(values.get("format", FORMAT_VERSION)) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise InputError(f"expected format 1 to {FORMAT_VERSION}, got format {values['format']!r}")


def build_scenario(
    document: Mapping[str, Any], path: Path, base: Scenario | None = None
) -> Scenario:
    """Return the scenario described by `document`, the parsed TOML of the file at `path`.

    If `base` is passed, `document` holds overrides of it, as in a `[[mixture]]` table.
    """
    values = normalise_keys(document)
    if not values:
        raise InputError("the file is empty")
    require_known_format(values)
    if base and "base" in values:
        raise InputError(f"expected scenario or base, not both; got base={values['base']!r}")
    if base:
        values.setdefault("format", FORMAT_VERSION)
    valid_keys = [*_Header.model_fields, *Scenario.model_fields]
    for key in values:
        require_known("setting", key, valid_keys)
    header = _Header.parse({key: values.pop(key) for key in _Header.model_fields if key in values})
    base = base or Scenario()
    if header.base is not None:
        require_known("base", header.base.lower(), SCENARIOS)
        base = SCENARIOS[header.base.lower()]

    for key in "pace", "ignition", "rules":
        if isinstance(values.get(key), str) and not is_ignition_file(values[key]):
            values[key] = values[key].lower()
    if values.get("pace") == "physical":
        values["pace"] = None
    if {"dispatch_min", "dispatch_cells"} <= values.keys():
        raise InputError(
            "expected dispatch_min or dispatch_cells, not both; got "
            f"{values['dispatch_min']} and {values['dispatch_cells']}"
        )
    for key in _OPTIONAL_TABLES & values.keys():
        if isinstance(values[key], bool):
            values[key] = {} if values[key] else None
    if "weather" in values:
        values["weather"] = _parse_weather(values["weather"], path.parent, header.format)
    landscape, stored_grid = _parse_landscape(
        values.get("landscape", {}), header, base, path.parent
    )
    if isinstance(values.get("ignition"), dict):
        values["ignition"] = LocationSpec.parse(values["ignition"], "ignition").resolve_cell(
            landscape, stored_grid
        )
    elif is_ignition_file(values.get("ignition")):
        ignition = read_ignition_file(path.parent / values["ignition"], landscape, stored_grid)
        values = {"burning": ignition.burning} | values | {"ignition": ignition.cell}
    if "team" in values:
        values["team"] = read_team(values["team"], landscape, stored_grid)
    if isinstance(landscape, Landscape) and (
        landscape is not base.landscape or "ignition" in values
    ):
        # With a fixed map and a single ignition, test fires would repeat the training fires.
        values.setdefault("many_ignitions", values.setdefault("ignition", "random") != "random")
    scenario = base.replace(**{"name": path.stem} | values | {"landscape": landscape})
    if isinstance(landscape, Landscape) and scenario.ignition != "random":
        rows, cols = landscape.shape
        fixed_ignition = (
            (rows // 2, cols // 2) if scenario.ignition == "centre" else scenario.ignition
        )
        check_ignition(landscape, fixed_ignition)
    return scenario


def _parse_landscape(
    values: Any, header: _Header, base: Scenario, base_directory: Path
) -> tuple[Landscape | RandomLandscape, Georeference | None]:
    """Return the landscape, and the grid of its fuel raster file or None if it is generated."""
    if not isinstance(values, dict):
        raise InputError(
            f"expected landscape to be a table, got {values!r}; "
            'write [landscape], and below it fuel = "FILE"'
        )
    # A file without a `format` key is treated as format 1, in which codes map only to classes.
    real_types = "format" in header.model_fields_set and header.format > 1
    raster_keys = RasterLandscape.model_fields.keys() - RandomLandscape.model_fields.keys()
    if header.codes or raster_keys & normalise_keys(values).keys():
        from fire_sim.gis.maps import read_landscape

        source = RasterLandscape.parse(
            {"real_types": real_types} | normalise_keys(values), "landscape"
        )
        fuels = _parse_fuels(header.fuels, source.real_types)
        return read_landscape(source, base_directory, header.codes, fuels, notes=[])
    if isinstance(base.landscape, Landscape):
        if values or header.fuels:
            raise InputError(
                f"{base.name} has a fixed map, so landscape and fuels cannot be overridden in "
                f"part; got {[*values, *header.fuels]}"
            )
        return base.landscape, base.landscape.source_grid or base.landscape.georeference
    settings = {**vars(base.landscape), **normalise_keys(values)}
    defaults = FUELS | ({"litter": LITTER} if settings["litter"] else {})
    fuels = _parse_fuels(header.fuels, real_types, defaults | dict(base.landscape.fuels))
    if unused_names := fuels.keys() - defaults.keys():
        raise InputError(
            "a generated landscape has only grass, trees, water, road, bare and any litter, so "
            f"[fuels.{min(unused_names)}] would change nothing; redefine one, or name a fuel raster"
        )
    changed_fuels = tuple((name, fuel) for name, fuel in fuels.items() if fuel != defaults[name])
    settings |= {"fuels": changed_fuels, **normalise_keys(values)}
    return RandomLandscape.parse(settings, "landscape"), None


def _parse_fuels(
    tables: Mapping[str, Mapping[str, Any]], real_types: bool, defaults: Mapping[str, Fuel] = FUELS
) -> dict[str, Fuel]:
    """Return the fuel classes `defaults` updated by `tables`, each derived from its `like` key."""
    fuels = dict(defaults)
    for name, table in normalise_keys(tables).items():
        if name == "no_data":
            raise InputError(
                "fuels.no_data: the name is reserved for cells outside the map; choose another name"
            )
        overrides = normalise_keys(table)
        is_known = name in defaults or (real_types and find_real_type(name))
        base_name = str(overrides.pop("like", name if is_known else "grass"))
        if normalise_key(base_name) not in fuels and not find_real_type(base_name):
            raise InputError(
                f"fuels.{name}: "
                f"{format_unknown_name('fuel class', normalise_key(base_name), fuels)}"
            )
        base_fuel = fuels.get(normalise_key(base_name)) or real_fuel(base_name)
        fuels[name] = Fuel.parse(dict(base_fuel) | overrides, f"fuels.{name}")
        if base_fuel.fuel_type and fuels[name].spread not in (0, base_fuel.spread):
            raise InputError(
                f"fuels.{name}: {base_fuel.fuel_type.name} has rates of its own; "
                f"expected spread=0 or no spread, got {fuels[name].spread}"
            )
    return fuels


def _parse_weather(
    values: Any, base_directory: Path, version: int
) -> tuple[Weather, ...] | RandomWeather:
    """Return the weather that `values` describes: a timeline, a file, random or constant."""
    if isinstance(values, list):
        return tuple(Weather.parse(period, "weather") for period in values)
    if not isinstance(values, dict):
        raise InputError(
            f"expected weather to be a table, got {values!r}; "
            'write [weather], and below it file = "FILE"'
        )
    keys = normalise_keys(values).keys()
    if keys & WeatherFile.model_fields.keys():
        source = WeatherFile.parse(values, "weather")
        try:
            return (
                read_weather(source, base_directory, [])
                if version > 1
                else _read_format_1_weather(source, base_directory)
            )
        except InputError as error:
            raise InputError(_replace_flags_with_keys(str(error))) from None
    if keys & RandomWeather.model_fields.keys():
        return RandomWeather.parse(values, "weather")
    return (Weather.parse(values, "weather"),)


def _replace_flags_with_keys(message: str) -> str:
    """Replace flags in `message` with scenario keys, as `--row-min` with `weather.row_min`."""
    flags = "|".join(WeatherFile.model_fields).replace("_", "-")
    return re.sub(
        rf"(?<!\S)--({flags})\b", lambda flag: f"weather.{normalise_key(flag[1])}", message
    )


def _read_format_1_weather(source: WeatherFile, base_directory: Path) -> tuple[Weather, ...]:
    """Read a weather table with the semantics of scenario format 1.

    Format 1 imports always wrote `row_min = 60`, so timestamps take precedence over that value. The
    format had no keys to resolve an ambiguous table, so such a table is read leniently.
    """
    row_min = source.row_min or DEFAULT_ROW_MIN
    try:
        timestamped_source = source.replace(row_min=None if row_min == DEFAULT_ROW_MIN else row_min)
        return read_weather(timestamped_source, base_directory, [])
    except InputError:
        if source.model_fields_set - {"file", "row_min", "wind_direction"}:
            raise
        return read_weather(source.replace(row_min=row_min), base_directory, [], lenient=True)
