"""Tables that map the codes of a fuel raster to fuel classes and real fuel types."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources
from pathlib import Path
from typing import NamedTuple, get_args

from fire_sim.core.validation import InputError
from fire_sim.gis.csv_tables import Row, read_rows
from fire_sim.gis.fuels.farsite_files import read_conversions, read_custom_models
from fire_sim.gis.settings import FuelSystem
from fire_sim.gis.text_parsing import normalise_name

FUEL_SYSTEMS: tuple[FuelSystem, ...] = get_args(FuelSystem)
REAL_SYSTEMS: tuple[FuelSystem, ...] = ("fbp", "anderson", "scott-burgan")
"""The systems whose fuel types have their own spread rates."""
US_SYSTEMS: tuple[FuelSystem, ...] = ("anderson", "scott-burgan")
MAX_CODE = 2**31 - 1
MAX_RANGE_LENGTH = 1000
_US_NON_FUEL_CODES = 0, *range(90, 100)
_BURNABLE_CLASSES = "grass", "shrub", "trees"
_MIXEDWOOD_CODE_THRESHOLD = 400
"""Above this, the last two digits of an FBP code are its percentage of conifer or dead fir."""
_COLUMN_ALIASES = {"code": ("grid_value", "value"), "fuel_type": (), "descriptive_name": ()}
_NON_FUEL_PATTERNS = {
    "water": r"\b(water|lakes?|rivers?|sea|ocean|[aá]gua|eau|lac|wasser|nb8)\b",
    "road": r"\b(roads?|highways?|caminos?|routes?|nb1)\b",
}


class FuelEntry(NamedTuple):
    """The fuel class and fuel type of one code."""

    fuel_class: str
    fuel_type: str
    """The name of the code in its fuel system."""
    is_real: bool = False
    """Whether `fuel_type` is a real type, which can be simulated instead of its class."""

    def get_fuel_name(self, real_types: bool) -> str:
        """Return the fuel type if it is real and `real_types` is set, or else the fuel class."""
        return self.fuel_type if real_types and self.is_real else self.fuel_class

    def format_comment(self, real_types: bool, cell_count: int) -> str:
        """Format the name that `get_fuel_name` omits, and `cell_count`, for a scenario file."""
        other_name = self.fuel_class if real_types and self.is_real else self.fuel_type
        return ", ".join(filter(None, [other_name, f"{cell_count:,} cells"]))


@cache
def load_system_table(system: FuelSystem) -> Mapping[int, FuelEntry]:
    """Load the built-in table of `system`, by code."""
    with resources.as_file(resources.files("fire_sim.gis") / "tables" / f"{system}.csv") as file:
        entries = read_fuel_table(file)
    table = {}
    for code, (fuel_class, fuel_type, _) in entries.items():
        is_real = system in REAL_SYSTEMS and fuel_class in _BURNABLE_CLASSES
        percent = code % 100 if code > _MIXEDWOOD_CODE_THRESHOLD else None
        table[code] = _append_percentage(FuelEntry(fuel_class, fuel_type, is_real), percent)
    return table


def load_code_table(
    system: FuelSystem | None, custom_fuel_file: Path | None = None
) -> dict[int, FuelEntry]:
    """Return the entry of each code of `system`, and of each model in `custom_fuel_file`.

    FARSITE numbers both US systems and custom models in one series, so either system has them all.
    """
    table: dict[int, FuelEntry] = {}
    if system in US_SYSTEMS:
        table = dict.fromkeys(_US_NON_FUEL_CODES, FuelEntry("bare", "non-fuel"))
        for name in US_SYSTEMS:
            table |= load_system_table(name)
    elif system:
        table |= load_system_table(system)
    if custom_fuel_file:
        for key, model in read_custom_models(custom_fuel_file).items():
            table[model.number] = FuelEntry(key, model.label)
    return table


def read_fuel_table(
    file: Path, system: FuelSystem | None = None, custom_fuel_file: Path | None = None
) -> dict[int, FuelEntry]:
    """Read a table with a `class` for each `code`, or range of codes such as `405-495`.

    A file without a `class` column is read as a lookup table of `system`, and a .cnv file as
    FARSITE's conversion from codes to the numbers of standard models, or of those in
    `custom_fuel_file`.
    """
    if file.suffix.lower() == ".cnv":
        models = load_code_table("anderson", custom_fuel_file)
        return {
            code: models.get(number, FuelEntry("", f"fuel model {number}"))
            for code, number in read_conversions(file).items()
        }
    rows = read_rows(
        file,
        _COLUMN_ALIASES | {"class": ("fuel class",)},
        lambda names: "code" in names and ("class" in names or "fuel_type" in names),
        "the columns code and class, or grid_value and fuel_type",
    )
    if "class" not in rows[0].cells:
        return read_lookup_table(file, system)[1]
    table: dict[int, FuelEntry] = {}
    for row in rows:
        if not row.cells["class"]:
            raise row.create_error("class is empty; expected a fuel class, such as grass")
        _add_entry(
            table, row, FuelEntry(row.cells["class"].lower(), row.cells.get("fuel_type", ""))
        )
    return table


def read_lookup_table(
    file: Path, system: FuelSystem | None
) -> tuple[FuelSystem, dict[int, FuelEntry]]:
    """Read a Cell2Fire or Prometheus lookup table, and return its fuel system and entries.

    The table names the fuel type of each code, so the codes are arbitrary. An unknown type gets an
    empty class, which is an error only if the raster uses its code.
    """
    rows = read_rows(
        file,
        _COLUMN_ALIASES,
        lambda names: "code" in names and "fuel_type" in names,
        "the columns grid_value and fuel_type",
    )
    system = _infer_fuel_system(file, rows, system)
    table: dict[int, FuelEntry] = {}
    for row in rows:
        _add_entry(table, row, _parse_lookup_row(row, system))
    return system, table


def find_fuel_type(name: str, systems: Iterable[FuelSystem] = REAL_SYSTEMS) -> FuelEntry | None:
    """Find a fuel type in `systems` by any spelling, such as `c2`, `FM10` or `M-1/2 (25 PC)`."""
    key, percent = _parse_type_name(name)
    indexes = map(_index_fuel_types, systems)
    entry = next((index[key] for index in indexes if key in index), None)
    return _append_percentage(entry, percent) if entry and (percent or 0) <= 100 else None


def _infer_fuel_system(file: Path, rows: list[Row], requested: FuelSystem | None) -> FuelSystem:
    """Return the system that defines the most types in `rows`. It must match any `requested`."""
    type_keys = {_parse_type_name(row.cells["fuel_type"])[0] for row in rows}
    match_counts = {name: len(type_keys & _index_fuel_types(name).keys()) for name in FUEL_SYSTEMS}
    best = max(FUEL_SYSTEMS, key=lambda name: (match_counts[name], name == requested))
    # Cell2Fire's table for Portugal fills `fuel_type` with US names as unused placeholders.
    portuguese_codes = {
        code
        for code, entry in load_system_table("portugal").items()
        if entry.fuel_class in _BURNABLE_CLASSES
    }
    if best == "scott-burgan" and any(portuguese_codes & set(_parse_codes(row)) for row in rows):
        if requested == "portugal" or (not requested and "portug" in file.name.lower()):
            return "portugal"
        if not requested:
            raise InputError(
                f"{file}: has the codes of Portugal's fuel models and the names of Scott and "
                "Burgan's; choose one with --fuel-system portugal|scott-burgan"
            )
    if requested is None and list(match_counts.values()).count(match_counts[best]) > 1:
        raise InputError(
            f"{file}: the fuel system cannot be inferred from its fuel types; "
            f"set --fuel-system {'|'.join(FUEL_SYSTEMS)}, or pass a custom --table"
        )
    if requested not in (None, best):
        raise InputError(
            f"{file}: its fuel types are those of {best}, not {requested}; set --fuel-system {best}"
        )
    return best


def _parse_lookup_row(row: Row, system: FuelSystem) -> FuelEntry:
    """Return the entry for `row`, completed from its description and the table of `system`."""
    fuel_type, description = row.cells["fuel_type"], row.cells.get("descriptive_name", "").lower()
    default = load_system_table(system).get(_parse_codes(row)[0])
    if _parse_type_name(fuel_type)[0] in ("nonfuel", "nf"):
        if not description and default and default.fuel_class not in _BURNABLE_CLASSES:
            return default
        matches = (
            fuel_class
            for fuel_class, pattern in _NON_FUEL_PATTERNS.items()
            if re.search(pattern, description)
        )
        return FuelEntry(next(matches, "bare"), "non-fuel")
    if system == "portugal":
        return find_fuel_type(fuel_type, [system]) or default or FuelEntry("", fuel_type)
    entry = find_fuel_type(fuel_type, [system, *REAL_SYSTEMS]) or FuelEntry("", fuel_type)
    if entry.is_real and re.fullmatch(r"M-\d(/M-\d)?", entry.fuel_type):
        if percent := re.search(r"\b(100|\d?\d)\s*%\s*(conif|dead|c\b|pc|pdf)", description):
            return _append_percentage(entry, int(percent[1]))
        if default and default.fuel_type.startswith(f"{entry.fuel_type} ("):
            return default
    return entry


@cache
def _index_fuel_types(system: FuelSystem) -> dict[str, FuelEntry]:
    """Return the entries of `system` by normalised type name."""
    # Reversed so that the first code of a mixedwood type, which has no percentage, is kept.
    entries = reversed(list(load_system_table(system).values()))
    return {_parse_type_name(entry.fuel_type)[0]: entry for entry in entries}


def _parse_type_name(fuel_type: str) -> tuple[str, int | None]:
    """Return the normalised name and any percentage: `M-1/2 (25 PC)` gives `m1m2` and 25."""
    mixedwood = re.fullmatch(r"(m.*?\d)[\s_(]+(\d{1,3})(?:[.,]\d+)?\D*", fuel_type.lower())
    key = normalise_name(mixedwood[1] if mixedwood else fuel_type.partition("(")[0])
    key = re.sub(r"^([md])(\d)(\d)$", r"\1\2\1\3", re.sub(r"^f(bf)?m0?", "fbfm", key))
    return key, int(mixedwood[2]) if mixedwood else None


def _append_percentage(entry: FuelEntry, percent: int | None) -> FuelEntry:
    if percent is None or not entry.is_real:
        return entry
    return entry._replace(fuel_type=f"{entry.fuel_type} ({percent}%)")


def _parse_codes(row: Row) -> range:
    """Parse the `code` column, which holds an integer or an inclusive range."""
    endpoints = re.fullmatch(r"(\d{1,9})\s*-\s*(\d{1,9})", row.cells["code"])
    if not endpoints:
        code = int(row.parse_number("code", -MAX_CODE, MAX_CODE, integer=True))
        return range(code, code + 1)
    codes = range(int(endpoints[1]), int(endpoints[2]) + 1)
    if not 1 <= len(codes) <= MAX_RANGE_LENGTH:
        raise row.create_error(
            f"code is {endpoints[0]!r}; expected an ascending range of at most "
            f"{MAX_RANGE_LENGTH:,} codes"
        )
    return codes


def _add_entry(table: dict[int, FuelEntry], row: Row, entry: FuelEntry) -> None:
    """Add `entry` for each code of `row`, and reject a conflict with an earlier row."""
    for code in _parse_codes(row):
        existing = table.setdefault(code, entry).get_fuel_name(real_types=True)
        if existing != (new := entry.get_fuel_name(real_types=True)):
            raise row.create_error(f"code {code} is both {existing} and {new}; remove one")
