"""Reading of a weather timeline from a Cell2Fire, weather station or forecast table."""

import re
import statistics
from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

from fire_sim.core.validation import InputError
from fire_sim.gis.csv_tables import Row
from fire_sim.gis.settings import WeatherFile
from fire_sim.gis.text_parsing import parse_number_candidates
from fire_sim.gis.weather.columns import compute_column_factor, read_columns
from fire_sim.gis.weather.derived import MISSING_VALUE, add_humidity_column, add_wind_columns
from fire_sim.gis.weather.headings import (
    CANONICAL_UNITS,
    Column,
    compute_unit_factor,
    recognise_heading,
)
from fire_sim.gis.weather.times import (
    TIME_COLUMN_HINT,
    format_timestamp,
    parse_start_time,
    parse_timestamps,
)
from fire_sim.world.weather import REFERENCE_HUMIDITY_PERCENT, Weather

MAX_ROWS = 1000
MAX_DAYS = 16
"""The length of the longest forecast. A longer table is a station record, and requires `start`."""
DEFAULT_ROW_MIN = 60.0

COMPASS_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw".split()  # noqa: SIM905
_WEATHER_FIELDS = {
    "speed": ("wind_speed_kmh", 300),
    "direction": ("wind_from_deg", 360),
    "humidity": ("humidity_percent", 100),
    "ffmc": ("ffmc", 101),
    "bui": ("bui", 1000),
}
"""The `Weather` field and the maximum value of each quantity."""
_UNDEFINED_DIRECTIONS = "vrb", "var", "variable", "calm"
_TIMESTAMP = re.compile(r"\d:\d\d|\d[-/.]\d+[-/.]\d|^(19|20)\d\d[01]\d[0-3]\d")
_MINUTE = timedelta(minutes=1)

type Columns = Mapping[str, Column]


def read_weather(
    source: WeatherFile, base_directory: Path, notes: list[str], lenient: bool = False
) -> tuple[Weather, ...]:
    """Read the weather timeline from ignition onwards, and append any assumptions to `notes`.

    `lenient` is for scenario format 1. It reads only wind and humidity, and replaces an unknown
    unit with the canonical one.
    """
    file = base_directory / source.file
    rows, columns, height_factor = read_columns(file, source)
    if "u" in columns:
        if source.wind_direction == "to":
            raise InputError(
                f"{file}: has wind components, which define the direction; omit --wind-direction"
            )
        rows = add_wind_columns(rows, columns)
    if lenient:
        columns = {
            quantity: column
            if compute_unit_factor(column.unit, quantity)
            else column._replace(unit=CANONICAL_UNITS[quantity])
            for quantity, column in columns.items()
            if quantity in ("speed", "direction", "humidity")
        }
    elif "humidity" not in columns and not source.humidity_column:
        if {"temperature", "dewpoint"} <= columns.keys():
            rows = add_humidity_column(rows, columns)
        else:
            _reject_unrecognised_humidity(rows, columns)
    rows = _select_series(rows, columns, source.series)
    timestamps = None if source.row_min else _find_timestamps(rows, columns, source.start)
    if timestamps:
        rows, minutes, end_min = _select_period(rows, timestamps, columns, source.start, notes)
    else:
        if source.start:
            raise InputError(
                f"{file}: --start {source.start} requires rows with different times, "
                "and no --row-min"
            )
        if len(rows) > MAX_ROWS:
            raise InputError(
                f"{file}: expected at most {MAX_ROWS:,} rows, got {len(rows):,}; "
                "keep those from the fire's ignition to its end"
            )
        row_min = source.row_min or DEFAULT_ROW_MIN
        minutes, end_min = [index * row_min for index in range(len(rows))], len(rows) * row_min
        notes.append(f"{file.name}: each row lasts {row_min:g} minutes (--row-min).")

    values = {
        field: _parse_column(rows, columns, quantity, bool(timestamps), notes)
        for quantity, (field, _) in _WEATHER_FIELDS.items()
        if quantity in columns
    }
    values["wind_speed_kmh"] = [min(height_factor * kmh, 300) for kmh in values["wind_speed_kmh"]]
    rotation = 180 if source.wind_direction == "to" else 0
    values["wind_from_deg"] = [(bearing + rotation) % 360 for bearing in values["wind_from_deg"]]
    timeline = [
        Weather(start_min=minute, **{field: each[index] for field, each in values.items() if each})
        for index, minute in enumerate(minutes)
    ]
    timeline[-1] = timeline[-1].replace(file_end=(file.name, end_min))
    notes += _describe_columns(file, columns, bool(rotation), height_factor)
    return tuple(timeline)


