"""Importing and exporting a large raster, and the cost of an episode against the map's area."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from esp_fire.control.flank import Flank
from esp_fire.training.evaluator import Evaluator
from experiments.bench.costs import get_peak_memory_mb, measure_cpu_seconds, run_in_new_process
from fire_sim import SCENARIOS, Landscape, RandomLandscape, Scenario, draw, record_episode
from fire_sim.gis import export_episode, import_landscape
from fire_sim.gis.optional_imports import Affine, rasterio
from fire_sim.jit import Array

SMALL_MAP_SIZE, LARGE_MAP_SIZE = 400, 4000
FIRE_COUNT, ROUND_COUNT = 100, 3
FBP_CODES = np.array([31, 21, 2, 102, 101], np.int16)
PROJECTED_GEOREFERENCE = "EPSG:32630", Affine(10, 0, 480_000, 0, -10, 4_400_000)
GEOGRAPHIC_GEOREFERENCE = "EPSG:4326", Affine(1e-4, 0, -3, 0, -1e-4, 40)
RASTER_FORMATS = {
    "GeoTIFF": ("tif", *PROJECTED_GEOREFERENCE),
    "GeoTIFF in degrees": ("tif", *GEOGRAPHIC_GEOREFERENCE),
    "ASCII": ("asc", *PROJECTED_GEOREFERENCE),
}


def create_layers(map_size: int) -> tuple[Array, Array]:
    """Return fuel and elevation layers, whose centre is the same for any `map_size`."""
    fuel = RandomLandscape(size=SMALL_MAP_SIZE).sample_landscape(np.random.default_rng(0)).fuel
    wave = 8 * np.sin((np.arange(map_size, dtype=np.float32) - map_size // 2) / 15)
    return np.pad(fuel, (map_size - SMALL_MAP_SIZE) // 2, "wrap"), np.add.outer(wave, wave) + 100


def write_rasters(
    directory: Path, raster_format: str = "GeoTIFF", map_size: int = LARGE_MAP_SIZE
) -> None:
    """Write fuel and elevation rasters of `map_size` cells a side into `directory`."""
    (fuel, elevation), (suffix, crs, transform) = (
        create_layers(map_size),
        RASTER_FORMATS[raster_format],
    )
    directory.mkdir(exist_ok=True)
    for stem, values in ("fuels", FBP_CODES[fuel]), ("elevation", elevation.astype(np.int16)):
        file = directory / f"{stem}.{suffix}"
        with rasterio.open(
            file, "w", None, map_size, map_size, 1, crs, transform, "int16"
        ) as dataset:
            dataset.write(values, 1)


def time_import_and_export(directory: Path) -> dict[str, float]:
    """Import the rasters in `directory`, export an episode, and return the time and memory."""
    start_time = time.process_time()
    imported = import_landscape(directory, directory / "map.toml", fuel_system="fbp", pace=0.12)
    seconds = time.process_time() - start_time
    recording = record_episode(draw(imported.scenario.with_fixed_ignition()), Flank())
    return {
        "import, seconds": seconds,
        "export, seconds": measure_cpu_seconds(partial(export_episode, recording, directory)),
        "peak MB": get_peak_memory_mb(),
    }


def time_raster_formats() -> dict[str, dict[str, float]]:
    """Measure import and export of a small GeoTIFF, and of a large raster in each format."""
    metrics = {}
    for raster_format, map_size in (
        ("GeoTIFF", SMALL_MAP_SIZE),
        *((raster_format, LARGE_MAP_SIZE) for raster_format in RASTER_FORMATS),
    ):
        with tempfile.TemporaryDirectory() as directory:
            run_in_new_process(write_rasters, Path(directory), raster_format, map_size)
            metrics[f"{raster_format}, {map_size:,} a side"] = run_in_new_process(
                time_import_and_export, Path(directory)
            )
    return metrics


def time_episodes() -> dict[str, dict[str, float]]:
    """Compare the CPU time of the same episodes on a small and a large map."""

    def create_scenario(map_size: int, has_hills: bool) -> Scenario:
        fuel, elevation = create_layers(map_size)
        # Noise depends on the cell index, so the fires match on both maps only with noise=0.
        landscape = Landscape(fuel, elevation_m=elevation if has_hills else None)
        return SCENARIOS["pair"].replace(landscape=landscape, noise=0, pace=0.2)

    def run_episodes(evaluator: Evaluator, scenario: Scenario) -> list[int]:
        return [
            evaluator.run_episode(Flank(), draw(scenario, index)).damage
            for index in range(FIRE_COUNT)
        ]

    metrics = {}
    for has_hills in False, True:
        costs, damage = [], []
        for map_size in SMALL_MAP_SIZE, LARGE_MAP_SIZE:
            job = partial(run_episodes, Evaluator(1), create_scenario(map_size, has_hills))
            damage.append(job())
            costs.append(measure_cpu_seconds(job, ROUND_COUNT) / FIRE_COUNT)
        equal_count = sum(small == large for small, large in zip(*damage, strict=True))
        metrics[f"a fire on {'hills' if has_hills else 'flat ground'}"] = {
            "milliseconds, small": 1000 * costs[0],
            "milliseconds, large": 1000 * costs[1],
            "ratio": costs[1] / costs[0],
            "share with the same damage": equal_count / FIRE_COUNT,
        }
    return metrics


def run_benchmark() -> dict[str, dict[str, float]]:
    return time_raster_formats() | time_episodes()
