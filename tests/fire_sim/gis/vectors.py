"""GeoJSON geometry factories for the grid of the sample case. Positions are (row, col)."""

import json


def _to_xy(row, col):
    return [500_000 + 30 * (col + 0.5), 4_400_240 - 30 * (row + 0.5)]


def create_point(row, col):
    return {"type": "Point", "coordinates": _to_xy(row, col)}


def create_line(*cells):
    return {"type": "LineString", "coordinates": [_to_xy(*cell) for cell in cells]}


def create_box(top, left, bottom, right):
    corners = (top, left), (top, right), (bottom, right), (bottom, left), (top, left)
    return {"type": "Polygon", "coordinates": [[_to_xy(*corner) for corner in corners]]}


def write_geojson(file, *features):
    """Write `features`, which are (geometry, properties) pairs, to `file`, and return `file`."""
    encoded = [
        {"type": "Feature", "geometry": geometry, "properties": properties}
        for geometry, properties in features
    ]
    file.write_text(json.dumps({"type": "FeatureCollection", "features": encoded}))
    return file
