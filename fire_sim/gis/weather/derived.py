"""Computation of wind and humidity columns from wind components and the dew point."""

import math
import re

from fire_sim.core.validation import InputError
from fire_sim.gis.csv_tables import Row
from fire_sim.gis.weather.columns import compute_column_factor
from fire_sim.gis.weather.headings import Column, get_celsius_conversion, split_unit

MISSING_VALUE = re.compile(r"|m|nan?|n/a|null|\*+|-+|-?999+(\.[09]+)?", re.IGNORECASE)
_MIN_KELVIN = 170
"""An air temperature above this can only be in kelvins."""


def add_wind_columns(rows: list[Row], columns: dict[str, Column]) -> list[Row]:
    """Add speed and direction to `columns` and to a copy of `rows`, from the components u and v."""
    u, v = columns["u"], columns["v"]
    speed = columns["speed"] = Column(f"speed of {u.heading} and {v.heading}", "speed", 0, "km/h")
    direction = columns["direction"] = Column("their direction", "direction", 0, "deg")
    result = []
    for row in rows:
        east_kmh, north_kmh = (
            _parse_value(row, column, 300) * compute_column_factor(row, column) for column in (u, v)
        )
        cells = {
            speed.heading: f"{math.hypot(east_kmh, north_kmh):.4f}",
            direction.heading: f"{math.degrees(math.atan2(-east_kmh, -north_kmh)) % 360:.4f}"
            if east_kmh or north_kmh
            else "calm",
        }
        result.append(row._replace(cells={**row.cells, **cells}))
    return result


def add_humidity_column(rows: list[Row], columns: dict[str, Column]) -> list[Row]:
    """Add humidity to `columns` and to a copy of `rows`, from the temperature and dew point."""
    air, dew = columns["temperature"], columns["dewpoint"]
    humidity = Column(f"humidity of {air.heading} and {dew.heading}", "humidity", 0, "percent")
    columns["humidity"] = humidity

    def compute_vapour_pressure(row: Row, column: Column) -> float:
        """Return the saturation vapour pressure by the Magnus formula, up to a constant factor."""
        if math.isnan(value := _parse_value(row, column, 350)):
            return value
        unit = column.unit or air.unit or dew.unit or ("K" if value > _MIN_KELVIN else "")
        if not (conversion := get_celsius_conversion(unit)):
            raise InputError(
                f"{row.file}: humidity comes from {air.heading} and {dew.heading}, whose unit is "
                f"{unit or 'not stated'}; specify C, F or K, as in --temperature-column "
                f"'{split_unit(air.heading)[0]} (C)', or set --humidity-column to none"
            )
        if not -100 <= (celsius := (value - conversion[0]) * conversion[1]) <= 70:
            raise row.create_error(
                f"{column.heading} is {value:g} {unit}; expected -100 to 70 degrees Celsius"
            )
        return math.exp(17.625 * celsius / (243.04 + celsius))

    result = []
    for row in rows:
        percent = 100 * compute_vapour_pressure(row, dew) / compute_vapour_pressure(row, air)
        cells = {**row.cells, humidity.heading: f"{min(percent, 100):.2f}"}
        result.append(row._replace(cells=cells))
    return result


def _parse_value(row: Row, column: Column, limit: float) -> float:
    """Return the number in `column`, of magnitude at most `limit`, or NaN if it is missing."""
    if MISSING_VALUE.fullmatch(row.cells[column.heading]):
        return math.nan
    return row.parse_number(column.heading, -limit, limit)
