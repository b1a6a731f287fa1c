"""Rasterisation of roads from a vector file onto a fuel map."""

import dataclasses
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fire_sim.core.validation import InputError
from fire_sim.gis.settings import RasterOptions
from fire_sim.gis.vector.shapes import (
    NoShapesError,
    VectorLayer,
    compute_coverage_mask,
    read_shapes,
)
from fire_sim.world.landscape import NO_DATA, Georeference, Landscape

DEFAULT_WIDTH_M = 6.0
_OSM_CLASS_FIELDS = "highway", "fclass"
"""The field with the road class in OpenStreetMap data, and in Geofabrik's extracts of it."""
_OSM_OTHER_FIELDS = {"waterway", "landuse", "natural", "building", "railway", "boundary", "power"}
_OSM_ROAD_CLASS = re.compile(
    r"(motorway|trunk|primary|secondary|tertiary)(_link)?|unclassified|residential|living_street"
    r"|service|services|track(_grade\d)?|road|busway|raceway|unknown"
)
"""Matches the classes of existing roads that carry vehicles."""


def add_roads(
    landscape: Landscape,
    file: Path,
    options: RasterOptions,
    stored_grid: Georeference,
    notes: list[str],
) -> Landscape:
    """Return `landscape` with a road in each cell that a road of `file` covers.

    A road that is at least half a cell wide replaces the fuel. A narrower road leaves the
    fuel burnable, because otherwise a farm track on a coarse map would stop a crown fire.
    """
    assert landscape.georeference
    omitted_count = 0

    def filter_layer(layer: VectorLayer) -> VectorLayer:
        nonlocal omitted_count
        is_road = _compute_road_mask(layer, is_preselected=bool(options.roads_where))
        omitted_count += int(np.count_nonzero(~is_road))
        return layer.select_shapes(is_road)

    try:
        shapes, _ = read_shapes(file, stored_grid, None, options.roads_where, filter_layer)
    except NoShapesError:
        raise InputError(
            f"{file}: expected roads, got no line or polygon that is one; select features with "
            "--roads-where (roads_where in a scenario file)"
        ) from None
    road_mask = compute_coverage_mask(shapes, stored_grid, landscape.georeference) & (
        landscape.fuel != NO_DATA
    )
    if not road_mask.any():
        raise InputError(
            f"{file}: expected roads to cross the map, got no line on it; "
            "check its CRS and any crop"
        )
    width_m = options.road_width_m or DEFAULT_WIDTH_M
    is_barrier = width_m >= landscape.cell_size_m / 2
    fuel, fuels = landscape.fuel.copy(), dict(landscape.fuels)
    original_indices, road_indices = fuel[road_mask], np.full(256, list(fuels).index("road"))
    for index, (name, fuel_class) in enumerate(landscape.fuels.items()):
        if fuel_class.spread and not is_barrier and index in original_indices:
            road_indices[index] = len(fuels)
            fuels[f"{name} with a road"] = fuel_class.replace(road=True, drivable=True)
    fuel[road_mask] = road_indices[original_indices]
    notes.append(
        f"{file.name}: roads cover {len(original_indices):,} cells. They are {width_m:g} m wide, "
        + ("so they stop fire" if is_barrier else "less than half a cell, so they do not stop fire")
        + " (--road-width-m)."
    )
    if omitted_count:
        notes.append(f"{file.name}: {omitted_count:,} shapes are not roads (--roads-where).")
    return dataclasses.replace(landscape, fuel=fuel, fuels=fuels)


def _compute_road_mask(layer: VectorLayer, is_preselected: bool) -> NDArray[np.bool_]:
    """Return which shapes of `layer` are roads. Points never are.

    Unless the user has selected the features, OpenStreetMap data is filtered by road class, and
    in other data polygons are roads only if the layer has no lines.
    """
    types = np.array([shape.geom_type for shape in layer.shapes], str)
    is_road: NDArray[np.bool_] = types != "Point"
    if is_preselected:
        return is_road
    if field := next((name for name in _OSM_CLASS_FIELDS if name in layer.fields), None):
        classes, tunnels = layer.fields[field], layer.fields.get("tunnel", [None] * len(types))
        is_road &= np.array(
            [
                bool(_OSM_ROAD_CLASS.fullmatch(str(road_class))) and tunnel not in ("yes", "T")
                for road_class, tunnel in zip(classes, tunnels, strict=True)
            ],
            bool,
        )
        return is_road
    for name in _OSM_OTHER_FIELDS & layer.fields.keys():
        is_road &= np.array([not isinstance(value, str) for value in layer.fields[name]], bool)
    is_line = is_road & (types != "Polygon")
    return is_line if is_line.any() else is_road
