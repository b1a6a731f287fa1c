"""Parsing of the timestamps of a weather table."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, time, timedelta, timezone, tzinfo
from itertools import accumulate, pairwise
from typing import Any

from dateutil import parser

from fire_sim.core.validation import InputError
from fire_sim.gis.csv_tables import Row
from fire_sim.gis.text_parsing import normalise_name
from fire_sim.gis.weather.headings import Column, compute_unit_factor, split_unit

DEFAULT_DATE = datetime(2000, 1, 1)
"""The date of a table that has only times of day."""
TIME_COLUMN_HINT = "name the column with --time-column, or set --row-min to ignore timestamps"
_DAY = timedelta(days=1)
_CLOCK_TIME = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?")
_NUMBER = re.compile(r"\d+([.,]\d+)?([eE][+-]?\d+)?")
_SERIAL_DATE = re.compile(r"[2-6]\d{4}([.,]\d+)?")
"""Matches a spreadsheet's unformatted date, which is the days since `_SERIAL_DATE_EPOCH`."""
_SERIAL_DATE_EPOCH = datetime(1899, 12, 30)
_ZONE_PAIRS = {
    "AKST AKDT": -9, "PST PDT": -8, "MST MDT": -7, "CST CDT": -6, "EST EDT": -5, "AST ADT": -4,
    "GMT BST": 0, "WET WEST": 0, "CET CEST": 1, "EET EEST": 2, "AEST AEDT": 10, "NZST NZDT": 12,
}  # fmt: skip
"""The UTC offset in hours of each standard time, paired with its daylight saving time."""
_ZONE_SECONDS = {
    name: 3600 * (hours + is_daylight_saving)
    for pair, hours in _ZONE_PAIRS.items()
    for is_daylight_saving, name in enumerate(pair.split())
}


def parse_timestamps(
    rows: list[Row], columns: Mapping[str, Column], start: str | None
) -> list[datetime]:
    """Return the timestamp of each row. They are all equal if the table has no dates or times.

    `start`, the ignition time, only breaks ties between the possible orders of day and month.
    """

    def get_cells(quantity: str) -> list[str]:
        heading = columns[quantity].heading if quantity in columns else ""
        return [row.cells.get(heading, "") for row in rows]

    dates, times = get_cells("date"), get_cells("time")
    day_offsets = [timedelta()] * len(rows)
    if "date" not in columns and columns.keys() & {"day", "day_of_year"}:
        years = [f"20{text}" if len(text) == 2 else text for text in get_cells("year")]
        parts = zip(years, get_cells("month"), get_cells("day"), strict=True)
        dates = [f"{y or DEFAULT_DATE.year}-{m or 1:0>2}-{d:0>2}" for y, m, d in parts]
        if "day" not in columns:
            dates = [f"{year or DEFAULT_DATE.year}-01-01" for year in years]
            heading = columns["day_of_year"].heading
            day_offsets = [_DAY * (row.parse_number(heading, 1, 367) - 1) for row in rows]
    offsets = [timedelta()] * len(rows)
    if not any(":" in date for date in dates):
        if all(re.fullmatch(r"\d{10}", text) and text < "19" for text in times):  # Unix time
            return [datetime(1970, 1, 1) + timedelta(seconds=int(text)) for text in times]
        if not any(dates) and all(map(_SERIAL_DATE.fullmatch, times)) and not columns["time"].unit:
            dates = times
        elif all(_CLOCK_TIME.fullmatch(text) or _NUMBER.fullmatch(text) for text in times if text):
            offsets = _parse_time_offsets(rows, columns, has_dates=any(dates))
        else:
            dates = [f"{date} {text}".strip() for date, text in zip(dates, times, strict=True)]
    days = _parse_dates(rows, dates, start) if any(dates) else [DEFAULT_DATE] * len(rows)
    timestamps = [day + a + b for day, a, b in zip(days, day_offsets, offsets, strict=True)]
    if len(set(zones := get_cells("zone"))) > 1 and not timestamps[0].tzinfo:
        timestamps = [
            timestamp.replace(tzinfo=_parse_zone(row, zone))
            for timestamp, row, zone in zip(timestamps, rows, zones, strict=True)
        ]
    return _unwrap_midnight(timestamps)


def parse_start_time(start: str, timestamps: list[datetime]) -> datetime:
    """Parse `start` as an ISO date and time, or as a time on the first day of `timestamps`.

    Without a time zone, `start` takes that of the nearest timestamp.
    """
    try:
        if _CLOCK_TIME.fullmatch(start):
            parsed = datetime.combine(min(timestamps), time.fromisoformat(start.zfill(5)))
        else:
            parsed = datetime.fromisoformat(start)
    except ValueError:
        raise InputError(f"--start is {start!r}; expected the format 2024-07-09T14:00") from None
    if parsed.tzinfo is None:
        nearest = min(timestamps, key=lambda each: abs(each.replace(tzinfo=None) - parsed))
        return parsed.replace(tzinfo=nearest.tzinfo)
    if timestamps[0].tzinfo is None:
        raise InputError(
            f"--start is {start!r}, but the table has no time zone; "
            "omit the zone, and use the table's local time"
        )
    return parsed


def format_timestamp(timestamp: datetime) -> str:
    """Format `timestamp` as `--start` accepts it, without the date if that is `DEFAULT_DATE`."""
    is_undated = abs(timestamp.replace(tzinfo=None) - DEFAULT_DATE) < _DAY
    return f"{timestamp:%H:%M}" if is_undated else f"{timestamp:%Y-%m-%dT%H:%M}"


