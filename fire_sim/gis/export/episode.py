"""The `esp-fire export` pipeline: writes one episode as GeoJSON and GeoTIFF files."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fire_sim.core.files import write_files_atomically
from fire_sim.core.outputs import FileType, validate_output_path
from fire_sim.episode.outcomes import Recording
from fire_sim.gis.export.geotiff import create_geotiff_file_type, encode_geotiff, get_export_grid
from fire_sim.gis.export.map_files import ARRIVAL_TITLE
from fire_sim.gis.raster.coordinates import WGS84, has_earth_crs, reproject_points, transform_to_xy
from fire_sim.jit import Array
from fire_sim.render import colours
from fire_sim.render.recording_layers import (
    compute_cut_minutes,
    find_recorded_spot_fires,
    get_last_minute,
    get_values_at_risk,
)
from fire_sim.world.fuels import FUELS
from fire_sim.world.landscape import NO_DATA, Georeference

UNBURNT, BURNT, BURNING, FIRELINE = range(4)
STATES = {
    UNBURNT: ("unburnt", FUELS["grass"].colour),
    BURNT: ("burnt", colours.ASH[0]),
    BURNING: ("burning", colours.FLAMES[1]),
    FIRELINE: ("fireline", colours.FIRELINE),
}

Feature = dict[str, Any]


def _create_geojson_file_type(name: str, *required_keys: str) -> FileType:
    """Return the file type of GeoJSON files whose features all have `required_keys`."""

    def matches_file(path: Path) -> bool:
        try:
            features = json.loads(path.read_bytes())["features"]
            return all({*required_keys} <= feature["properties"].keys() for feature in features)
        except ValueError, KeyError, TypeError, AttributeError:
            return False

    return FileType(f"a file of {name}", matches_file)


_FINAL_STATE_TITLE = "final state"
_FILE_TYPES = {
    "firelines.geojson": _create_geojson_file_type("firelines", "crew", "start_min"),
    "subgoals.geojson": _create_geojson_file_type("subgoals", "crew", "order"),
    "arrival_min.tif": create_geotiff_file_type(ARRIVAL_TITLE),
    "final_state.tif": create_geotiff_file_type(_FINAL_STATE_TITLE),
    "values.geojson": _create_geojson_file_type("values at risk", "worth", "lost_min"),
    "spot_fires.geojson": _create_geojson_file_type("spot fires", "spot", "minute"),
}


def export_episode(recording: Recording, out: str | Path) -> list[Path]:
    """Write six GIS files for `recording` into the directory `out`, and return their paths.

    Times are minutes since ignition. Rasters are in the source's CRS, and GeoJSON is in longitude
    and latitude, as its standard requires. If the source has no CRS, both keep the source's
    coordinates and declare no CRS.
    """
    check_export_directory(output_directory := Path(out))
    landscape = recording.incident.landscape
    grid = get_export_grid(landscape)
    contents = (
        _encode_geojson(_iterate_fireline_features(recording, grid)),
        _encode_geojson(_iterate_subgoal_features(recording, grid)),
        encode_geotiff(recording.ignited_min, landscape, np.nan, ARRIVAL_TITLE),
        encode_geotiff(
            _compute_final_state(recording), landscape, NO_DATA, _FINAL_STATE_TITLE, STATES
        ),
        _encode_geojson(_iterate_value_features(recording, grid)),
        _encode_geojson(_iterate_spot_fire_features(recording, grid)),
    )
    paths = [output_directory / name for name in _FILE_TYPES]
    write_files_atomically(dict(zip(paths, contents, strict=True)))
    return paths


def check_export_directory(output_directory: Path, input_paths: Sequence[Path] = ()) -> None:
    """Raise `InputError` if an export to `output_directory` would replace an unrelated file."""
    for name, file_type in _FILE_TYPES.items():
        validate_output_path(output_directory / name, file_type, input_paths)


def _compute_final_state(recording: Recording) -> Array:
    """Return a map of each cell's final state: a key of `STATES`, or `NO_DATA`."""
    states = np.full(recording.ignited_min.shape, UNBURNT, np.uint8)
    states[recording.incident.landscape.fuel == NO_DATA] = NO_DATA
    states[np.isfinite(recording.ignited_min)] = BURNT
    # The tolerance allows for float32 times that were rounded up.
    states[recording.burnt_out_min > get_last_minute(recording) * (1 + 1e-6)] = BURNING
    states[np.isfinite(compute_cut_minutes(recording))] = FIRELINE
    return states


