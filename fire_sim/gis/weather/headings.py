"""Recognition of the quantities and units in the headings of weather tables."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from fire_sim.gis.text_parsing import normalise_name

HEADINGS = {
    "speed": "WS, wind speed, wind spd, wspd, wind_speed_10m, WS10M, 20 ft wind speed, "
    "20 ft wind, wind speed 20 ft, sknt, HourlyWindSpeed, vit. du vent",
    "direction": "WD, wind direction, wind dir, wdir, wind_from, wind_direction_10m, WD10M, "
    "WindAzimuth, drct, HourlyWindDirection, dir. du vent",
    "u": "u10, U10M, 10u, uas, UGRD, u_component_of_wind_10m, 10m_u_component_of_wind, "
    "eastward_wind, wind_u, u_wind, u",
    "v": "v10, V10M, 10v, vas, VGRD, v_component_of_wind_10m, 10m_v_component_of_wind, "
    "northward_wind, wind_v, v_wind, v",
    "humidity": "RH, humidity, relative humidity, rel hum, rel humidity, rhum, relh, RH2M, r2, "
    "hurs, relative_humidity_2m, HourlyRelativeHumidity, hum. rel",
    "temperature": "temperature, temperature_2m, 2m_temperature, air temp, air temperature, t2m, "
    "tmpf, temp, TMP, T",
    "dewpoint": "dew point, dew point temperature, dew point temp, dew_point_2m, "
    "dewpoint_temperature_2m, 2m_dewpoint_temperature, d2m, T2MDEW, dwpf, dwpt, DPT, Td",
    "ffmc": "HFFMC, FFMC",
    "bui": "BUI",
    "date": "datetime, timestamp, valid_time, valid, date/heure, local_date, date, hourly",
    "time": "time, hour, hours, heure",
    "year": "year, yr, YYYY, YY",
    "month": "month, mth, mon",
    "day": "day",
    "day_of_year": "day of year, DOY, julian day, jday",
    "minute": "minute, minutes, start_min",
    "zone": "UTC offset, time zone, tz",
    "series": "scenario, instance, location_id, station, station_id, station name, "
    "nom de la station",
    "report": "report_type, reporttpye, wind_speed_report_type",
    "pressure": "HourlyAltimeterSetting, HourlyStationPressure",
    "unused": "APCP, precip, precipitation, HrlyPcp, rain, CloudCov, gust, wind gust, GustSpeed, "
    "GustAzimuth, wind_gusts_10m, SolarRadiation, SnowFlag, DMC, DC, ISI, FWI, FireScenario, "
    "latitude, longitude, lat, lon, elevation",
}
"""The headings of each quantity, in order of preference. Case and punctuation are ignored."""

DATE_ABBREVIATIONS = (
    ("month", "mo mm", ()),
    ("day", "dy dd da", ("month",)),
    ("time", "hr hh", ("day", "day_of_year", "date")),
    ("minute", "mi mn mm min", ("time",)),
)
"""Each date part, its abbreviated headings, and the quantities of which it requires one.

On their own these headings have other meanings: `HR` is humidity in Spanish, and `DD` is wind
direction in WMO reports.
"""

IMPLIED_UNITS = (
    (r"RAWS_UNITS\W*English", "speed", "mph"),  # FARSITE
    (r"RAWS_UNITS\W*English", "height", "20ft"),
    (r"RAWS_UNITS\W*Metric", "speed", "km/h"),  # at 10 m
    (r"speed[\W_]*mph.*azimuth|azimuth.*speed[\W_]*mph", "height", "20ft"),  # FW21
    (
        r"(?<!\d)20[ _-]?f(oo|ee)?t[ _]?wind|wind(s|[ _]?speed)?[ _](at )?20[ _-]?f",
        "height",
        "20ft",
    ),
    (r"wind_speed_Quality_Code", "speed", "m/s"),  # NOAA's GHCNh
    (r"CLIMATE_IDENTIFIER", "speed", "km/h"),  # Environment Canada's data service
    (r"CLIMATE_IDENTIFIER", "direction", "10s deg"),
    (r"\b(mph|miles per hour)\b", "speed", "mph"),
    (r"\b(knots|kts?|sknt)\b", "speed", "knots"),
    (r"\bm/s\b|\bmet(re|er)s per second\b", "speed", "m/s"),
    (r"\b(km/h|kph)\b", "speed", "km/h"),
    (r"\b(u10m?|10u|uas|ugrd|eastward_wind)\b|u_component_of_wind", "u", "m/s"),  # weather models
    (r"\bradians\b", "direction", "rad"),
    (r"\btens of degrees\b", "direction", "10s deg"),
    (r"\bT2MDEW\b.*\(C\)|\bcelsius\b", "temperature", "C"),  # NASA POWER
    (r"\b(tmpf|fahrenheit)\b", "temperature", "F"),
)
"""Patterns in a table's metadata, each with the quantity and the unit that it implies."""

