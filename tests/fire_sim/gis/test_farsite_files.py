"""Import of FARSITE's landscape, conversion and custom fuel model files."""

import numpy as np
import pytest
import rasterio.shutil

from fire_sim import InputError, load_scenario
from fire_sim.gis import import_landscape, real_fuel
from fire_sim.gis.fuels.farsite_files import read_custom_models

pytestmark = pytest.mark.usefixtures("no_preview")


@pytest.fixture
def write_lcp(write_raster, tmp_path):
    """Return a function that writes a 12 x 12 .lcp file with uniform bands."""

    def write_file(fuel=10, cover=0, height=0, **header):
        bands = np.array([100, 0, 0, fuel, cover, height, 0, 0], np.int16)
        source = write_raster("source.gtiff", np.tile(bands[:, None, None], (12, 12)))
        rasterio.shutil.copy(source, tmp_path / "map.lcp", "LCP", **header)
        return tmp_path / "map.lcp"

    return write_file


def import_and_load(path, **options):
    """Return the notes of an import, and the landscape that its scenario file loads."""
    options.setdefault("fuel_system", "anderson")
    imported = import_landscape(path, path.with_name("out.toml"), **options)
    return " ".join(imported.assumed), load_scenario(imported.file).landscape


def get_fuel(landscape):
    return list(landscape.fuels.values())[landscape.fuel[0, 0]]


@pytest.mark.parametrize(
    ("unit", "height"), [("METERS", 200), ("METERS_X_10", 200), ("FEET", 656), ("FEET_X_10", 656)]
)
def test_lcp_canopy_height_is_in_tenths_under_every_unit_code(write_lcp, unit, height):
    notes, landscape = import_and_load(write_lcp(cover=60, height=height, CANOPY_HT_UNIT=unit))
    assert "up to 20 m tall" in notes
    assert get_fuel(landscape).fuel_type.midflame_share == 0.08


@pytest.mark.parametrize(
    ("category", "percent"), [(1, 10), (2, 30), (3, 60), (4, 75), (99, 0), (7, 0)]
)
def test_lcp_cover_categories_have_farsite_percentages(write_lcp, monkeypatch, category, percent):
    covers = []

    def record_cover(cover, height_m):
        covers.append(cover[0, 0])
        return np.ones_like(cover)

    monkeypatch.setattr("fire_sim.gis.fuels.canopy.compute_wind_fraction", record_cover)
    import_and_load(write_lcp(cover=category, height=200, CANOPY_COV_UNIT="CATEGORIES"))
    assert set(covers) == {percent}


@pytest.mark.parametrize("option", ["NO_CUSTOM_AND_FILE", "CUSTOM_AND_FILE"])
def test_lcp_codes_are_converted_if_header_requires_it(write_lcp, load_toml_scenario, option):
    file = write_lcp(fuel=3, FUEL_MODEL_OPTION=option)
    with pytest.raises(InputError, match=r"need a conversion.*\.cnv file as --table"):
        import_and_load(file)
    with pytest.raises(InputError, match="need a conversion"):
        load_toml_scenario(file, {"fuel_system": "anderson"}, format=2)
    file.with_name("local.cnv").write_text("1 8\n3 102\n")
    assert import_and_load(file)[1].count_cells_by_type() == {"GR2": 144}


def test_conversion_file_is_ignored_unless_header_requires_it(write_lcp):
    file = write_lcp(fuel=3)
    file.with_name("local.cnv").write_text("3 102\n")
    assert import_and_load(file)[1].count_cells_by_type() == {"FBFM3": 144}


GR2_DEFINITIONS = {
    "english": "ENGLISH\n21 LG1 0.100 0 0 1.000 0 dynamic 2000 1800 1500 1.000 15 8000 8000 A lea",
    "no unit line": "\n21\tLG1\t0.1\t0\t0\t1\t0\tDynamic\t2000\t1800\t1500\t1\t15\t8000\t8000\r\n",
    "metric": "METRIC\n21 LG1 0.2242 0 0 2.2417 0 d 65.617 59.055 49.2 30.48 15 18608 18608",
}


