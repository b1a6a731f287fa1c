"""Settings for the rasters and tables that an import or a scenario file reads."""

import re
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from fire_sim.core.validation import Settings
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.world.fuel_types import CuredPercent, FoliarMoisturePercent, Moisture


def _normalise_choice(value: Any) -> Any:
    """Return a string `value` in lower case with hyphens for underscores."""
    return value.lower().replace("_", "-") if isinstance(value, str) else value


def _coerce_to_string(value: Any) -> Any:
    """Convert unquoted TOML dates, times and integers, and Python paths, to strings."""
    return str(value) if isinstance(value, date | time | int | Path) else value


FORMAT_VERSION = 2
"""The current version of the scenario file format."""

VECTOR_SUFFIXES = ".geojson", ".json", ".shp", ".gpkg", ".kml", ".kmz", ".zip"

FuelSystem = Literal["fbp", "anderson", "scott-burgan", "kitral", "portugal", "worldcover"]
WindDirection = Literal["from", "to"]
HeightUnit = Literal["m", "ft"]
Text = Annotated[str | None, BeforeValidator(_coerce_to_string)]
Crop = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
Bounds = tuple[float, float, float, float]


def split_layer(path: Path) -> tuple[Path, str | None]:
    """Split a vector source `FILE:LAYER` into the file and the layer, which may be absent."""
    match = re.fullmatch(r"(.+?\.[a-zA-Z]+):([^\\].*)", str(path))
    return (Path(match[1]), match[2]) if match and not path.exists() else (path, None)


def is_vector_source(path: Path) -> bool:
    """Return whether `path` names a vector file, or a layer of one."""
    return split_layer(path)[0].suffix.lower() in VECTOR_SUFFIXES


class RasterOptions(Settings):
    """Options for reading rasters, shared by the importer and scenario files."""

    fuel_band: int | None = Field(None, ge=1)
    """The band of fuel codes. It is detected automatically in a landscape stack."""
    elevation_unit: Annotated[HeightUnit | None, BeforeValidator(_normalise_choice)] = None
    """The unit of elevation. Defaults to the unit that the raster declares, or else metres."""
    align_elevation: bool = False
    """Resample an elevation raster that is on another grid than the fuel's."""
    crs: str | None = None
    """The coordinate reference system of rasters that have none, such as EPSG:32718."""
    crop: Crop | None = None
    """The part of the fuel raster to use: its top row, left column, rows and columns."""
    bounds: Bounds | None = None
    """The part to use by the fuel raster's coordinates: west, south, east and north."""
    fuel_moisture: Moisture | None = None
    """For US fuel models: percent in 1, 10 and 100 hour dead, live herbaceous and live woody fuel,
    such as `6 7 8 60 90`. By default dead fuel follows the humidity."""
    fuel_moisture_file: Path | None = None
    """A FARSITE `.fms` file with the moistures of each fuel model."""
    custom_fuel_file: Path | None = None
    """A FARSITE `.fmd` file that defines custom US fuel models."""
    cured_percent: CuredPercent | None = None
    """For the FBP grass types: the percentage of the grass that is dead (default 80)."""
    foliar_moisture_percent: FoliarMoisturePercent | None = None
    """For the FBP conifer and mixedwood types: the moisture of live needles (default 100)."""
    canopy_cover: Path | None = None
    """A raster or stack with the percent of canopy, which shelters US fuel models from wind."""
    canopy_height: Path | None = None
    """A raster or stack with the canopy's height."""
    canopy_height_unit: Annotated[
        Literal["m", "dm", "ft"] | None, BeforeValidator(_normalise_choice)
    ] = None
    """The unit of canopy height. Defaults to the raster's, or else LANDFIRE's decimetres."""
    values: Path | None = None
    """Values at risk: a raster of cell values, where ordinary ground is 1, or a vector file of
    assets such as houses. `FILE:LAYER` selects a layer.
    """
    values_field: str | None = None
    """The field of the `values` vector file that holds the value of each cell under a shape."""
    worth: float | None = Field(None, gt=0, le=1e9)
    """A multiplier on `values`. For shapes without a field it is their value (default 100)."""
    roads: Path | None = None
    """A vector file of roads, on which crews drive fast. `FILE:LAYER` selects a layer."""
    roads_where: str | None = None
    """An SQL condition that selects the features of `roads`, such as `"highway = 'track'"`."""
    road_width_m: float | None = Field(None, gt=0, le=10_000)
    """The road width in metres (default 6). Roads at least half a cell wide stop fire."""

    @model_validator(mode="after")
    def _check_raster_options(self) -> Self:
        self._check_exclusive("crop", "bounds")
        self._check_exclusive("fuel_moisture", "fuel_moisture_file")
        if bool(self.canopy_cover) != bool(self.canopy_height):
            raise ValueError(
                "expected both canopy_cover and canopy_height or neither, got "
                f"canopy_cover={self.canopy_cover} and canopy_height={self.canopy_height}"
            )
        for key, required_key in (
            ("values_field", "values"),
            ("worth", "values"),
            ("road_width_m", "roads"),
            ("roads_where", "roads"),
        ):
            if getattr(self, key) and not getattr(self, required_key):
                raise ValueError(
                    f"{key}={getattr(self, key)} would change nothing without {required_key}"
                )
        return self

    def _check_exclusive(self, first_key: str, second_key: str) -> None:
        first, second = getattr(self, first_key), getattr(self, second_key)
        if first and second:
            raise ValueError(
                f"expected {first_key} or {second_key}, not both; got {first} and {second}"
            )


