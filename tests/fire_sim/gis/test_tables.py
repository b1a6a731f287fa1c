import pytest

from fire_sim import FUELS, InputError
from fire_sim.gis.fuels.tables import (
    FUEL_SYSTEMS,
    load_system_table,
    read_fuel_table,
    read_lookup_table,
)
from fire_sim.gis.ignition_points import LocationSpec, parse_location, read_ignitions
from fire_sim.gis.settings import WeatherFile
from fire_sim.gis.weather.files import read_weather


def transform_lines(transform):
    return lambda text: "\n".join(transform(line.split(",")) for line in text.splitlines())


CSV_VARIANTS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": transform_lines(
        lambda f: ",".join(f'"{v.replace(".", ",")}"' for v in f)
    ),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "lower case": str.lower,
    "upper case": str.upper,
    "column order": transform_lines(lambda fields: ",".join(reversed(fields))),
    "padding": transform_lines(lambda fields: " , ".join(fields) + ",,"),
    "an empty first column": transform_lines(lambda fields: "," + ",".join(fields)),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
    "a footer": lambda text: text + "# from the district office\nTotal,1,2\n",
    "a title": lambda text: 'Valley fire; "dry" case, 2024\nsep=,\n' + text,
}


def read_timeline(file):
    return read_weather(WeatherFile(file=file), file.parent, [])


@pytest.mark.parametrize("variant", CSV_VARIANTS)
@pytest.mark.parametrize(
    ("name", "read_file"),
    [
        ("Weather.csv", read_timeline),
        ("Ignitions.csv", read_ignitions),
        ("fbp_lookup_table.csv", lambda file: read_lookup_table(file, None)),
    ],
)
def test_csv_variants_parse_identically(case_directory, name, read_file, variant):
    expected = read_file(case_directory / name)
    (case_directory / name).write_bytes(
        CSV_VARIANTS[variant]((case_directory / name).read_text()).encode()
    )
    assert read_file(case_directory / name) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Ncell\n"66,850"', LocationSpec(ncell=66850)),
        ("Year;Ncell\n1;66.850", LocationSpec(ncell=66850)),
        ("Ncell\n210.0", LocationSpec(ncell=210)),
        ("Col,Row\n9,10", LocationSpec(row=10, col=9)),
        ("Latitude;Longitude\n0,391;-6,701", LocationSpec(lon=-6.701, lat=0.391)),
        ("x;y\n457.900,5;5.718.800", LocationSpec(x=457900.5, y=5718800)),
    ],
)
def test_ignitions_parse_in_each_coordinate_format(write_table, text, expected):
    assert read_ignitions(write_table(text)) == [expected]


def test_ambiguous_number_is_rejected(write_table):
    with pytest.raises(InputError, match=r"line 2: x is '457.900', which may be 457.9 or 457900"):
        read_ignitions(write_table("x;y\n457.900;5718800"))


def test_ignition_is_parsed_from_text():
    assert parse_location("10, 9") == LocationSpec(row=10, col=9)
    assert parse_location("lat=1.5, lon = -3") == LocationSpec(lon=-3, lat=1.5)
    for text in "10", "x=1", "x=1,lat=2", "a,b":
        with pytest.raises(InputError, match="ignition"):
            parse_location(text)


@pytest.mark.parametrize("system", FUEL_SYSTEMS)
def test_built_in_tables_use_exactly_the_known_classes(system):
    classes = {entry.fuel_class for entry in load_system_table(system).values()}
    assert classes - {"no_data"} | {"road"} == set(FUELS)


def test_code_meaning_depends_on_fuel_system():
    classes = [
        load_system_table(name)[102].fuel_class for name in ("fbp", "kitral", "scott-burgan")
    ]
    assert classes == ["water", "water", "grass"]


def test_lookup_table_accepts_nonstandard_codes(write_table):
    file = write_table(
        "grid_value,descriptive_name,fuel_type\n1,,GR2\n2,Open water,Non-fuel\n3,,TL3"
    )
    system, codes = read_lookup_table(file, None)
    assert system == "scott-burgan"
    assert [entry.fuel_class for entry in codes.values()] == ["grass", "water", "trees"]
    with pytest.raises(InputError, match="those of scott-burgan, not fbp"):
        read_lookup_table(file, "fbp")


def test_table_expands_ranges_and_rejects_conflicts(write_table):
    assert list(read_fuel_table(write_table("Class,Code\nGrass,4-6"))) == [4, 5, 6]
    with pytest.raises(InputError, match="line 3: code 5 is both grass and water"):
        read_fuel_table(write_table("code,class\n4-6,grass\n5,water"))
