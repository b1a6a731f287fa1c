"""GeoTIFF encoding of per-cell values."""

from collections.abc import Mapping

import numpy as np

from fire_sim.core.outputs import FileType, create_file_type
from fire_sim.gis.optional_imports import Affine, rasterio
from fire_sim.gis.raster.datasets import warp_values
from fire_sim.jit import Array
from fire_sim.render import colours
from fire_sim.world.landscape import Georeference, Landscape

ClassTable = Mapping[int, tuple[str, str]]
"""A mapping from raster values to class names and colours."""


def encode_geotiff(
    values: Array,
    landscape: Landscape,
    nodata: float,
    title: str,
    classes: ClassTable | None = None,
) -> bytes:
    """Return `values` as a GeoTIFF on the grid of the landscape's source raster.

    `nodata` marks missing cells, `title` is the band description, and `classes` adds a colour map.
    """
    grid = get_export_grid(landscape)
    if landscape.source_grid:
        values = warp_values(
            np.ascontiguousarray(values), grid, landscape.source_grid, "nearest", nodata
        )
        grid = landscape.source_grid
    with rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            height=grid.shape[0],
            width=grid.shape[1],
            count=1,
            dtype=values.dtype,
            crs=grid.crs,
            transform=Affine(*grid.transform),
            nodata=nodata,
            compress="deflate",
        ) as dataset:
            dataset.set_band_description(1, title)
            if classes:
                class_colours = colours.to_rgb(*(colour for _, colour in classes.values())).astype(
                    int
                )
                dataset.write_colormap(
                    1, dict(zip(classes, map(tuple, class_colours), strict=True))
                )
                dataset.update_tags(1, **{name: code for code, (name, _) in classes.items()})
            dataset.write(values, 1)
        return bytes(memory.read())


def create_geotiff_file_type(title: str) -> FileType:
    """Return the file type of the GeoTIFFs that `encode_geotiff` writes with `title`."""
    return create_file_type(f"a GeoTIFF of {title}", b"II", f'role="description">{title}<'.encode())


def get_export_grid(landscape: Landscape) -> Georeference:
    """Return the landscape's georeference, or a local grid in metres from its lower left corner."""
    cell_size_m, row_count = landscape.cell_size_m, landscape.shape[0]
    local_grid = Georeference(
        shape=landscape.shape,
        transform=(cell_size_m, 0, 0, 0, -cell_size_m, row_count * cell_size_m),
    )
    return landscape.georeference or local_grid