def _describe_columns(
    file: Path, columns: Columns, is_reversed: bool, height_factor: float
) -> list[str]:
    """Return notes on the columns, the speed unit, its height and the direction convention."""
    used = ", ".join(columns[key].heading for key in _WEATHER_FIELDS if key in columns)
    height = "10 m" if height_factor == 1 else f"20 ft, multiplied by {height_factor:g} for 10 m"
    notes = [
        f"{file.name}: the columns used are {used}. Wind speed is in "
        f"{columns.get('u', columns['speed']).unit} at {height} (--wind-height). Direction is "
        f"where the wind blows {'to' if is_reversed else 'from'} (--wind-direction)."
    ]
    if "humidity" not in columns:
        notes.append(
            f"{file.name} has no humidity column, so humidity is {REFERENCE_HUMIDITY_PERCENT:g}%."
        )
    return notes


def _get_unrecognised_columns(rows: list[Row], columns: Columns) -> dict[str, set[str]]:
    """Return the distinct non-empty cells of each unrecognised column, by heading."""
    assigned = {column.heading for column in columns.values()}
    return {
        heading: {row.cells[heading] for row in rows[:MAX_ROWS]} - {""}
        for heading in rows[0].cells
        if heading not in assigned and not recognise_heading(heading)
    }


def _reject_unrecognised_humidity(rows: list[Row], columns: Columns) -> None:
    """Raise `InputError` if an unrecognised column has values in the range of humidity."""
    candidates = [
        repr(heading)
        for heading, texts in _get_unrecognised_columns(rows, columns).items()
        if any(0 < number <= 100 for text in texts for number in parse_number_candidates(text))
    ]
    if candidates:
        raise InputError(
            f"{rows[0].file}: no heading is recognised as humidity, and "
            f"{', '.join(candidates[:20])} may contain it; name the column with "
            "--humidity-column, or set that to none"
        )


def _select_series(rows: list[Row], columns: Columns, requested: str | None) -> list[Row]:
    """Return the rows of the `requested` scenario or station, or of the only one."""
    series: dict[str, list[Row]] = {}
    name, heading = "", columns["series"].heading if "series" in columns else ""
    for row in rows:
        name = row.cells.get(heading) or name
        series.setdefault(name, []).append(row)
    if requested in series:
        return series[requested]
    if requested == "all" or (requested is None and len(series) == 1):
        return rows
    if not heading:
        raise InputError(
            f"{rows[0].file}: --series {requested} requires a scenario or station column"
        )
    raise InputError(
        f"{rows[0].file}: column {heading} contains {', '.join(map(repr, list(series)[:20]))}; "
        "choose one with --series, or set that to all if they are consecutive"
    )


def _find_timestamps(rows: list[Row], columns: Columns, start: str | None) -> list[datetime] | None:
    """Return the timestamps of `rows`, or None if they are absent or all equal."""
    timestamps = parse_timestamps(rows, columns, start)
    if len(set(timestamps)) > 1:
        return timestamps
    for heading, texts in _get_unrecognised_columns(rows, columns).items():
        if sum(bool(_TIMESTAMP.search(text)) for text in texts) > 1:
            raise InputError(
                f"{rows[0].file}: {heading!r} seems to contain times; {TIME_COLUMN_HINT}"
            )
    if "year" in columns and not columns.keys() & {"day", "day_of_year", "date"}:
        raise InputError(
            f"{rows[0].file}: has the column {columns['year'].heading!r}, but no recognised month "
            "and day; rename those columns to month, day and hour, or set --row-min"
        )
    return None


