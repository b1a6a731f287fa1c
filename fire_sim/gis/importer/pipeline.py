"""The `esp-fire import` pipeline: converts a case directory or a raster to a scenario file."""

from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from fire_sim.core.files import write_files_atomically
from fire_sim.core.outputs import FileType, validate_output_path
from fire_sim.core.validation import InputError
from fire_sim.gis.importer.cell2fire import CaseFiles, find_case_files
from fire_sim.gis.importer.codes import classify_codes, resolve_code_files
from fire_sim.gis.importer.crews import choose_crew_settings, describe_pace
from fire_sim.gis.importer.ignition import resolve_ignition
from fire_sim.gis.importer.layers import add_us_fuel_inputs, resolve_raster_settings
from fire_sim.gis.importer.preview import create_preview
from fire_sim.gis.importer.scenario_text import check_unedited, format_scenario_file
from fire_sim.gis.maps import build_landscape, read_fuel_raster
from fire_sim.gis.settings import (
    ImportSettings,
    WeatherFile,
    WeatherOptions,
)
from fire_sim.gis.team_tables import read_team
from fire_sim.gis.weather.files import read_weather
from fire_sim.render.output import check_picture_path
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.warnings import get_scenario_warnings
from fire_sim.world.fuel_types import (
    CONIFER_PERCENT,
    CURED_PERCENT,
    DEAD_FIR_PERCENT,
    DEFAULT_BUI,
    FOLIAR_MOISTURE_PERCENT,
    FbpType,
)
from fire_sim.world.fuels import FUELS
from fire_sim.world.landscape import Landscape
from fire_sim.world.weather import RandomWeather, Weather


@dataclass(frozen=True, eq=False)
class ImportResult:
    """The result of `import_landscape`, with the paths of the two files that it wrote."""

    scenario: Scenario
    landscape: Landscape
    file: Path
    preview: Path
    assumed: list[str]
    """The assumptions that the import made, one sentence each."""
    warnings: list[str]
    """Problems that the user may have to fix."""


def import_landscape(
    path: str | Path, out: str | Path | None = None, *, force: bool = False, **options: Any
) -> ImportResult:
    """Write a scenario file and a preview for the Cell2Fire case directory or raster at `path`.

    `out` is the path of the scenario file, and `options` are the fields of `ImportSettings`. A
    scenario file that was written or edited manually is replaced only if `force` is true.
    """
    path, settings = Path(path), ImportSettings.parse(options)
    assumptions: list[str] = []
    warnings: list[str] = []
    case = find_case_files(path, settings, assumptions)
    scenario_path = Path(out or f"{path.resolve().name if path.is_dir() else path.stem}.toml")
    if scenario_path.suffix.lower() != ".toml":
        raise InputError(
            f"{scenario_path}: expected out to have the suffix .toml, got {scenario_path.suffix!r}"
        )
    preview_path = scenario_path.with_name(f"{scenario_path.stem}-preview.png")
    input_paths = [value for value in (*case, *vars(settings).values()) if isinstance(value, Path)]
    check_picture_path(preview_path, input_paths)
    validate_output_path(scenario_path, FileType("a scenario file", lambda _: True), input_paths)
    if not force:
        check_unedited(scenario_path)

    source = resolve_raster_settings(case, settings, assumptions)
    weather, weather_table = _resolve_weather(case, settings, assumptions)
    raster = read_fuel_raster(source, Path())
    settings = resolve_code_files(raster, case, settings)
    source = source.replace(custom_fuel_file=settings.custom_fuel_file)
    codes = classify_codes(raster, case, settings, assumptions, warnings)
    fuel_names = {code: entry.get_fuel_name(source.real_types) for code, entry in codes.items()}
    source = add_us_fuel_inputs(source, case, settings, fuel_names.values(), assumptions)
    landscape = build_landscape(raster, source, Path(), fuel_names, FUELS, assumptions)
    ignition_setting, ignition = resolve_ignition(
        landscape, raster, case, settings, assumptions, warnings
    )
    scenario = Scenario.parse(
        {
            "name": scenario_path.stem,
            "landscape": landscape,
            "weather": weather,
            "pace": settings.pace,
        }
        | (
            {"ignition": ignition.cell, "burning": ignition.burning}
            if ignition
            else {"ignition": "random"}
        )
        | {"many_ignitions": ignition is not None}
    )
    top_level_keys = choose_crew_settings(scenario, settings, assumptions)
    team = read_team(top_level_keys.get("team", []), landscape, raster.full_grid)
    scenario = scenario.replace(**top_level_keys | {"team": team})
    assumptions += [
        *_describe_fbp_assumptions(landscape, weather, settings),
        describe_pace(scenario),
    ]
    warnings += get_scenario_warnings(scenario)

    top_level_keys |= {"pace": settings.pace or "physical"}
    top_level_keys |= {"many_ignitions": scenario.many_ignitions, "ignition": ignition_setting}
    layer_keys = source.model_dump(exclude_defaults=True)
    tables = {"landscape": {"fuel": source.fuel} | layer_keys, "weather": weather_table}
    code_comments = {
        code: entry.format_comment(source.real_types, raster.cell_counts[code])
        for code, entry in codes.items()
    }
    text = format_scenario_file(
        scenario_path, top_level_keys, tables, fuel_names, code_comments, assumptions + warnings
    )
    create_preview(scenario).savefig(png_buffer := BytesIO(), format="png")
    write_files_atomically({scenario_path: text.encode(), preview_path: png_buffer.getvalue()})
    return ImportResult(scenario, landscape, scenario_path, preview_path, assumptions, warnings)


