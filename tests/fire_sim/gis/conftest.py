import shutil
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import rasterio
import tomli_w
from affine import Affine

from fire_sim import load_scenario

DEFAULT_TRANSFORM = Affine(30, 0, 500_000, 0, -30, 4_400_000)


@pytest.fixture
def case_directory(tmp_path):
    """Return a writable copy of a small Cell2Fire case with the scenario file `valley.toml`."""
    return shutil.copytree(Path(__file__).with_name("samples"), tmp_path / "case")


@pytest.fixture
def write_raster(tmp_path):
    """Return a function that writes an array of one or more bands as a GeoTIFF."""

    def write_file(
        name, values, transform=DEFAULT_TRANSFORM, crs="EPSG:32630", descriptions=None, **profile
    ):
        bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
        count, height, width = bands.shape
        with rasterio.open(
            tmp_path / name,
            "w",
            "GTiff",
            width,
            height,
            count,
            crs,
            transform,
            bands.dtype,
            **profile,
        ) as dataset:
            dataset.write(bands)
            dataset.descriptions = descriptions or dataset.descriptions
        return tmp_path / name

    return write_file


@pytest.fixture
def load_toml_scenario(tmp_path):
    """Return a function that writes and loads a scenario file. `fuel` is a raster of FBP codes."""

    def write_and_load(fuel=None, landscape=None, **keys):
        defaults = {"fuel": str(fuel), "fuel_system": "fbp"} if fuel else {}
        file = tmp_path / "scenario.toml"
        file.write_text(tomli_w.dumps(keys | {"landscape": defaults | (landscape or {})}))
        return load_scenario(file)

    return write_and_load


@pytest.fixture
def no_preview(monkeypatch):
    """Mock the preview, which takes far longer than importing a small map."""
    monkeypatch.setattr("fire_sim.gis.importer.pipeline.create_preview", MagicMock())


@pytest.fixture
def write_table(tmp_path):
    """Return a function that writes text to `table.csv`."""

    def write_file(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_text(text, encoding)
        return tmp_path / "table.csv"

    return write_file