SPEED_UNIT = re.compile(
    r"(k?m|mi(les?)?|ft|(kilo)?met(re|er)s?)( ?/ ?| per )(s(ec(ond)?)?|h(r|our)?)"
    r"|k?m?ph|kmh|mps|knots?|kts?|kn|m s\W*1",
    re.IGNORECASE,
)
"""Matches a cell that is a unit of wind speed under any heading."""

CANONICAL_UNITS = {
    "speed": "km/h",
    "u": "km/h",
    "v": "km/h",
    "direction": "deg",
    "humidity": "percent",
    "time": "minute",
}
"""The unit to which each quantity is converted."""

CELSIUS_CONVERSIONS = {"c": (0, 1), "f": (32, 5 / 9), "k": (273.15, 1)}
"""The offset to subtract and the factor to apply, by the initial of a temperature unit."""

HEIGHT_FACTORS = {"10m": 1.0, "20ft": 1.15}
"""The ratio of the wind at 10 m to the wind at each height, as in BehavePlus and FARSITE."""

_UNIT_ALIASES = {
    "km/h": "kmh kmhr kph kmph kmh1",
    "m/s": "ms mps ms1",
    "mph": "mph",
    "knot": "kn kt kts",
    "deg": "deg degt degtrue degreestrue true compass",
    "decadegree": "10sdeg 10deg tensofdegrees",
    "percent": "pct percent",
}
_QUANTITY_AND_RANK_BY_HEADING = {
    normalise_name(heading): (quantity, rank)
    for quantity, headings in HEADINGS.items()
    for rank, heading in enumerate(headings.split(","))
}


class Column(NamedTuple):
    """A column of a weather table, with the quantity that it contains."""

    heading: str
    quantity: str
    rank: int
    """The priority among columns of the same quantity. The lowest is used."""
    unit: str
    """The unit as written, or "" if there is none."""
    unit_heading: str = ""
    """The heading of a column whose cells override `unit`, or "" if there is none."""


def split_unit(heading: str) -> tuple[str, str]:
    """Split `heading` into its name and bracketed unit: `WS (m/s)` gives `WS` and `m/s`."""
    name, *rest = (part.strip() for part in re.split(r"[()\[\]]", heading))
    return name, ", ".join(dict.fromkeys(unit for unit in rest if unit.strip("-")))


def recognise_heading(heading: str) -> Column | None:
    """Return the column that `heading` denotes, or None if it is not in `HEADINGS`.

    The unit is either in brackets or a suffix, as in `wind_speed_mph`.
    """
    name, unit = split_unit(heading)
    name = re.sub(r"(?i)[ _]set[ _]\d+d?$", "", name)  # Synoptic's sensor number
    if match := _QUANTITY_AND_RANK_BY_HEADING.get(normalise_name(name)):
        return Column(heading, *match, unit)
    for separator in re.finditer(r"[\s_,]+(?:in )?", name[:50]):
        match = _QUANTITY_AND_RANK_BY_HEADING.get(normalise_name(name[: separator.start()]))
        unit = name[separator.end() :]
        if match and _is_unit(unit, match[0]):
            return Column(heading, *match, unit)
    return None


def find_implied_units(quantity: str, lines: Iterable[str]) -> set[str]:
    """Return the units that the metadata `lines` imply for `quantity`."""
    text = "\n".join(lines)
    return {
        unit
        for pattern, unit_quantity, unit in IMPLIED_UNITS
        if unit_quantity == quantity and re.search(pattern, text, re.IGNORECASE)
    }


def get_celsius_conversion(unit: str) -> tuple[float, float] | None:
    """Return the entry of `CELSIUS_CONVERSIONS` for `unit`, or None if it is no temperature."""
    match = re.fullmatch(
        r"(?:deg(?:rees?)?)?(c|celsius|f|fahrenheit|k|kelvin)", normalise_name(unit)
    )
    return CELSIUS_CONVERSIONS[match[1][0]] if match else None


def _is_unit(unit: str, quantity: str) -> bool:
    if quantity in ("temperature", "dewpoint"):
        return bool(get_celsius_conversion(unit))
    return quantity in CANONICAL_UNITS and bool(compute_unit_factor(unit, quantity))


@lru_cache(100)
def compute_unit_factor(unit: str, quantity: str) -> float | None:
    """Return the factor from `unit` to the canonical unit of `quantity`, or None if invalid."""
    unit = re.sub("[°º]", "deg", unit.lower()).replace("%", "percent")
    alias = normalise_name(unit)
    unit = next((name for name, aliases in _UNIT_ALIASES.items() if alias in aliases.split()), unit)
    if unit == CANONICAL_UNITS[quantity]:
        return 1.0
    # Pint would accept g/kg as a relative humidity, and evaluate arbitrarily slow expressions.
    if quantity == "humidity" or not re.fullmatch(r"[a-z]+([ /]+[a-z]+){0,2}", unit):
        return None
    try:
        source, target = (
            _get_unit_registry()(name).to_root_units() for name in (unit, CANONICAL_UNITS[quantity])
        )
    except AttributeError, TypeError, ValueError:
        return None
    return round(float(source / target), 12) if source.units == target.units else None


@cache
def _get_unit_registry() -> Any:
    import pint

    return pint.UnitRegistry()