def _resolve_weather(
    case: CaseFiles, settings: ImportSettings, notes: list[str]
) -> tuple[tuple[Weather, ...] | RandomWeather, dict[str, Any]]:
    """Return the scenario's weather and the `[weather]` table that describes it."""
    options = settings.model_dump(include=set(WeatherOptions.model_fields), exclude_defaults=True)
    weather_path = None if settings.constant_weather else settings.weather or case.weather
    if weather_path:
        table = WeatherFile(file=weather_path, **options)
        return read_weather(table, Path(), notes), {"file": weather_path} | options
    if options:
        raise InputError(
            f"{', '.join(options)} would change nothing without a weather table; "
            "set weather, or remove those options"
        )
    if settings.constant_weather:
        constant = Weather.parse(settings.constant_weather)
        notes.append(f"The weather is constant, at {constant.humidity_percent:g}% humidity.")
        return (constant,), constant.model_dump(exclude={"start_min"}, exclude_none=True)
    random_weather = RandomWeather()
    notes.append(
        "No weather was given, so each fire samples a wind from any direction of up to "
        f"{random_weather.max_wind_speed_kmh:g} km/h, and "
        f"{random_weather.min_humidity_percent:g} to {random_weather.max_humidity_percent:g}% "
        "humidity (--weather, or --wind-speed and --wind-from)."
    )
    return random_weather, random_weather.model_dump()


def _describe_fbp_assumptions(
    landscape: Landscape, weather: tuple[Weather, ...] | RandomWeather, settings: ImportSettings
) -> list[str]:
    """Return a note on the assumed FBP inputs, or no note if the map has no FBP fuel type."""
    if not any(isinstance(fuel.fuel_type, FbpType) for fuel in landscape.fuels.values()):
        return []
    initial_weather = weather[0] if isinstance(weather, tuple) else Weather()
    ffmc = "computed from humidity" if initial_weather.ffmc is None else "from the weather table"
    bui = f"{DEFAULT_BUI:g}" if initial_weather.bui is None else "from the weather table"
    cured_percent = CURED_PERCENT if settings.cured_percent is None else settings.cured_percent
    foliar_percent = settings.foliar_moisture_percent or FOLIAR_MOISTURE_PERCENT
    return [
        f"FFMC is {ffmc}, and BUI is {bui}. Grass is {cured_percent:g}% cured (--cured-percent), "
        f"and foliar moisture is {foliar_percent:g}% (--foliar-moisture-percent).",
        f"Unless a code specifies otherwise, aspen is leafless, and mixedwood has "
        f"{CONIFER_PERCENT}% conifer or {DEAD_FIR_PERCENT}% dead fir.",
    ]
