"""The benchmark on a directory of maps."""

import json
import math

import numpy as np
import pytest

import esp_fire
from esp_fire.cli import main
from esp_fire.study import benchmark as benchmark_module
from esp_fire.study.execution import backends
from esp_fire.study.maps import find_maps, import_maps
from fire_sim import InputError, load_scenario

pytestmark = pytest.mark.usefixtures("no_figures")


def write_case(directory, code, size=60, **tables):
    """Write a case with one fuel `code`, and each of `tables` as a CSV file."""
    directory.mkdir(parents=True)
    header = f"ncols {size}\nnrows {size}\nxllcorner 0\nyllcorner 0\ncellsize 30"
    np.savetxt(
        directory / "fuels.asc", np.full((size, size), code), "%d", header=header, comments=""
    )
    for name, text in tables.items():
        (directory / f"{name}.csv").write_text(text)


def test_maps_are_found_at_any_depth(tmp_path):
    expected = ["a/b/one.lcp", "a/b/two.LCP", "case", "case/nested", "landfire"]
    files = (
        "case/fuels.asc",
        "case/nested/Forest.asc",
        ".hidden/fuels.asc",
        "other/x.tif",
        "other/y.tif",
    )
    landfire = "landfire/fuel/LC22_F40_230.tif", "landfire/height/LC20_Elev_220.tif"
    for name in *expected[:2], *files, *landfire:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "case/loop").symlink_to(tmp_path)
    warnings = []
    sources = [source for source, _ in find_maps(tmp_path, None, warnings)]
    assert sources == [tmp_path / name for name in expected]
    assert len(warnings) == 1
    assert "x.tif, y.tif" in warnings[0]


def test_options_apply_only_to_maps_that_need_them(tmp_path):
    maps = tmp_path / "maps"
    write_case(maps / "lookup", 2, fbp_lookup_table="grid_value,fuel_type\n2,C-2\n")
    write_case(maps / "plain", 2, fuel_codes="not,a\ntable,file\n")
    write_case(maps / "custom", 21, fuel_codes="code,class\n21,FBFM1\n")
    write_case(maps / "unknown", 77)
    imported = import_maps(maps, tmp_path / "out", "anderson", reserved_names=["plain"])
    fuels = {
        name: set(load_scenario(file).landscape.count_cells_by_type())
        for name, file in imported.files.items()
    }
    assert fuels == {"custom": {"FBFM1"}, "lookup": {"C-2"}, "plain-map": {"FBFM2"}}
    assert "code 77" in imported.errors["unknown"]


def test_benchmark_scores_maps_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(benchmark_module, "REFERENCE_CONTROLLERS", ("flank",))
    write_case(tmp_path / "maps/gale", 1)
    write_case(tmp_path / "maps/south/hill", 2, size=70)
    command = [
        *("benchmark", "constant", "--maps", str(tmp_path / "maps"), "--fuel-system=anderson"),
        *("--fires=4", "--jobs=1", "--json", "--out", str(tmp_path / "out")),
    ]
    assert main(command) == 0
    output = json.loads(capsys.readouterr().out)
    assert list(output["scenarios"]) == ["gale-map", "south-hill"]
    ratios = []
    for name, scores in output["scenarios"].items():
        file = tmp_path / "out/imported-maps" / f"{name}.toml"
        loss, flank_loss = (esp_fire.evaluate(item, file, 4).loss for item in ("constant", "flank"))
        ratios.append(loss / flank_loss)
        assert scores["constant"]["loss_ratio"] == pytest.approx(ratios[-1])
    mean = output["means"]["maps"]["constant"]
    assert mean["loss_ratio"] == pytest.approx(math.prod(ratios) ** 0.5)
    assert mean["loss_ratio_low"] < mean["loss_ratio"] < mean["loss_ratio_high"]

    monkeypatch.setattr(backends, "execute_job", None)
    write_case(tmp_path / "maps/broken", 77)
    with pytest.raises(SystemExit, match="1"):
        main(command)
    out, error = capsys.readouterr()
    assert json.loads(out)["means"] == output["means"]
    assert "broken was not imported" in error


def test_invalid_options_are_rejected(tmp_path):
    (tmp_path / "empty").mkdir()
    write_case(tmp_path / "maps/one", 1)
    for options, message in (
        ({"maps": tmp_path / "missing"}, "maps must be a directory"),
        ({"maps": tmp_path / "empty"}, "found none"),
        ({"maps": tmp_path / "maps"}, "(?s)can be imported.*--fuel-system"),
        ({"maps": tmp_path / "maps", "table": "codes.csv"}, "table must be a file"),
        ({"maps": tmp_path / "maps", "out": tmp_path}, "choose an empty directory"),
        ({"fuel_system": "fbp"}, "require maps"),
    ):
        with pytest.raises(InputError, match=message):
            esp_fire.benchmark(**options)
