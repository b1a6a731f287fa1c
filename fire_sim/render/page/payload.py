"""The data of a page. Times are steps of a `TimeGrid`, and positions are map rows and columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from fire_sim.episode.forecast_history import iterate_forecasts
from fire_sim.episode.outcomes import Recording
from fire_sim.jit import Array
from fire_sim.render import cells, colours
from fire_sim.render.cells import Window
from fire_sim.render.crew_history import ACTIVITIES, HIDDEN_ACTIVITIES, CrewHistory, Trajectory
from fire_sim.render.durations import format_time_scale
from fire_sim.render.outlines import compute_front
from fire_sim.render.page.encoding import TimeGrid, pack_flame_durations, pack_integers
from fire_sim.render.scene import Scene, Subject, compute_shared_windows, compute_timeline

Json = dict[str, Any]

_MAX_CELLS_PER_SIDE = 1200
"""A larger map is cropped to its fires, and subsampled if that is still larger."""
_FORECAST_BAND_COUNT = 8
_MAX_FORECASTS = 32


def build_payload(subjects_by_title: Mapping[str, Subject], minute: float | None) -> Json:
    """Return the JSON-compatible data of a page that opens at `minute`, or else at its end."""
    subjects = list(subjects_by_title.values())
    scenes = [Scene.from_subject(subject) for subject in subjects]
    time_grid = TimeGrid.from_scenes(scenes)
    fires = [getattr(subject, "incident", subject) for subject in subjects]
    map_indices = {fire: index for index, fire in enumerate(dict.fromkeys(fires))}
    maps, panels = {}, []
    for title, subject, scene, fire, focus, whole_fire in zip(
        subjects_by_title,
        subjects,
        scenes,
        fires,
        compute_shared_windows(subjects, scenes),
        compute_shared_windows(subjects, scenes, whole_fire=True),
        strict=True,
    ):
        window = _compute_raster_window(scene.landscape.shape, whole_fire)
        if fire not in maps:
            maps[fire] = _encode_map(scene, window, focus, time_grid)
        panel = {"title": title, "mapIndex": map_indices[fire]}
        panels.append(panel | _encode_panel(subject, scene, window, focus, time_grid))
    fractions, minutes = compute_timeline(scenes)
    end_step = time_grid.convert_to_step(minutes[-1])
    return {
        "stepMinutes": time_grid.step_min,
        "timeline": {
            "fractions": fractions.tolist(),
            "steps": time_grid.convert_to_steps(minutes).tolist(),
        },
        "initialStep": end_step
        if minute is None
        else time_grid.convert_to_step(min(minute, minutes[-1])),
        "style": {
            "flames": cells.FIRE_SHADES[: -cells.ASH_BAND_COUNT].tolist(),
            "ash": cells.FIRE_SHADES[-cells.ASH_BAND_COUNT :].tolist(),
            "reliefFactors": cells.RELIEF_FACTORS.tolist(),
            "forecast": colours.to_rgb(colours.FORECAST)[0].tolist(),
            "forecastBandCount": _FORECAST_BAND_COUNT,
            "crews": colours.CREWS,
            "cause": colours.CAUSE,
            "flight": colours.FLIGHT,
            "spotFire": colours.FLAMES[2],
            "ignition": colours.FLAMES[1],
            "house": colours.HOUSE,
            "houseLost": colours.HOUSE_LOST,
            "foreground": colours.FOREGROUND,
            "background": colours.BACKGROUND,
        },
        "activities": ACTIVITIES,
        "hiddenActivities": HIDDEN_ACTIVITIES,
        "maps": list(maps.values()),
        "panels": panels,
    }


def _compute_raster_window(shape: tuple[int, int], whole_fire: Window) -> Window:
    rows, cols = whole_fire
    if max(shape) <= _MAX_CELLS_PER_SIDE:
        rows, cols = np.s_[0 : shape[0], 0 : shape[1]]
    step = -(-max(rows.stop - rows.start, cols.stop - cols.start) // _MAX_CELLS_PER_SIDE)
    return np.s_[rows.start : rows.stop : step, cols.start : cols.stop : step]


def _encode_bounds(window: Window) -> Json:
    rows, cols = window
    return {"top": rows.start, "left": cols.start, "bottom": rows.stop, "right": cols.stop}


def _encode_map(scene: Scene, window: Window, focus: Window, time_grid: TimeGrid) -> Json:
    """Return the data that all panels of one fire share."""
    landscape, fuel = scene.landscape, scene.landscape.fuel[window]
    names, colour_table = list(landscape.fuels), cells.create_fuel_colour_table(landscape)
    relief_levels = cells.compute_relief_levels(landscape, window)
    return {
        "bounds": _encode_bounds(window),
        "focus": _encode_bounds(focus),
        "cellsPerSample": window[0].step,
        "rowCount": fuel.shape[0],
        "colCount": fuel.shape[1],
        "cellSizeMetres": float(landscape.cell_size_m),
        "fuel": pack_integers(fuel),
        "fuelTypes": {
            index: {
                "name": names[index] if index < len(names) else "no data",
                "rgb": colour_table[index].tolist(),
            }
            for index in np.unique(fuel).tolist()
        },
        "relief": None if relief_levels is None else pack_integers(relief_levels),
        "weather": [
            {
                "step": time_grid.convert_to_step(period.start_min),
                "speedKmh": period.wind_speed_kmh,
                "fromDegrees": period.wind_from_deg,
            }
            for period in scene.weather
            if period.start_min <= scene.end_min or period is scene.weather[0]
        ],
    }


def _encode_panel(
    subject: Subject, scene: Scene, window: Window, focus: Window, time_grid: TimeGrid
) -> Json:
    ignited = time_grid.convert_to_steps(scene.ignited_min[window])
    flame_end = time_grid.convert_to_steps(scene.burnt_out_min[window])
    ignition_steps, ignition_counts = np.unique(
        time_grid.convert_to_steps(scene.ignitions_min), return_counts=True
    )
    cause, time_scale_min = scene.cause, scene.compute_time_scale_min(focus)
    unit, labels = format_time_scale(time_scale_min, cells.ASH_BAND_COUNT)
    return {
        "outcome": scene.outcome.replace("_", " "),
        "endStep": time_grid.convert_to_step(scene.end_min),
        "outcomeStep": time_grid.convert_to_step(getattr(subject, "end_min", scene.end_min)),
        "dispatchStep": time_grid.convert_to_step(scene.dispatch_min) if scene.crews else None,
        "timeScale": {"endMinute": time_scale_min, "unit": unit, "labels": labels},
        "ignited": pack_integers(ignited),
        "flameDurations": pack_flame_durations(np.maximum(flame_end - ignited, 0)),
        "burnt": {
            "steps": pack_integers(ignition_steps),
            "counts": pack_integers(ignition_counts.cumsum()),
        },
        "crews": [_encode_crew(crew, time_grid) for crew in scene.crews],
        "ignitions": _encode_trajectory(scene.ignitions, time_grid),
        "spotFires": _encode_trajectory(scene.spots, time_grid),
        "values": {
            "rows": pack_integers(scene.values.cells[:, 0]),
            "cols": pack_integers(scene.values.cells[:, 1]),
            "lostSteps": pack_integers(time_grid.convert_to_steps(scene.values.lost_min)),
            "amounts": [float(f"{value:.4g}") for value in scene.values.cell_values.tolist()],
        },
        "forecasts": list(_encode_forecasts(subject, time_grid))
        if isinstance(subject, Recording) and scene.crews
        else [],
        "cause": cause
        and {
            "label": cause.label,
            "step": time_grid.convert_to_step(cause.minute),
            "row": cause.row,
            "col": cause.col,
            "front": _encode_front(compute_front(scene.ignited_min, cause.minute)),
        },
    }


def _encode_front(points: Array) -> Json:
    """Return the polylines of `compute_front` in half cells, with the index of each start."""
    is_break = np.isnan(points[:, 0])
    return {
        "halfRows": pack_integers(np.rint(2 * points[~is_break, 1])),
        "halfCols": pack_integers(np.rint(2 * points[~is_break, 0])),
        "startsLine": pack_integers(np.roll(is_break, 1)[~is_break]),
    }


def _encode_trajectory(trajectory: Trajectory, time_grid: TimeGrid) -> Json:
    return {
        "steps": pack_integers(time_grid.convert_to_steps(trajectory.minutes)),
        "rows": pack_integers(np.rint(trajectory.points[:, 1])),
        "cols": pack_integers(np.rint(trajectory.points[:, 0])),
    }


def _encode_crew(crew: CrewHistory, time_grid: TimeGrid) -> Json:
    start_minutes, names = zip(*crew.activities, strict=True)
    is_endpoint = np.isfinite(crew.fireline.points[:, 0])
    segments = Trajectory(crew.fireline.minutes[is_endpoint], crew.fireline.points[is_endpoint])
    return {
        "kind": crew.kind,
        "moves": _encode_trajectory(crew.moves, time_grid),
        "isFleeing": pack_integers(np.isfinite(crew.escape_moves.points[:, 0])),
        "cuts": _encode_trajectory(crew.cuts, time_grid),
        "fireline": _encode_trajectory(segments, time_grid),
        "proposedSubgoals": _encode_trajectory(crew.proposed_subgoals, time_grid),
        "subgoals": _encode_trajectory(crew.subgoals, time_grid),
        "activities": {
            "steps": pack_integers(time_grid.convert_to_steps(start_minutes)),
            "indices": pack_integers([ACTIVITIES.index(name) for name in names]),
        },
    }


def _encode_forecasts(recording: Recording, time_grid: TimeGrid) -> Iterator[Json]:
    """Yield each forecast as a raster of equal time bands, numbered from 1, over its bounds."""
    forecasts = [forecast for forecast in iterate_forecasts(recording) if len(forecast.cells)]
    for forecast in forecasts[:: len(forecasts) // (_MAX_FORECASTS + 1) + 1]:
        low, high = forecast.cells.min(axis=0), forecast.cells.max(axis=0) + 1
        lead_min = forecast.arrival_min - forecast.created_min
        band_min = float(lead_min.max()) / _FORECAST_BAND_COUNT
        bands = np.zeros(high - low, np.uint8)
        bands[*(forecast.cells - low).T] = np.ceil(lead_min / band_min).clip(
            1, _FORECAST_BAND_COUNT
        )
        (top, left), (bottom, right) = low.tolist(), high.tolist()
        yield {
            "step": time_grid.convert_to_step(forecast.created_min),
            "bandMinutes": band_min,
            "bounds": _encode_bounds(np.s_[top:bottom, left:right]),
            "bands": pack_integers(bands),
        }
