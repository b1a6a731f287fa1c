"""The drawable data of a recording or a simulation, and the window and times to show."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from fire_sim.core.validation import InputError
from fire_sim.episode.outcomes import Recording
from fire_sim.jit import Array
from fire_sim.render.causes import Cause, find_cause
from fire_sim.render.cells import ASH_BAND_COUNT, Window
from fire_sim.render.crew_history import (
    EMPTY_TRAJECTORY,
    CrewHistory,
    Trajectory,
    build_crew_histories,
)
from fire_sim.render.recording_layers import (
    NO_VALUES,
    ValuesAtRisk,
    find_recorded_spot_fires,
    find_spot_fires,
    get_ignition_cells,
    get_last_minute,
    get_values_at_risk,
)
from fire_sim.scenarios.free_burn import Simulation
from fire_sim.world.landscape import Landscape
from fire_sim.world.weather import Weather

Subject = Recording | Simulation
Subjects = Subject | Mapping[str, Subject]
"""One subject, or a mapping from panel titles to subjects."""

_MIN_WINDOW_CELLS = 24
_MAX_CELLS_PER_SIDE = 700
_FLAME_DURATION_FACTOR = 2.5
_ROUND_MINUTES = 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 40, 60, 120, 180, 240, 360, 480, 720
_VALUE_RADIUS_CELLS = 50
"""The window includes values at risk within this many cells of the fire or crews."""


@dataclass(frozen=True, eq=False)
class Scene:
    """The data needed to draw one fire at any minute."""

    landscape: Landscape
    weather: tuple[Weather, ...]
    ignited_min: Array
    burnt_out_min: Array
    end_min: float
    dispatch_min: float = 0.0
    crews: Sequence[CrewHistory] = ()
    outcome: str = ""
    values: ValuesAtRisk = NO_VALUES
    spots: Trajectory = EMPTY_TRAJECTORY
    ignitions: Trajectory = EMPTY_TRAJECTORY
    cause: Cause | None = None

    @classmethod
    def from_subject(cls, subject: Subject) -> Scene:
        """Build the scene of a recording or a simulation."""
        if isinstance(subject, Simulation):
            conditions, arrival_min = subject.initial_conditions, subject.arrival_min
            weather = conditions.clock.scale_weather_times(conditions.weather)
            end_min = float(np.nanmax(arrival_min))
            flame_end_min = _compute_flame_end_minutes(
                conditions.landscape, arrival_min, subject.burnt_out_min
            )
            values = ValuesAtRisk.from_maps(conditions.landscape.values, arrival_min)
            cells = find_spot_fires(conditions.landscape, conditions.physics, arrival_min)
            fire = conditions.landscape, weather, arrival_min, flame_end_min, end_min
            return cls(
                *fire,
                values=values,
                spots=_create_ignition_trajectory(cells, arrival_min),
                ignitions=_create_ignition_markers(subject, arrival_min),
            )
        incident = subject.incident
        return cls(
            incident.landscape,
            incident.clock.scale_weather_times(incident.weather),
            subject.ignited_min,
            _compute_flame_end_minutes(
                incident.landscape, subject.ignited_min, subject.burnt_out_min
            ),
            get_last_minute(subject),
            subject.dispatch_min,
            build_crew_histories(subject),
            subject.outcome.outcome,
            get_values_at_risk(subject),
            _create_ignition_trajectory(find_recorded_spot_fires(subject), subject.ignited_min),
            _create_ignition_markers(subject, subject.ignited_min),
            find_cause(subject),
        )

    def get_weather_at(self, minute: float) -> Weather:
        """Return the weather period in effect at `minute`."""
        return [period for period in self.weather if period.start_min <= minute][-1]

    @cached_property
    def ignitions_min(self) -> Array:
        """The sorted ignition times of all burnt cells."""
        return np.sort(self.ignited_min[np.isfinite(self.ignited_min)])

    @property
    def spread_ends_min(self) -> float:
        """The minute by which 97% of the burnt cells have ignited. The rest can take as long."""
        ignitions = self.ignitions_min
        return float(ignitions[: int(0.97 * len(ignitions)) + 1].max(initial=0))

    @property
    def work_ends_min(self) -> float:
        """The minute of the last move of any crew."""
        return max((float(crew.moves.minutes.max(initial=0)) for crew in self.crews), default=0.0)

    def compute_time_scale_min(self, window: Window) -> float:
        """Return the minute at which the last band of burnt cells ends, for the cells in `window`.

        Each band has a round duration, and together they cover 97% of those cells. For a lost
        fire they cover at most twice the time until it got past the crews.
        """
        minutes = self.ignited_min[window]
        minutes = minutes[np.isfinite(minutes)]
        last_min = float(np.quantile(minutes, 0.97)) if len(minutes) else 0.0
        band_min = min(last_min, 2 * self.cause.minute if self.cause else math.inf) / ASH_BAND_COUNT
        whole_days_min = 1440 * math.ceil(band_min / 1440)
        round_min = next((step for step in _ROUND_MINUTES if step >= band_min), whole_days_min)
        return ASH_BAND_COUNT * round_min


def _compute_flame_end_minutes(
    landscape: Landscape, ignited_min: Array, burnt_out_min: Array
) -> Array:
    """Return the minute from which each cell is drawn as burnt instead of burning.

    This is capped at a multiple of the front's passage time. The simulated burnout waits for the
    slowest spread direction, which in a gale takes days.
    """
    is_unburnt = np.isnan(ignited_min)
    earliest = ndimage.minimum_filter(np.where(is_unburnt, np.inf, ignited_min), 3)
    unburnt_min = np.where(landscape.compute_burnable_mask(), np.float32(np.inf), 0)
    latest = ndimage.maximum_filter(np.where(is_unburnt, unburnt_min, ignited_min), 3)
    passage = latest - np.where(is_unburnt, 0, earliest)
    return np.asarray(np.minimum(burnt_out_min, ignited_min + _FLAME_DURATION_FACTOR * passage))


def _create_ignition_trajectory(cells: Array, ignited_min: Array) -> Trajectory:
    return Trajectory(ignited_min[tuple(cells.T)], cells[:, ::-1])


def _create_ignition_markers(subject: Subject, ignited_min: Array) -> Trajectory:
    """Return one point for each connected group of ignition cells, at its earliest cell."""
    cells = get_ignition_cells(subject)
    cells = cells[np.isfinite(ignited_min[*cells.T])]
    cells = cells[ignited_min[*cells.T].argsort(kind="stable")]
    if len(cells) > 1:
        offsets = cells - cells.min(axis=0)
        is_ignition = np.zeros(offsets.max(axis=0) + 1, bool)
        is_ignition[*offsets.T] = True
        group_ids = ndimage.label(is_ignition, np.ones((3, 3)))[0][*offsets.T]
        cells = cells[np.sort(np.unique(group_ids, return_index=True)[1])]
    return _create_ignition_trajectory(cells, ignited_min)


def _get_focus_points(scene: Scene, whole_fire: bool) -> list[Array]:
    """Return the (col, row) points that a window on `scene` must include.

    Unless `whole_fire` is true, a lost fire with fireline counts only until it got past the crews.
    """
    is_burnt = np.isfinite(scene.ignited_min)
    points = [crew.moves.points for crew in scene.crews]
    if not whole_fire and scene.cause and any(len(crew.cuts.points) for crew in scene.crews):
        first_cut_min = min(crew.cuts.minutes.min(initial=np.inf) for crew in scene.crews)
        minute = max(scene.cause.minute, first_cut_min)
        is_burnt = scene.ignited_min <= minute
        points = [crew.cuts.get_points_until(minute) for crew in scene.crews]
        points.append(np.array([[scene.cause.col, scene.cause.row]]))
    rows, cols = (np.flatnonzero(is_burnt.any(axis))[[0, -1]] for axis in (1, 0))
    return [*points, np.stack([cols, rows], axis=1)]


def compute_window(scenes: Sequence[Scene], whole_fire: bool = False) -> Window:
    """Return a window, square if the map allows, around the fire and crews in `scenes`.

    A lost fire is framed on the crews' work, or with `whole_fire` on all of its burnt cells.
    """
    point_arrays = [points for scene in scenes for points in _get_focus_points(scene, whole_fire)]
    points = np.vstack(point_arrays)[:, ::-1]
    value_cells = scenes[0].values.cells
    offsets = (value_cells - value_cells.clip(points.min(axis=0), points.max(axis=0))).T
    points = np.vstack([points, value_cells[np.hypot(*offsets) <= _VALUE_RADIUS_CELLS]])
    low, high = points.min(axis=0), points.max(axis=0) + 1
    side = max(int(1.3 * (high - low).max()) + 4, _MIN_WINDOW_CELLS)
    shape = np.array(scenes[0].landscape.shape)
    size = np.minimum(side, shape)
    top, left = ((low + high - size) // 2).clip(0, shape - size).tolist()
    step = -(-int(size.max()) // _MAX_CELLS_PER_SIDE)
    return np.s_[top : top + int(size[0]) : step, left : left + int(size[1]) : step]


def compute_shared_windows(
    subjects: Sequence[Subject], scenes: Sequence[Scene], whole_fire: bool = False
) -> list[Window]:
    """Return the window of each of `scenes`. The `subjects` of one incident share a window."""
    fires = [getattr(subject, "incident", subject) for subject in subjects]
    return [
        compute_window(
            [scene for scene, other in zip(scenes, fires, strict=True) if other is fire], whole_fire
        )
        for fire in fires
    ]


def get_subjects_by_title(subjects: Subjects, max_count: int) -> Mapping[str, Subject]:
    """Return `subjects` as a mapping. Raise `InputError` unless it has 1 to `max_count` items."""
    subjects_by_title = subjects if isinstance(subjects, Mapping) else {"": subjects}
    if not 1 <= len(subjects_by_title) <= max_count:
        raise InputError(f"expected 1 to {max_count} subjects, got {len(subjects_by_title)}")
    return subjects_by_title


def compute_timeline(scenes: Sequence[Scene]) -> tuple[Array, Array]:
    """Return the knots of a piecewise linear map from playback fractions to minutes.

    Most of the playback covers the crews' work, or else the fire's spread.
    """
    end = max(scene.end_min for scene in scenes)
    dispatch = min(scene.dispatch_min for scene in scenes)
    active_end = max(scene.work_ends_min for scene in scenes)
    if active_end <= dispatch:
        active_end = max(scene.spread_ends_min for scene in scenes)
    if active_end <= dispatch:
        return np.array([0.0, 1.0]), np.array([0.0, end])
    minutes = np.array([0, dispatch, min(active_end, end), end])
    durations = np.minimum(np.diff(minutes) / (active_end - dispatch), [0.12, 1, 0.25]) + 1e-9
    return np.append(0, durations.cumsum() / durations.sum()), minutes


def compute_frame_minutes(scenes: Sequence[Scene], frame_count: int) -> Array:
    """Return the minute of each of `frame_count` frames, evenly spaced on the timeline."""
    fractions, minutes = compute_timeline(scenes)
    return np.append(
        np.interp(np.linspace(0, 1, frame_count)[:-1], fractions, minutes), minutes[-1]
    )
