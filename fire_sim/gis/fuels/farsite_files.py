"""Reading of FARSITE's fuel files, which have whitespace-separated columns and no header."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from fire_sim.core.validation import InputError, format_validation_error
from fire_sim.gis.csv_tables import Row, read_lines
from fire_sim.gis.fuels.fuel_bed import FuelBed
from fire_sim.gis.text_parsing import parse_number_candidates
from fire_sim.world.fuel_types import Moisture

CUSTOM_NUMBERS = range(14, 257)
"""The numbers that FARSITE allows for custom fuel models."""
_LOADS = "1H", "10H", "100H", "LiveH", "LiveW"
_RATIOS = "1HSAV", "LiveHSAV", "LiveWSAV"
_OLD_MODEL_COLUMNS = "FMNum", *_LOADS, *_RATIOS, "Depth", "XtMoist", "DHt", "LHt"
_MODEL_COLUMNS = "FMNum", "FMCode", *_LOADS, "FMType", *_OLD_MODEL_COLUMNS[6:]


class _SiFactors(NamedTuple):
    load: float
    ratio: float
    depth: float
    heat: float


_SI_FACTORS = {
    "english": _SiFactors(0.224170, 1 / 0.3048, 0.3048, 2.326),  # tons/acre, 1/ft, ft, BTU/lb
    "metric": _SiFactors(0.1, 100, 0.01, 1),  # tonnes/ha, 1/cm, cm, kJ/kg
}


class CustomModel(NamedTuple):
    """A custom US fuel model."""

    number: int
    label: str
    bed: FuelBed


def read_custom_models(file: Path) -> dict[str, CustomModel]:
    """Read an .fmd file in either of its layouts. The keys are fuel names, such as `custom_21`."""
    factors = _SI_FACTORS["english"]
    models: dict[str, CustomModel] = {}
    for line_number, fields in _read_records(file):
        if fields[0].lower() in _SI_FACTORS:
            factors = _SI_FACTORS[fields[0].lower()]
            continue
        has_type = any(field[0].isalpha() for field in fields[1:8])
        row = _create_row(
            file, line_number, fields, _MODEL_COLUMNS if has_type else _OLD_MODEL_COLUMNS
        )
        number = int(row.parse_number("FMNum", CUSTOM_NUMBERS[0], CUSTOM_NUMBERS[-1], integer=True))
        model = CustomModel(
            number, row.cells.get("FMCode", f"FM{number}"), _parse_bed(row, factors)
        )
        if models.setdefault(f"custom_{number}", model) != model:
            raise row.create_error(f"fuel model {number} is defined twice; remove one")
    if not models:
        raise InputError(f"{file}: expected at least 1 fuel model, got 0")
    return models


def read_moistures(file: Path) -> dict[int, Moisture]:
    """Read an .fms file, and return the five moistures in percent of each fuel model number."""
    try:
        rows = np.loadtxt(file, ndmin=2, usecols=range(6), encoding="utf-8-sig").tolist()
        return TypeAdapter(dict[int, Moisture]).validate_python({row[0]: row[1:] for row in rows})
    except (OSError, ValueError) as error:
        cause = format_validation_error(error) if isinstance(error, ValidationError) else error
        raise InputError(
            f"{file}: {cause}; each row is a fuel model number and five moistures in percent"
        ) from None


def read_conversions(file: Path) -> dict[int, int]:
    """Read a .cnv file, and return the fuel model number of each raster code, or 0 for no fuel."""
    numbers: dict[int, int] = {}
    for record in _read_records(file):
        row = _create_row(file, *record, ("code", "model"))
        code = int(row.parse_number("code", 0, 2**15, integer=True))
        number = max(int(row.parse_number("model", -2, CUSTOM_NUMBERS[-1], integer=True)), 0)
        if numbers.setdefault(code, number) != number:
            raise row.create_error(f"code {code} is converted twice; remove one")
    if not numbers:
        raise InputError(f"{file}: expected at least 1 row of a code and a fuel model, got 0")
    return numbers


def _parse_bed(row: Row, factors: _SiFactors) -> FuelBed:
    def parse_value(column: str, factor: float) -> float:
        # FARSITE writes three decimals, so a point is never a thousands separator.
        candidates = parse_number_candidates(row.cells[column])
        if "." in row.cells[column] and candidates:
            return factor * min(candidates)
        return factor * row.parse_number(column, 0, 100 if column in _LOADS else 50_000)

    model_type = row.cells.get("FMType", "static").lower()
    if model_type not in ("static", "dynamic", "s", "d"):
        raise row.create_error(f"FMType is {model_type!r}; expected static or dynamic")
    values = {
        "loads_kg_per_m2": [parse_value(column, factors.load) for column in _LOADS],
        "surface_area_ratios_per_m": [parse_value(column, factors.ratio) for column in _RATIOS],
        "depth_m": parse_value("Depth", factors.depth),
        "extinction_moisture_percent": parse_value("XtMoist", 1),
        "heat_contents_kj_per_kg": [parse_value(column, factors.heat) for column in ("DHt", "LHt")],
        "is_dynamic": model_type.startswith("d"),
    }
    return FuelBed.parse(values, f"{row.file}, line {row.line_number}")


def _read_records(file: Path) -> list[tuple[int, list[str]]]:
    """Return the number and fields of each line, without comments and empty lines."""
    records = enumerate((line.partition("#")[0].split() for line in read_lines(file)), 1)
    return [(line_number, fields) for line_number, fields in records if fields]


def _create_row(file: Path, line_number: int, fields: list[str], columns: Sequence[str]) -> Row:
    """Return a row of `columns`. Additional `fields` are a description, and are ignored."""
    row = Row(file, line_number, dict(zip(columns, fields, strict=False)))
    if len(fields) < len(columns):
        raise row.create_error(
            f"expected {len(columns)} values separated by spaces ({' '.join(columns)}), "
            f"got {len(fields)}"
        )
    return row