class RasterLandscape(RasterOptions):
    """A landscape read from rasters. Paths are relative to the scenario file."""

    fuel: Path
    """A raster of fuel codes."""
    fuel_system: Annotated[FuelSystem | None, BeforeValidator(_normalise_choice)] = None
    """A built-in table from codes to fuels."""
    real_types: bool = True
    """Whether FBP and US codes map to their real fuel types instead of generic classes."""
    table: Path | None = None
    """A lookup table, or one with the columns `code` and `class`. It overrides the built-in one."""
    elevation: Path | None = None
    """An elevation raster. Without it the map is flat."""
    elevation_band: int = Field(1, ge=1)
    cell_size_m: float | None = Field(None, ge=0.1, le=10_000)
    """Resample to cells of this width."""


class WeatherOptions(Settings):
    """Options for reading a weather table, shared by the importer and scenario files."""

    start: Text = None
    """When the fire starts, on the weather table's clock, such as `2024-07-09T14:00`."""
    series: Text = None
    """The scenario or station to take from a weather table that holds several."""
    row_min: float | None = Field(None, ge=1, le=100_000)
    """The duration of each row in minutes. Defaults to the timestamps' spacing, or else 60."""
    wind_direction: Annotated[WindDirection, BeforeValidator(_normalise_choice)] = "from"
    """Whether bearings give the direction that the wind blows from (the convention) or to."""
    wind_height: Annotated[Literal["10m", "20ft"] | None, BeforeValidator(_normalise_choice)] = None
    """The height of the table's wind. Defaults to 20ft for FARSITE and FW21 in mph, or else 10m."""
    speed_column: str | None = None
    """The heading of wind speed, with its unit if the table states none: `Viento (m/s)`."""
    direction_column: str | None = None
    """The heading of wind direction, with its unit if the table states none."""
    u_column: str | None = None
    """The heading of the eastward wind component, with its unit if the table states none."""
    v_column: str | None = None
    """The heading of the northward wind component."""
    temperature_column: str | None = None
    """The heading of temperature, with its unit, to compute humidity from a dew point."""
    humidity_column: str | None = None
    """The heading of relative humidity, or `none`."""
    date_column: str | None = None
    """The heading of dates, if they are in a separate column from the times."""
    time_column: str | None = None
    """The heading of times, with or without their dates."""

    @property
    def named_columns(self) -> dict[str, str]:
        """The column headings that the user specified, by quantity."""
        headings = {name: value for name, value in self if name.endswith("_column") and value}
        return {name.removesuffix("_column"): value for name, value in headings.items()}


class WeatherFile(WeatherOptions):
    """Weather read from a table."""

    file: Path


class ImportSettings(WeatherOptions, RasterOptions):
    """The options of `esp-fire import`."""

    fuel_system: Annotated[FuelSystem | None, BeforeValidator(_normalise_choice)] = None
    """The coding system of the fuel raster. Required without a lookup table or `table`."""
    table: Path | None = None
    """A lookup table, or a CSV with the columns `code` and `class`, or a FARSITE `.cnv` file.
    It overrides the other tables."""
    elevation: Path | None = None
    """An elevation raster. Overrides that of the case or stack."""
    flat: bool = False
    """Use no elevation."""
    no_canopy: bool = False
    """Use no canopy, so that all fuel is open to the wind."""
    no_real_types: bool = False
    """Map FBP and US fuels to grass, shrub or trees instead of their real fuel types."""
    cell_size: float | None = Field(None, ge=0.1, le=10_000)
    """Resample to cells of this many metres."""
    weather: Path | None = None
    """A weather table: CSV, FW21 or FARSITE `.wxs`. Overrides that of the case."""
    wind_speed: float | None = Field(None, ge=0, le=300)
    """Constant weather in place of a table: the wind in km/h."""
    wind_from: float | None = Field(None, ge=0, le=360)
    """Constant weather: where the wind blows from, in degrees clockwise from true north."""
    humidity: float | None = Field(None, ge=0, le=100)
    """Constant weather: relative humidity in percent."""
    ignition: Text = None
    """`ROW,COL`, `x=X,y=Y`, `lon=LON,lat=LAT`, `ncell=N`, a CSV table of those, `random`, or a
    GeoJSON, shapefile, GeoPackage or KML with a point, or the polygon of a burning fire."""
    pace: float | None = Field(None, ge=0.005, le=20)
    """Head speed over cutting speed, both in grass. By default fire burns at physical rates."""
    agents: int | None = Field(None, ge=0, le=MAX_CREWS)
    """The number of crews. Defaults to an estimate from the map's fires, or 1 with `pace`."""
    dispatch_min: float | None = Field(None, gt=0, le=100_000)
    """Minutes from ignition until crews arrive. Defaults to the time in which a typical fire
    reaches 100 cells, or fewer on a small map.
    """
    dispatch_cells: int | None = Field(None, ge=1, le=1_000_000)
    """The fire size in cells at which crews arrive. This is the default trigger with `pace`."""

    @property
    def constant_weather(self) -> dict[str, float]:
        """The constant weather options that are set, keyed by the field names of `Weather`."""
        names = "wind_speed_kmh", "wind_from_deg", "humidity_percent"
        values = self.wind_speed, self.wind_from, self.humidity
        return {name: value for name, value in zip(names, values, strict=True) if value is not None}

    @model_validator(mode="after")
    def _check_import_options(self) -> Self:
        self._check_exclusive("dispatch_min", "dispatch_cells")
        self._check_exclusive("elevation", "flat")
        self._check_exclusive("canopy_cover", "no_canopy")
        self._check_exclusive("weather", "constant_weather")
        if self.constant_weather and self.wind_speed is None:
            raise ValueError("constant weather requires wind_speed; set --wind-speed in km/h")
        if self.wind_speed and self.wind_from is None:
            raise ValueError(
                f"wind_speed={self.wind_speed:g} requires wind_from; set --wind-from in degrees"
            )
        return self
