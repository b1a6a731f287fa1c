"""Output of per-cell values as a `.npy` file or a GeoTIFF."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fire_sim.core.outputs import FileType, open_output, validate_output_path
from fire_sim.core.validation import InputError
from fire_sim.jit import Array
from fire_sim.world.landscape import Landscape

ARRIVAL_TITLE = "arrival in minutes"
PROBABILITY_TITLE = "burn probability"


def save_map(values: Array, landscape: Landscape, path: Path, title: str) -> None:
    """Write float32 `values` by (row, col), with NaN for no data. GeoTIFF needs the extra `gis`."""
    with open_output(path, _create_map_file_type(path, title)) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, values)
        else:
            from fire_sim.gis.export.geotiff import encode_geotiff

            file.write(encode_geotiff(values, landscape, np.nan, title))


def check_map_path(path: Path, title: str, inputs: Iterable[Path] = ()) -> None:
    """Raise `InputError` unless a map with `title` may be saved at `path`, without writing it."""
    validate_output_path(path, _create_map_file_type(path, title), inputs)


def _create_map_file_type(path: Path, title: str) -> FileType:
    """Return the file type of a map with `title`, in the format that the suffix of `path` names."""
    if path.suffix.lower() in (".tif", ".tiff"):
        from fire_sim.gis.export.geotiff import create_geotiff_file_type

        return create_geotiff_file_type(title)
    if path.suffix.lower() != ".npy":
        raise InputError(f"{path}: expected the suffix .npy or .tif for a map, got {path.suffix!r}")

    def is_matching_map(path: Path) -> bool:
        """Identify the map by its value range, because a .npy file stores no title."""
        try:
            values = np.lib.format.open_memmap(path, "r")
        except ValueError:
            return False
        if values.dtype != np.float32 or values.ndim != 2 or not values.size:
            return False
        minimum, maximum = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
        return bool(minimum == 0 if title == ARRIVAL_TITLE else 0 <= minimum <= maximum <= 1)

    return FileType(f"a map of {title}", is_matching_map)