def _parse_datetime(text: str, zone_names: set[str], **field_order: Any) -> datetime:
    """Parse `text` with any UTC offset or time zone abbreviation, added to `zone_names`."""

    def get_offset(name: str | None, seconds: int | None) -> timezone | None:
        zone_names.add(name or "")
        seconds = _ZONE_SECONDS.get(name or "") if seconds is None else seconds
        return None if seconds is None else timezone(timedelta(seconds=seconds))

    # dateutil would reverse the sign of "UTC-6", as POSIX does.
    text = re.sub(r"(UTC|GMT)(?=[+-]\d)", "", text)
    parsed: datetime = parser.parse(text, default=DEFAULT_DATE, tzinfos=get_offset, **field_order)
    return parsed


def _parse_zone(row: Row, text: str) -> tzinfo:
    """Parse a cell of a time zone column: an abbreviation, or an offset such as 2 or -06:00."""
    with suppress(ValueError, OverflowError):
        if zone := _parse_datetime(f"00:00 {'+' * text[:1].isdigit()}{text}", set()).tzinfo:
            return zone
    raise row.create_error(f"expected a UTC offset such as -06:00, got {text!r}")


def _unwrap_midnight(timestamps: list[datetime]) -> list[datetime]:
    """Correct times that cross midnight on one date, assuming steps of at most 12 hours."""
    if timestamps == sorted(timestamps) or len({each.date() for each in timestamps}) > 1:
        return timestamps
    steps = [(b - a + _DAY / 2) % _DAY - _DAY / 2 for a, b in pairwise(timestamps)]
    is_ascending = min(steps) > timedelta() and timestamps != sorted(timestamps, reverse=True)
    if is_ascending or timestamps[0].date() == DEFAULT_DATE.date():
        return [timestamps[0] + elapsed for elapsed in accumulate(steps, initial=timedelta())]
    return timestamps


def _parse_time_offsets(
    rows: list[Row], columns: Mapping[str, Column], has_dates: bool
) -> list[timedelta]:
    """Return each row's offset from its date, from `13:30`, `1330`, or hour and minute columns."""
    minutes = [0.0] * len(rows)
    if column := columns.get("time"):
        texts = [row.cells[column.heading] for row in rows]
        name = split_unit(column.heading)[0]
        unit_min = compute_unit_factor(column.unit, "time")
        is_hhmm = not unit_min and (
            all(re.fullmatch(r"([01]\d|2[0-4])[0-5]\d", text) for text in texts)
            or (has_dates and any(len(text) > 2 and text.isdigit() for text in texts))
        )
        if has_dates or normalise_name(name) != "time":
            unit_min = unit_min or 60
        for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
            if clock := _CLOCK_TIME.fullmatch(text):
                minutes[index] = 60 * int(clock[1]) + int(clock[2]) + int(clock[3] or 0) / 60
            elif is_hhmm:
                hour, minute = divmod(row.parse_number(column.heading, 0, 2400, integer=True), 100)
                minutes[index] = 60 * hour + minute
            elif unit_min:
                minutes[index] = unit_min * row.parse_number(column.heading, 0, 1e7 / unit_min)
            else:
                raise row.create_error(
                    f"{column.heading} is {text!r}, in no known unit; specify one, as in "
                    f"--time-column '{name} (min)', or set --row-min"
                )
    if column := columns.get("minute"):
        minutes = [
            offset + row.parse_number(column.heading, 0, 1e7)
            for offset, row in zip(minutes, rows, strict=True)
        ]
    return [timedelta(minutes=minute) for minute in minutes]


def _parse_dates(rows: list[Row], texts: list[str], start: str | None) -> list[datetime]:
    """Parse `texts` in the order of day, month and year that minimises the gaps between rows."""
    if all(map(_SERIAL_DATE.fullmatch, texts)):
        days = (float(text.replace(",", ".")) for text in texts)
        return [_SERIAL_DATE_EPOCH + timedelta(minutes=round(day * 1440)) for day in days]
    with suppress(ValueError):
        dates = [datetime.fromisoformat(text) for text in texts]
        if len({date.tzinfo is None for date in dates}) == 1:
            return dates
    candidates: list[list[datetime]] = []
    zone_names: set[str] = set()
    for field_order in {}, {"dayfirst": True}, {"yearfirst": True}:
        candidates.append(dates := [])
        with suppress(ValueError, OverflowError):  # 01/02/30 is valid in only two of the orders
            for text in texts:
                dates.append(_parse_datetime(text, zone_names, **field_order))
    if (parsed_count := max(map(len, candidates))) < len(rows):
        raise rows[parsed_count].create_error(
            f"expected a date or time, got {texts[parsed_count]!r}; {TIME_COLUMN_HINT}"
        )
    has_zone = [date.tzinfo is not None for date in max(candidates, key=len)]
    if not all(has_zone) and (any(has_zone) or len(zone_names) > 1):
        index = has_zone.index(False)
        raise rows[index].create_error(
            f"{texts[index]!r} has no known UTC offset, and other rows are in a different time "
            "zone; write every offset as in -06:00, or set --row-min to ignore timestamps"
        )

    def compute_cost(dates: list[datetime]) -> tuple[timedelta, timedelta]:
        total_gap = sum((abs(b - a) for a, b in pairwise(dates)), timedelta())
        return total_gap, abs(parse_start_time(start, dates) - dates[0]) if start else timedelta()

    return min((dates for dates in candidates if len(dates) == parsed_count), key=compute_cost)
