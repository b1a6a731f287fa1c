"""Import of fuel codes, lookup tables, multi-band rasters and canopies."""

import numpy as np
import pyrothermel
import pytest
import rasterio
import rasterio.shutil
from affine import Affine

from fire_sim import FUELS, InputError, Weather, load_scenario
from fire_sim.gis import import_landscape, real_fuel
from fire_sim.gis.fuels.canopy import compute_wind_fraction
from fire_sim.gis.importer.preview import create_preview
from fire_sim.render.marks import create_legend_entries
from fire_sim.render.scene import Scene

HEADER = "grid_value, export_value, descriptive_name, fuel_type\n"
LANDFIRE_BAND_NAMES = (
    "US_ELEV2020 US_SLPD2020 US_ASP2020 US_220F40_22 US_220CC_22 US_220CH_22 US_220CBH_22"
)


@pytest.fixture
def import_and_load(tmp_path, no_preview):
    """Return a function that imports a landscape and reloads it from its scenario file."""

    def run_import(path=tmp_path, **options):
        imported = import_landscape(path, tmp_path / "out.toml", **options)
        landscape = load_scenario(imported.file).landscape
        assert dict(landscape.fuels) == dict(imported.landscape.fuels)
        return landscape

    return run_import


def create_stripes(*codes):
    """Return a raster with a stripe of 12 x 4 cells for each of `codes`."""
    return np.tile(np.repeat(codes, 4), (12, 1)).astype(np.int16)


def get_stripe_names(landscape):
    return [list(landscape.fuels)[index] for index in landscape.fuel[0, ::4]]


def get_stripe_fuels(landscape):
    return [landscape.fuels[name] for name in get_stripe_names(landscape)]


def create_forest_stack():
    """Return FARSITE bands of open grass, open litter, and litter under 20 m trees at 60% cover."""
    fuel = create_stripes(102, 186, 186)
    elevation = 900 + np.indices(fuel.shape)[1]
    cover, height = create_stripes(0, 0, 60), create_stripes(0, 0, 200)
    return np.array([elevation, 0 * fuel, 0 * fuel, fuel, cover, height, height, cover], np.int16)


FOREST_FUEL_NAMES = ["GR2", "TL6", "TL6 in 8% of the wind"]


@pytest.mark.parametrize(
    ("system", "codes", "names"),
    [
        ("fbp", (2, 31, 425, 970, 102), ["C-2", "O-1a", "M-1 (25%)", "M-3/M-4 (70%)", "water"]),
        ("anderson", (1, 10, 99), ["FBFM1", "FBFM10", "bare"]),
        ("scott-burgan", (102, 204, 98), ["GR2", "SB4", "water"]),
        ("kitral", (1, 6, 14), ["grass", "shrub", "trees"]),
        ("portugal", (232, 234, 211), ["grass", "shrub", "trees"]),
        ("worldcover", (30, 20, 10), ["grass", "shrub", "trees"]),
    ],
)
def test_import_uses_real_types_if_system_has_them(
    write_raster, import_and_load, system, codes, names
):
    write_raster("fuels.tif", create_stripes(*codes))
    landscape = import_and_load(fuel_system=system)
    assert get_stripe_names(landscape) == names
    assert get_stripe_fuels(landscape) == [FUELS.get(name) or real_fuel(name) for name in names]
    classes = import_and_load(fuel_system=system, no_real_types=True)
    assert dict(classes.fuels) == FUELS
    assert classes.count_cells_by_class() == landscape.count_cells_by_class()


def test_import_notes_that_fuel_classes_are_uncalibrated(write_raster, tmp_path, no_preview):
    file = write_raster("f.tif", create_stripes(1, 6))
    imported = import_landscape(file, tmp_path / "out.toml", fuel_system="kitral")
    assert any("not calibrated" in note for note in imported.assumed)


def test_scenario_file_uses_real_types_only_if_enabled(write_raster, load_toml_scenario):
    file = write_raster("f.tif", create_stripes(2, 13, 31))
    assert get_stripe_names(load_toml_scenario(file).landscape) == ["trees", "trees", "grass"]
    assert get_stripe_names(load_toml_scenario(file, codes={"2": "c2"}).landscape) == [
        "C-2",
        "trees",
        "grass",
    ]
    with_real_types = load_toml_scenario(file, {"real_types": True}, codes={"13": "trees"})
    assert get_stripe_names(with_real_types.landscape) == ["C-2", "trees", "O-1a"]
    assert get_stripe_names(load_toml_scenario(file, format=1).landscape) == [
        "trees",
        "trees",
        "grass",
    ]
    assert get_stripe_names(load_toml_scenario(file, format=2).landscape) == [
        "C-2",
        "D-1/D-2",
        "O-1a",
    ]
    custom = load_toml_scenario(file, codes={"2": "C-2"}, fuels={"C-2": {"spread": 0.4}})
    assert get_stripe_fuels(custom.landscape)[0] == FUELS["grass"].replace(spread=0.4)


