"""Assignment of a weather table's columns to quantities, including FARSITE and NOAA formats."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from fire_sim.core.validation import InputError, format_unknown_name
from fire_sim.gis.csv_tables import MAX_TITLE_LINES, Row, parse_rows, read_lines
from fire_sim.gis.settings import WeatherOptions
from fire_sim.gis.text_parsing import normalise_name, parse_number_candidates
from fire_sim.gis.weather.headings import (
    CANONICAL_UNITS,
    DATE_ABBREVIATIONS,
    HEIGHT_FACTORS,
    SPEED_UNIT,
    Column,
    compute_unit_factor,
    find_implied_units,
    recognise_heading,
    split_unit,
)

_WXS_HEADER = "Year Mth Day Time Temp RH HrlyPcp WindSpd WindDir CloudCov"
_WIND_QUANTITIES = "speed", "direction"
_COMPONENTS = "u", "v"
_GRID_SUFFIXES = ".tif", ".tiff", ".nc", ".grib", ".grib2", ".grb", ".grb2", ".atm"
_OTHER_FORMAT_SUFFIXES = ".xls", ".xlsx", ".ods", ".json", ".xml", ".pdf", ".zip", ".fw9", ".fw13"
_EXACT_MATCH_RANK, _NAME_MATCH_RANK = -2, -1
"""The ranks of a column that the user named, with and without the same unit in its heading."""


def read_columns(file: Path, options: WeatherOptions) -> tuple[list[Row], dict[str, Column], float]:
    """Read the weather table `file`.

    Returns:
        The rows with cells by heading, the column of each quantity, and the factor that converts
        the wind speed to a height of 10 m. The wind is either `speed` and `direction`, or the
        components `u` and `v`.
    """
    custom_headings = options.named_columns

    def identify_column(heading: str) -> Column | None:
        name, unit = split_unit(heading)
        for quantity, custom_heading in custom_headings.items():
            custom_name, custom_unit = split_unit(custom_heading)
            if normalise_name(custom_name) == normalise_name(name):
                is_exact = normalise_name(custom_heading) == normalise_name(heading)
                rank = _EXACT_MATCH_RANK if is_exact else _NAME_MATCH_RANK
                return Column(heading, quantity, rank, custom_unit or unit)
        column = recognise_heading(heading)
        return None if column and column.quantity in custom_headings else column

    def is_header(headings: Collection[str]) -> bool:
        quantities = {column.quantity for column in map(identify_column, headings) if column}
        has_wind = quantities >= set(_WIND_QUANTITIES) or quantities >= set(_COMPONENTS)
        return has_wind or _is_isd_header(headings)

    for quantity in _WIND_QUANTITIES:
        column = recognise_heading(custom_headings.get(quantity, ""))
        if column and column.quantity in _COMPONENTS and len(split_unit(column.heading)[0]) > 1:
            raise InputError(
                f"{file}: {column.heading} is a wind component, not a {quantity}; "
                f"omit --{quantity}-column"
            )
    lines = _extract_table(_read_table_lines(file))
    expected = " and ".join(
        repr(custom_headings[quantity]) if quantity in custom_headings else f"wind {quantity}"
        for quantity in _WIND_QUANTITIES
    )
    hint = (
        "name them with --speed-column and --direction-column, or name wind components with "
        "--u-column and --v-column"
        if any(len(re.findall(r"[^\W\d]+", line)) > 1 for line in lines[:MAX_TITLE_LINES])
        else "add a header line, such as: Month Day Time WS(mph) WD"
    )
    rows = parse_rows(file, lines, _deduplicate_headings, is_header, f"{expected}; {hint}")
    metadata = lines[: rows[0].line_number - 1] + [line for line in lines if line.startswith("#")]
    if _is_isd_header(rows[0].cells):
        rows = [_unpack_isd_row(row) for row in rows]

    columns: dict[str, Column] = {}
    candidates = list(filter(None, map(identify_column, rows[0].cells)))
    has_speed = {column.quantity for column in candidates} >= set(_WIND_QUANTITIES)
    wind, unused = _WIND_QUANTITIES, _COMPONENTS
    if not has_speed or custom_headings.keys() & set(_COMPONENTS):
        wind, unused = unused, wind
    candidates = [column for column in candidates if column.quantity not in unused]
    for column in sorted(candidates, key=lambda column: column.rank):
        best = columns.setdefault(column.quantity, column)
        is_ambiguous = best != column and best.rank > _EXACT_MATCH_RANK
        if is_ambiguous and column.quantity in (*wind, "humidity"):
            raise InputError(
                f"{file}: both {best.heading!r} and {column.heading!r} give {column.quantity}; "
                f"choose one with --{column.quantity}-column"
            )
    for quantity, heading in custom_headings.items():
        if quantity not in columns and heading.lower() != "none":
            raise InputError(
                f"{file}: --{quantity}-column: "
                f"{format_unknown_name('column', heading, rows[0].cells)}"
            )
    if missing := [quantity for quantity in wind if quantity not in columns]:
        raise InputError(f"{file}: has no wind {missing[0]}; name it with --{missing[0]}-column")
    _add_abbreviated_date_columns(rows, columns)
    for quantity in wind:
        column = columns[quantity]
        if not split_unit(custom_headings.get(quantity, ""))[1]:
            column = column._replace(unit_heading=_find_unit_heading(rows, column))
        columns[quantity] = column
    for quantity in columns.keys() & {*wind, "temperature"}:
        if not (column := columns[quantity]).unit:
            unit = _infer_unit(rows, columns, quantity, metadata)
            columns[quantity] = column._replace(unit=unit)
    implied_height = min(find_implied_units("height", metadata), default="10m")
    return rows, columns, HEIGHT_FACTORS[options.wind_height or implied_height]


def compute_column_factor(row: Row, column: Column) -> float:
    """Return the factor that converts `column` in `row` to km/h, degrees or percent."""
    quantity, name = column.quantity, split_unit(column.heading)[0]
    unit = row.cells.get(column.unit_heading) or column.unit
    default_unit = "" if quantity in ("speed", *_COMPONENTS) else CANONICAL_UNITS[quantity]
    if factor := compute_unit_factor(unit or default_unit, quantity):
        return factor
    cause = f"is in {unit!r}, which is not a unit" if unit else "states no unit"
    raise InputError(
        f"{row.file}: {name} {cause} of {quantity}; specify one, as in "
        f"--{quantity}-column '{name} ({CANONICAL_UNITS[quantity]})'"
    )


def _read_table_lines(file: Path) -> list[str]:
    """Return the lines of `file`, after rejecting grids and other formats that are not tables."""
    suffix = file.suffix.lower()
    if suffix in _OTHER_FORMAT_SUFFIXES:
        raise InputError(f"{file}: expected a text table, got a {suffix} file; export it as CSV")
    lines = [] if suffix in _GRID_SUFFIXES else read_lines(file)
    if not lines or lines[0].lower().startswith("ncols"):
        raise InputError(
            f"{file}: expected a weather table, got a grid. The wind is the same over the whole "
            "map; set --wind-speed and --wind-from, or export one location's time series as CSV"
        )
    return lines


def _add_abbreviated_date_columns(rows: list[Row], columns: dict[str, Column]) -> None:
    """Add to `columns` the date parts that have a heading in `DATE_ABBREVIATIONS`."""
    for quantity, abbreviations, required in DATE_ABBREVIATIONS:
        if quantity in columns or (required and not columns.keys() & set(required)):
            continue
        assigned = {column.heading for column in columns.values()}
        for heading in rows[0].cells:
            name, unit = split_unit(heading)
            if heading in assigned or normalise_name(name) not in abbreviations.split():
                continue
            if normalise_name(name) == "hr" and "humidity" not in columns:
                values = (parse_number_candidates(row.cells[heading]) for row in rows)
                has_times = "date" in columns and ":" in rows[0].cells[columns["date"].heading]
                if has_times or any(24 < value < 100 for each in values for value in each):
                    continue
            columns.setdefault(quantity, Column(heading, quantity, 0, unit))


def _find_unit_heading(rows: list[Row], column: Column) -> str:
    """Return the heading of the column that states the unit of `column`, or "" if there is none."""
    name, quantity = split_unit(column.heading)[0], column.quantity
    unit_name = rf"(units?)?{re.escape(normalise_name(name))}(units?|uom)?"
    units_by_heading = {
        heading: {row.cells[heading] for row in rows} - {""}
        for heading in rows[0].cells
        if re.search("unit|uom", heading.lower())
        and re.fullmatch(unit_name, normalise_name(heading))
    }
    if not units_by_heading and quantity != "direction":
        for heading in rows[0].cells:
            texts = {row.cells[heading] for row in rows} - {""}
            if "gust" not in heading.lower() and any(map(SPEED_UNIT.fullmatch, texts)):
                units_by_heading[heading] = texts
    statements = units_by_heading | ({column.heading: {column.unit}} if column.unit else {})
    factors = {
        frozenset(compute_unit_factor(unit, quantity) for unit in units)
        for units in statements.values()
        if units
    }
    if len(factors) > 1:
        raise InputError(
            f"{rows[0].file}: {' and '.join(map(repr, statements))} state different units for "
            f"{name}; specify one, as in --{quantity}-column '{name} ({CANONICAL_UNITS[quantity]})'"
        )
    return next(iter(units_by_heading), "")


def _deduplicate_headings(headings: Sequence[str]) -> list[str]:
    """Append the column number to each repeated heading for which duplicates are allowed."""
    return [
        f"{heading} {index + 1}"
        if heading in headings[:index] and _allows_duplicates(heading)
        else heading
        for index, heading in enumerate(headings)
    ]


def _allows_duplicates(heading: str) -> bool:
    column = recognise_heading(heading)
    return bool(heading) and not (column and column.quantity in CANONICAL_UNITS)


def _extract_table(lines: list[str]) -> list[str]:
    """Return `lines` as a single table with a header, preserving the line numbers."""
    if any(line.upper().startswith("RAWS_") for line in lines[:10]):
        # FARSITE mixes tabs and spaces, and may have a row count instead of a header.
        lines = [" ".join(line.split()) for line in lines]
        if not any(line.lower().startswith("year") for line in lines):
            lines = [_WXS_HEADER if re.match(r"RAWS:", line) else line for line in lines]
        return lines
    # Open-Meteo concatenates its current, hourly and daily tables. The longest is used.
    starts = [index for index, line in enumerate(lines) if re.match(r"(location_id,)?time,", line)]
    if len({lines[index] for index in starts}) < 2:
        return lines
    spans = zip(starts, [*starts[1:], len(lines)], strict=True)
    start, end = max(spans, key=lambda span: span[1] - span[0])
    return [""] * start + lines[start:end]


def _infer_unit(
    rows: list[Row], columns: dict[str, Column], quantity: str, metadata: list[str]
) -> str:
    """Infer the unit of `quantity` from the format or the `metadata` lines, or return ""."""
    column = columns[quantity]
    if units := {row.cells.get(column.unit_heading, "") for row in rows} - {""}:
        return " or ".join(sorted(units))
    name = normalise_name(column.heading)
    if name == "hourlywindspeed" and (pressure := columns.get("pressure")):
        # NOAA's Local Climatological Data use US or metric units under the same headings.
        for row in rows:
            for value in parse_number_candidates(row.cells[pressure.heading]):
                return "m/s" if value > 100 else "mph"
    if quantity in _COMPONENTS:
        units = find_implied_units("u", metadata) or find_implied_units("speed", metadata)
    else:
        units = find_implied_units(quantity, metadata)
    if units:
        return " or perhaps ".join(sorted(units))
    # Cell2Fire and Prometheus define WS in km/h. A FARSITE file must declare its unit.
    return "km/h" if name == "ws" and rows[0].file.suffix.lower() != ".wxs" else ""


def _is_isd_header(headings: Collection[str]) -> bool:
    return {"WND", "DATE"} <= set(headings)


def _unpack_isd_row(row: Row) -> Row:
    """Unpack a row of NOAA's Integrated Surface Database, whose cells hold several values."""

    def get_field(heading: str, value_index: int, quality_index: int, divisor: int) -> str:
        parts = row.cells.get(heading, "").split(",") + [""] * 5
        text, quality = parts[value_index], parts[quality_index]
        if text.lstrip("+") in ("999", "9999") or quality in ("3", "7"):  # missing or erroneous
            return ""
        return "".join(f"{value / divisor:g}" for value in parse_number_candidates(text))

    cells = {key: row.cells.get(key, "") for key in ("STATION", "DATE", "REPORT_TYPE")} | {
        "WS (m/s)": get_field("WND", 3, 4, 10),
        "WD": get_field("WND", 0, 1, 1),
        "TMP (C)": get_field("TMP", 0, 1, 10),
        "dew point": get_field("DEW", 0, 1, 10),
    }
    return row._replace(cells=cells)