def assert_same_rates(fuel, expected):
    for name in "calm_m_per_min", "heat_kj_per_m2", "push_at_1_kmh", "midflame_share":
        actual_value, expected_value = (getattr(each.fuel_type, name) for each in (fuel, expected))
        assert actual_value == pytest.approx(expected_value, rel=0.01)


@pytest.mark.parametrize("layout", GR2_DEFINITIONS)
def test_custom_model_with_standard_parameters_has_standard_rates(write_lcp, tmp_path, layout):
    (tmp_path / "local.fmd").write_text(GR2_DEFINITIONS[layout])
    _, landscape = import_and_load(write_lcp(fuel=21))
    assert landscape.count_cells_by_type() == {"LG1": 144}
    assert_same_rates(get_fuel(landscape), real_fuel("GR2"))


def test_custom_model_in_old_layout_is_static(write_lcp, tmp_path):
    (tmp_path / "local.fmd").write_text("19 0.74 0 0 0 0 3500 1800 1500 1.0 12 8000 8000")
    assert_same_rates(get_fuel(import_and_load(write_lcp(fuel=19))[1]), real_fuel("FBFM1"))


def test_custom_model_takes_conversion_moisture_and_shelter(write_lcp, tmp_path):
    file = write_lcp(fuel=3, cover=60, height=200, FUEL_MODEL_OPTION="CUSTOM_AND_FILE")
    (tmp_path / "local.fmd").write_text(GR2_DEFINITIONS["english"])
    (tmp_path / "local.cnv").write_text("3 21")
    (tmp_path / "local.fms").write_text("0 9 9 9 90 90\n21 3 4 5 30 60")
    fuel = get_fuel(import_and_load(file, fuel_moisture_file=tmp_path / "local.fms")[1])
    expected = real_fuel("GR2", (3, 4, 5, 30, 60)).fuel_type.calm_m_per_min
    assert fuel.fuel_type.calm_m_per_min == pytest.approx(expected, rel=0.01)
    assert fuel.fuel_type.midflame_share == 0.08


def test_two_files_that_define_a_code_require_a_choice(write_lcp, tmp_path):
    file = write_lcp(fuel=21)
    with pytest.raises(InputError, match=r"code 21 .*--custom-fuel-file"):
        import_and_load(file)
    for name in "a.fmd", "b.fmd":
        (tmp_path / name).write_text(GR2_DEFINITIONS["english"].replace("LG1", name[0]))
    with pytest.raises(InputError, match=r"a\.fmd and b\.fmd; choose one with --custom-fuel-file"):
        import_and_load(file)
    _, landscape = import_and_load(file, custom_fuel_file=tmp_path / "b.fmd")
    assert landscape.count_cells_by_type() == {"b": 144}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ENGLISH", "expected at least 1 fuel model"),
        ("21 A 1 0 0 0 0 static 2000 1800 1500 1 15 8000", "line 1: expected 15 values.*got 14"),
        ("7 A 1 0 0 0 0 static 2000 1800 1500 1 15 8000 8000", "FMNum is '7'.*14 to 256"),
        ("21 A 1 0 0 0 0 fixed 2000 1800 1500 1 15 8000 8000", "FMType is 'fixed'"),
        ("21 A 1 0 0 0 0 static 2000 1800 1500 0 15 8000 8000", "line 1: depth_m"),
    ],
)
def test_invalid_custom_model_error_names_file_and_cause(tmp_path, text, cause):
    (tmp_path / "local.fmd").write_text(text)
    with pytest.raises(InputError, match=rf"local\.fmd.*{cause}"):
        read_custom_models(tmp_path / "local.fmd")


@pytest.mark.parametrize("system", ["anderson", "scott-burgan"])
def test_either_us_system_has_all_standard_codes(write_raster, load_toml_scenario, system):
    file = write_raster("f.tif", np.tile(np.int16([0, 102, 2, 102, 10, 95]), (12, 2)))
    for landscape in (
        import_and_load(file, fuel_system=system)[1],
        load_toml_scenario(file, {"fuel_system": system}, format=2).landscape,
    ):
        assert landscape.count_cells_by_type() == {"GR2": 48, "FBFM2": 24, "FBFM10": 24}
        assert landscape.count_cells_by_class()["bare"] == 48