def test_real_type_overrides_apply_and_ineffective_ones_fail(write_raster, load_toml_scenario):
    file, real = write_raster("f.tif", create_stripes(2, 3)), {"real_types": True}
    fuels = {"C-2": {"cutting": 0.2}, "bog": {"like": "C-1", "drivable": False}}
    assert get_stripe_fuels(
        load_toml_scenario(file, real, codes={"3": "bog"}, fuels=fuels).landscape
    ) == [
        real_fuel("C-2").replace(cutting=0.2),
        real_fuel("C-1").replace(drivable=False),
    ]
    with pytest.raises(InputError, match=r"\[fuels.trees\] would change nothing"):
        load_toml_scenario(file, real, fuels={"trees": {"cutting": 0.2}})
    with pytest.raises(InputError, match="C-2 has rates of its own"):
        load_toml_scenario(file, real, fuels={"C-2": {"spread": 2}})


@pytest.mark.parametrize("as_table", [False, True])
def test_prometheus_lookup_table_is_read(write_raster, import_and_load, tmp_path, as_table):
    file, lut = write_raster("fuels.tif", create_stripes(102, 116, 118)), tmp_path / "fuels.lut"
    lut.write_text(HEADER + "102,102,Spruce,C-2\n116,116,Grass,O-1a\n118,118,Water,Non-fuel\n")
    assert get_stripe_names(
        import_and_load(file, table=lut) if as_table else import_and_load()
    ) == ["C-2", "O-1a", "water"]


@pytest.mark.parametrize(
    ("code", "row", "name"),
    [
        (5, "Mixed,M-1 (05 PC)", "M-1 (5%)"),
        (5, "Mixed,M-1/2 (25 PC)", "M-1/M-2 (25%)"),
        (5, "Mixed,m3_30", "M-3 (30%)"),
        (5, "Mixed,M-1/2", "M-1/M-2"),
        (5, "Mixedwood (75% Conifer),M-2", "M-2 (75%)"),
        (435, "Mixed,M-1", "M-1 (35%)"),
        (5, "Grass,O1A", "O-1a"),
        (5, ",Non-Fuel", "bare"),
        (5, "Lake,Non-Fuel", "water"),
    ],
)
def test_lookup_table_accepts_alternative_type_spellings(
    write_raster, import_and_load, tmp_path, code, row, name
):
    write_raster("fuels.tif", create_stripes(2, code))
    (tmp_path / "lookup.csv").write_text(f"{HEADER}2,2,Spruce,C-2\n{code},{code},{row}\n")
    assert get_stripe_names(import_and_load()) == ["C-2", name]


def test_custom_table_accepts_classes_and_types(write_raster, import_and_load, tmp_path):
    (tmp_path / "custom.csv").write_text("code,fuel_type,class\n2,C-2,shrub\n3,,gr2")
    file = write_raster("f.tif", create_stripes(1, 2, 3))
    landscape = import_and_load(file, fuel_system="fbp", table=tmp_path / "custom.csv")
    assert get_stripe_names(landscape) == ["C-1", "shrub", "GR2"]


def test_unknown_type_does_not_fall_back_to_its_code(write_raster, import_and_load, tmp_path):
    (tmp_path / "lookup.csv").write_text(HEADER + "2,2,Spruce,C-2\n3,3,Beetle kill,C-3 MPB\n")
    write_raster("fuels.tif", create_stripes(2, 31))
    assert get_stripe_names(import_and_load()) == ["C-2", "O-1a"]
    write_raster("fuels.tif", create_stripes(2, 3))
    with pytest.raises(InputError, match=r"code 3 \(48 cells\) is 'C-3 MPB' in lookup.csv"):
        import_and_load()