def _select_period(
    rows: list[Row],
    timestamps: list[datetime],
    columns: Columns,
    start: str | None,
    notes: list[str],
) -> tuple[list[Row], list[float], float]:
    """Select up to `MAX_DAYS` and `MAX_ROWS` of rows from the ignition time `start` onwards.

    Returns:
        The rows in time order, the start of each, and the end of the last, in minutes from
        ignition.
    """
    file, row_by_time = rows[0].file, _index_rows_by_time(rows, timestamps, columns)
    times = sorted(row_by_time)
    step = statistics.median_low([b - a for a, b in pairwise(times)] or [DEFAULT_ROW_MIN * _MINUTE])
    coverage = (
        f"{file}: has wind from {format_timestamp(times[0])} to {format_timestamp(times[-1])}"
    )
    ignition = parse_start_time(start, times) if start else times[0]
    ignition_text, max_duration = format_timestamp(ignition), timedelta(days=MAX_DAYS)
    if not start and (times[-1] - ignition > max_duration or len(times) > MAX_ROWS):
        raise InputError(f"{coverage}; set the ignition time, as in --start {ignition_text}")
    earlier = [time for time in times if time <= ignition]
    max_age = max(step, timedelta(days=1))
    if not earlier or ignition >= times[-1] + step or ignition - earlier[-1] > max_age:
        raise InputError(f"{coverage}, but none at {ignition_text}; choose another --start")
    times = [time for time in times[len(earlier) - 1 :] if time - ignition <= max_duration]
    times = times[:MAX_ROWS]
    max_gap = max((b - a for a, b in pairwise(times)), default=step)
    notes.append(
        f"{file.name}: ignition is at {ignition_text} (--start). The timeline has {len(times)} "
        f"rows, at most {max_gap / _MINUTE:g} minutes apart."
    )
    minutes = [max((time - ignition) / _MINUTE, 0) for time in times]
    return [row_by_time[time] for time in times], minutes, (times[-1] + step - ignition) / _MINUTE


def _index_rows_by_time(
    rows: list[Row], timestamps: list[datetime], columns: Columns
) -> dict[datetime, Row]:
    """Return the first row with a wind speed for each timestamp."""
    speed, direction = columns["speed"].heading, columns["direction"].heading
    row_by_time: dict[datetime, Row] = {}
    conflicts = []
    for timestamp, row in zip(timestamps, rows, strict=True):
        if not MISSING_VALUE.fullmatch(row.cells[speed]):
            first = row_by_time.setdefault(timestamp, row)
            if any(first.cells[key] != row.cells[key] for key in (speed, direction)):
                message = f"has the time of line {first.line_number}, but a different wind"
                conflicts.append(row.create_error(f"{message}; {TIME_COLUMN_HINT}"))
    if not row_by_time:
        raise InputError(f"{rows[0].file}: {speed} has no values")
    # Conflicts are normal with several report types, and when daylight saving time ends.
    if len(conflicts) > len(rows) // 48 and "report" not in columns:
        raise conflicts[0]
    return row_by_time


def _parse_column(
    rows: list[Row], columns: Columns, quantity: str, has_timestamps: bool, notes: list[str]
) -> list[float]:
    """Return `quantity` for each row in its canonical unit, with missing values forward-filled.

    The result is empty if an optional quantity (FFMC or BUI) has no values.
    """
    file, column, maximum = rows[0].file, columns[quantity], _WEATHER_FIELDS[quantity][1]
    is_optional = quantity in ("ffmc", "bui")
    values: list[float | None] = []
    for row in rows:
        text = row.cells[column.heading].lower()
        is_missing = bool(MISSING_VALUE.fullmatch(text))
        if quantity == "direction" and text in COMPASS_POINTS:
            values.append(22.5 * COMPASS_POINTS.index(text))
        elif quantity == "direction" and (
            text in _UNDEFINED_DIRECTIONS or (is_missing and _is_calm(row, columns))
        ):
            values.append(None)
        elif quantity == "speed" and _is_calm(row, columns):
            values.append(0.0)
        elif is_missing and (has_timestamps or is_optional):
            values.append(None)
        else:
            factor = 1.0 if is_optional else compute_column_factor(row, column)
            # NOAA flags a suspect value with the suffix "s".
            unflagged = row._replace(cells={column.heading: re.sub(r"(?<=\d)s$", "", text)})
            number = unflagged.parse_number(column.heading, 0, maximum * 1.001 / factor)
            values.append(min(number * factor, maximum))
    present = [value for value in values if value is not None]
    if not present:
        if is_optional:
            return []
        if quantity == "direction" and all(_is_calm(row, columns) for row in rows):
            return [0.0] * len(rows)
        hint = "; set --humidity-column to none" if quantity == "humidity" else ""
        raise InputError(f"{file}: {column.heading} has no values{hint}")
    if quantity == "humidity" and 0 < max(present) <= 1:
        raise InputError(
            f"{file}: {column.heading} has a maximum of {max(present):g}, like a fraction; "
            "expected percent"
        )
    if missing_count := len(values) - len(present):
        notes.append(
            f"{file.name}: {missing_count} rows have no {quantity}, and use the previous value."
        )
    previous = present[0]
    return [previous := previous if value is None else value for value in values]


def _is_calm(row: Row, columns: Columns) -> bool:
    text = row.cells[columns["speed"].heading]
    return text.lower() == "calm" or parse_number_candidates(text) == {0}