def _iterate_fireline_features(recording: Recording, grid: Georeference) -> Iterator[Feature]:
    """Yield a line through the cell centres of each contiguous segment that one crew cut."""
    cuts = recording.events_of("cut")
    for crew in np.unique(cuts["crew"]).tolist():
        crew_cuts = cuts[cuts["crew"] == crew]
        is_gap = np.maximum(abs(np.diff(crew_cuts["row"])), abs(np.diff(crew_cuts["col"]))) > 1
        for segment in np.split(crew_cuts, np.flatnonzero(is_gap) + 1):
            rows = segment["row"]
            cols = segment["col"]
            minutes = segment["minute"].round(3).tolist()
            if len(segment) == 1:
                # A LineString needs two points, so a single cell becomes a short segment.
                rows, cols, minutes = rows.repeat(2), cols + np.array([-0.1, 0.1]), minutes * 2
            times = {"start_min": minutes[0], "end_min": minutes[-1], "minutes": minutes}
            properties = _get_crew_properties(recording, crew) | {"cells": len(segment), **times}
            yield _create_feature("LineString", _to_coordinates(grid, rows, cols), properties)


def _iterate_subgoal_features(recording: Recording, grid: Georeference) -> Iterator[Feature]:
    """Yield a point for each refined subgoal, numbered from 0 for each crew."""
    events = recording.events_of("refined")
    positions = _to_coordinates(grid, events["row"], events["col"])
    subgoal_indices: dict[int, int] = {}
    for (minute, crew, _, row, col), position in zip(events.tolist(), positions, strict=True):
        subgoal_indices[crew] = subgoal_indices.get(crew, -1) + 1
        properties = _get_crew_properties(recording, crew) | {
            "order": subgoal_indices[crew],
            "minute": round(minute, 3),
        }
        yield _create_feature("Point", position, properties | {"row": row, "col": col})


def _get_crew_properties(recording: Recording, crew_index: int) -> dict[str, Any]:
    return {"crew": crew_index, "kind": recording.incident.team[crew_index].kind}


def _iterate_value_features(recording: Recording, grid: Georeference) -> Iterator[Feature]:
    """Yield a point for each value at risk, with the minute at which it was lost."""
    cells, cell_values, minutes = get_values_at_risk(recording)
    for position, value, minute in zip(
        _to_coordinates(grid, *cells.T), cell_values.tolist(), minutes.tolist(), strict=True
    ):
        is_lost = minute < np.inf
        properties = {
            "worth": round(value, 3),
            "lost": is_lost,
            "lost_min": round(minute, 3) if is_lost else None,
        }
        yield _create_feature("Point", position, properties)


def _iterate_spot_fire_features(recording: Recording, grid: Georeference) -> Iterator[Feature]:
    cells = find_recorded_spot_fires(recording)
    for index, position in enumerate(_to_coordinates(grid, *cells.T)):
        minute = round(float(recording.ignited_min[*cells[index]]), 3)
        yield _create_feature("Point", position, {"spot": index, "minute": minute})


def _to_coordinates(grid: Georeference, rows: Array, cols: Array) -> list[list[float]]:
    """Return the GeoJSON coordinates of the centres of the cells at `rows` and `cols`."""
    xs, ys = transform_to_xy(grid, rows + 0.5, cols + 0.5)
    if has_earth_crs(grid):
        xs, ys = reproject_points(grid.crs, WGS84, xs, ys)
    return [[round(float(x), 8), round(float(y), 8)] for x, y in zip(xs, ys, strict=True)]


def _create_feature(
    geometry_type: str, coordinates: list[Any], properties: dict[str, Any]
) -> Feature:
    geometry = {"type": geometry_type, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def _encode_geojson(features: Iterator[Feature]) -> bytes:
    return json.dumps({"type": "FeatureCollection", "features": list(features)}).encode()