def test_portuguese_codes_take_precedence_over_placeholder_names(
    write_raster, import_and_load, tmp_path
):
    write_raster("fuels.tif", create_stripes(211, 214, 221, 234))
    table = tmp_path / "portugal_lookup_table.csv"
    table.write_text(HEADER + "211,211,Conifer,GR4\n214,214,Eucalyptus,GR1\n221,221,Oak,GR5\n")
    assert get_stripe_names(import_and_load()) == ["trees", "trees", "trees", "shrub"]
    table.rename(tmp_path / "lookup.csv")
    with pytest.raises(InputError, match=r"--fuel-system portugal\|scott-burgan"):
        import_and_load()
    assert get_stripe_names(import_and_load(fuel_system="portugal")) == [
        "trees",
        "trees",
        "trees",
        "shrub",
    ]


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (None, range(8)),
        ([f"Band_{n}" for n in range(1, 9)], range(8)),
        (["Band_1", "Band_2", "Band_3", "FBFM40", "Band_5", "Band_6"], range(6)),
        (LANDFIRE_BAND_NAMES.split(), range(7)),
        (["LF2024_CH", "LF2024_FBFM40", "LF2020_Elev", "LF2024_CC"], (5, 3, 0, 4)),
        (["Forest", "risk", "canopy_cover", "DEM", "Canopy height"], (3, 1, 4, 0, 5)),
        (["US_220F13_22", "US_220F40_22", "ELEV", "CC", "CH"], (1, 3, 0, 4, 5)),
    ],
)
def test_stack_provides_fuel_elevation_and_canopy(write_raster, import_and_load, names, order):
    stack = create_forest_stack()
    landscape = import_and_load(
        write_raster("f.tif", stack[list(order)], descriptions=names), fuel_system="scott-burgan"
    )
    assert get_stripe_names(landscape) == FOREST_FUEL_NAMES
    assert get_stripe_fuels(landscape)[2].fuel_type.midflame_share == 0.08
    np.testing.assert_array_equal(landscape.elevation_m, stack[0])


@pytest.mark.parametrize("names", [None, ["veg", "risk", "elevation", "azimuth", "slope"]])
def test_stack_with_unknown_band_order_requires_fuel_band(write_raster, import_and_load, names):
    file = write_raster("f.tif", create_forest_stack()[[3, 1, 0, 3, 2]], descriptions=names)
    with pytest.raises(InputError, match="--fuel-band"):
        import_and_load(file, fuel_system="scott-burgan")
    assert get_stripe_names(import_and_load(file, fuel_system="scott-burgan", fuel_band=1)) == [
        "GR2",
        "TL6",
        "TL6",
    ]


def test_elevation_band_is_found_in_separate_stack(write_raster, import_and_load):
    stack = create_forest_stack()
    elevation = write_raster("e.tif", stack[[1, 0]], descriptions=["slope", "elevation"])
    landscape = import_and_load(
        write_raster("f.tif", stack[3]), fuel_system="scott-burgan", elevation=elevation
    )
    np.testing.assert_array_equal(landscape.elevation_m, stack[0])


def test_canopy_is_found_in_landfire_directory(write_raster, import_and_load):
    for layer, band in {"Elev": 0, "F40": 3, "CC": 4, "CH": 5, "CBH": 6}.items():
        write_raster(f"LC22_{layer}_230.tif", create_forest_stack()[band])
    assert get_stripe_names(import_and_load(fuel_system="scott-burgan")) == FOREST_FUEL_NAMES
    assert get_stripe_names(import_and_load(fuel_system="scott-burgan", no_canopy=True)) == [
        "GR2",
        "TL6",
        "TL6",
    ]
    coarse = import_and_load(fuel_system="scott-burgan", crop=(0, 4, 12, 8), cell_size=120)
    assert [list(coarse.fuels)[index] for index in coarse.fuel[0]] == FOREST_FUEL_NAMES[1:]


def test_canopy_height_with_ambiguous_unit_is_rejected(write_raster, import_and_load):
    stack = create_forest_stack()
    file, cover = write_raster("f.tif", stack[3]), write_raster("c.tif", stack[4] / 100)
    options = {"canopy_cover": cover, "canopy_height": write_raster("h.tif", stack[5] // 10)}
    with pytest.raises(InputError, match=r"h\.tif: .*up to 20.*--canopy-height-unit"):
        import_and_load(file, fuel_system="scott-burgan", **options)
    landscape = import_and_load(file, fuel_system="scott-burgan", canopy_height_unit="m", **options)
    assert get_stripe_names(landscape) == FOREST_FUEL_NAMES


@pytest.mark.parametrize("cell_size", [None, 15.24])
def test_lcp_file_in_feet_loads_without_prj_file(
    write_raster, import_and_load, tmp_path, cell_size
):
    stack = create_forest_stack()
    stack[4], stack[5] = create_stripes(99, 0, 3), create_stripes(0, 0, 660)
    source = write_raster("f.tif", stack, Affine(100, 0, 6e6, 0, -100, 2e6), "EPSG:2227")
    units = {"ELEVATION_UNIT": "FEET", "CANOPY_HT_UNIT": "FEET", "CANOPY_COV_UNIT": "CATEGORIES"}
    rasterio.shutil.copy(source, tmp_path / "f.lcp", "LCP", LINEAR_UNIT="FOOT", **units)
    for sidecar in "f.prj", "f.lcp.aux.xml":
        (tmp_path / sidecar).unlink(missing_ok=True)
    landscape = import_and_load(tmp_path / "f.lcp", fuel_system="scott-burgan", cell_size=cell_size)
    assert landscape.cell_size_m == pytest.approx(cell_size or 30.48)
    assert landscape.shape == ((24, 24) if cell_size else (12, 12))
    assert np.diff(landscape.elevation_m)[3, 3] / landscape.cell_size_m == pytest.approx(0.01, 0.01)
    assert get_stripe_names(landscape)[:: 2 if cell_size else 1] == FOREST_FUEL_NAMES


@pytest.mark.parametrize(("cover", "height_m"), [(20, 3), (45, 12), (90, 40)])
def test_wind_fraction_matches_behave(cover, height_m):
    behave = pyrothermel.PyrothermelRun(
        pyrothermel.FuelModel.from_existing(186),
        pyrothermel.MoistureScenario.from_existing(2, 2),
        1,
        wind_input_mode="ten_meter",
        canopy_cover=cover / 100,
        canopy_height=height_m,
        canopy_ratio=1,
    )
    expected = behave.run_surface_fire_in_direction_of_max_spread()["midflame_windspeed"]
    assert compute_wind_fraction(np.array([cover]), np.array([height_m])) == pytest.approx(
        expected, 1e-3
    )


def test_fuel_moisture_comes_from_option_or_file(write_raster, import_and_load, tmp_path):
    write_raster("fuels.tif", create_stripes(102, 186))
    dry, damp = (3, 4, 5, 30, 60), (9, 10, 11, 90, 120)
    configured = import_and_load(fuel_system="scott-burgan", fuel_moisture=dry)
    assert get_stripe_fuels(configured) == [real_fuel("GR2", dry), real_fuel("TL6", dry)]
    with pytest.raises(InputError, match=r"fuel_moisture\.0: .*greater than or equal to 1"):
        import_and_load(fuel_system="scott-burgan", fuel_moisture=np.divide(dry, 100).tolist())
    (tmp_path / "june.fms").write_text("0 3 4 5 30 60\r\n186\t9 10 11 90 120\r\n")
    assert get_stripe_fuels(import_and_load(fuel_system="scott-burgan")) == [
        get_stripe_fuels(configured)[0],
        real_fuel("TL6", damp),
    ]
    assert get_stripe_fuels(
        import_and_load(fuel_system="scott-burgan", fuel_moisture=dry)
    ) == get_stripe_fuels(configured)
    for text, cause in ("186 9 10 11 90 120", "no row for fuel model 102"), ("0 3", "each row is"):
        (tmp_path / "june.fms").write_text(text)
        with pytest.raises(InputError, match=rf"june\.fms: .*{cause}"):
            import_and_load(fuel_system="scott-burgan")


def test_moisture_and_canopy_require_us_models(write_raster, import_and_load):
    file = write_raster("f.tif", create_stripes(2))
    for options in (
        {"fuel_moisture": (6, 7, 8, 60, 90)},
        {"canopy_cover": file, "canopy_height": file},
    ):
        with pytest.raises(InputError, match="no code is a US fuel model"):
            import_and_load(file, fuel_system="fbp", **options)


def test_resampling_counts_types_of_one_class_together(write_raster, import_and_load):
    block = np.array([[101, 101, 101], [101, 2, 2], [1, 3, 4]], np.int16)
    landscape = import_and_load(
        write_raster("f.tif", np.tile(block, (9, 9))), fuel_system="fbp", cell_size=90
    )
    assert landscape.count_cells_by_type() == {"C-2": 81}


def test_legend_lists_classes_and_not_types(write_raster, load_toml_scenario):
    landscape = load_toml_scenario(
        write_raster("f.tif", create_stripes(31, 31, 1, 2, 3, 102, -9999)), format=2
    ).landscape
    unburnt = np.full(landscape.shape, np.nan, np.float32)
    scene = Scene(landscape, (Weather(),), unburnt, unburnt, end_min=1)
    assert list(create_legend_entries([(scene, np.s_[:, :])]))[2:] == [
        "trees",
        "grass",
        "water",
        "no data",
    ]


def test_preview_lists_types_under_their_classes(write_raster, load_toml_scenario):
    scenario = load_toml_scenario(
        write_raster("f.tif", create_stripes(1, 2, 2, 3, 4, 5, 31, 31)), {"real_types": True}
    )
    labels = [text.get_text() for text in create_preview(scenario).axes[0].get_legend().get_texts()]
    assert labels[-2:] == ["grass, 25.0%\nO-1a", "trees, 75.0%\nC-2, C-1, C-3, 2 more"]
