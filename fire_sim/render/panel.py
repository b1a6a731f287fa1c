"""Drawing of one scene on one pair of axes, at any minute."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import FancyArrow, FancyBboxPatch, Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, ScaledTranslation, Transform

from fire_sim.jit import Array
from fire_sim.render.cells import ASH_BAND_COUNT, FIRE_SHADES, Window, paint_fire, paint_terrain
from fire_sim.render.colours import (
    BACKGROUND,
    BORDER,
    CAUSE,
    CREWS,
    FAILURE,
    FOREGROUND,
    MUTED,
    SUCCESS,
)
from fire_sim.render.crew_history import HIDDEN_ACTIVITIES, CrewHistory
from fire_sim.render.durations import format_duration, format_time_scale
from fire_sim.render.marks import BULLDOZER, CREW_COLOUR_KEYS, CREW_STYLES, STYLES, get_mark_style
from fire_sim.render.outlines import LINE_BREAK, compute_front
from fire_sim.render.scene import Scene

_COMPASS = "N", "NE", "E", "SE", "S", "SW", "W", "NW"


class Panel:
    """The artists of one scene.

    `set_time` updates `cells` and `dynamic_artists`. It also updates the `insets`, which are drawn
    above both, when `weather` changes.
    """

    def __init__(self, axes: Axes, scene: Scene, window: Window, title: str) -> None:
        self.axes, self.scene, self.window = axes, scene, window
        rows, cols = window
        self._terrain = paint_terrain(scene.landscape, window)
        extent = cols.start - 0.5, cols.stop - 0.5, rows.stop - 0.5, rows.start - 0.5
        self._image = axes.imshow(self._terrain, extent=extent, interpolation="nearest")
        axes.set(xticks=[], yticks=[], autoscale_on=False, anchor="N")
        axes.spines[:].set_color(BORDER)
        axes.apply_aspect()
        width_pt = axes.bbox.width * 72 / axes.figure.dpi
        self._cell_pt = width_pt / (cols.stop - cols.start)
        self._zoom = min(max(math.sqrt(self._cell_pt / 7), 0.7), 1.6)
        self.dynamic_artists: list[Artist] = []
        self.insets: list[Artist] = [*axes.spines.values()]
        self._time_scale_min = scene.compute_time_scale_min(window)
        self._cause_front = (
            compute_front(scene.ignited_min, scene.cause.minute) if scene.cause else LINE_BREAK
        )

        # The key is the mark's name and the index of its crew, which is None for a shared mark.
        self._marks = {
            (name, index): self._add_line(get_mark_style(name, CREWS[index or 0]))
            for name in STYLES
            for index in (range(len(scene.crews)) if name in CREW_COLOUR_KEYS else [None])
        }
        line_pt = max(0.62 * self._cell_pt, 2.2)
        outline = withStroke(linewidth=line_pt + 1.4, foreground=BACKGROUND)  # for contrast on ash
        for index in range(len(scene.crews)):
            self._marks["fireline", index].set(linewidth=line_pt, path_effects=[outline])
        self._crew_markers = [
            self._add_line(CREW_STYLES[crew.kind] | {"mfc": colour})
            for crew, colour in zip(scene.crews, CREWS, strict=False)
        ]
        house_pt = self._marks["value lost", None].get_markersize()
        self._value_blocks = scene.values.merge_into_blocks(
            math.ceil(0.8 * house_pt / self._cell_pt)
        )

        axes.text(
            0,
            21,
            title,
            transform=self._create_corner_transform(0, 1),
            size=11,
            weight="bold",
            color=FOREGROUND,
        )
        self.status = self._add_text(0, 7, self._create_corner_transform(0, 1), color=MUTED, size=9)
        if len(scene.values.cells):
            self.status.set_fontsize(min(width_pt / 32, 9))
        self._outcome = self._add_text(
            0, 21, self._create_corner_transform(1, 1), size=11, weight="bold", ha="right"
        )
        self._marks["cause", None].set(clip_on=False, zorder=6)
        self.cause = self._add_text(
            3, -15, self._create_corner_transform(0, 0), size=8, color=FOREGROUND
        )
        self.cause.set_bbox({"boxstyle": "round,pad=0.35", "color": CAUSE})
        self.dynamic_artists += self.status, self._outcome, self.cause
        self._add_wind()
        self._add_scale_bar()
        if len(scene.ignitions_min):
            self._add_time_scale()

    def set_time(self, minute: float) -> None:
        """Update all artists to the state at `minute`, clamped to the end of the scene."""
        scene = self.scene
        has_ended, minute = minute >= scene.end_min, min(minute, scene.end_min)
        # The tolerance allows for float32 times that were rounded up.
        cutoff_min = minute * (1 + 1e-6)
        times = scene.ignited_min[self.window], scene.burnt_out_min[self.window]
        self.cells = paint_fire(self._terrain, *times, cutoff_min, self._time_scale_min)
        self._image.set_data(self.cells)

        lost = self._value_blocks.lost_min <= cutoff_min
        cause = scene.cause if scene.cause and scene.cause.minute <= cutoff_min else None
        shared_marks = {
            "spot fire": scene.spots.get_points_until(cutoff_min),
            "ignition": scene.ignitions.get_points_until(cutoff_min),
            "value lost": self._value_blocks.cells[lost, ::-1],
            "value at risk": self._value_blocks.cells[~lost, ::-1],
            "cause": np.array([[cause.col, cause.row]]) if cause else LINE_BREAK,
            "front at cause": self._cause_front if cause else LINE_BREAK,
        }
        for name, points in shared_marks.items():
            self._marks[name, None].set_data(points.T)
        for index, (crew, marker) in enumerate(zip(scene.crews, self._crew_markers, strict=True)):
            for name, points in _get_crew_marks(crew, minute).items():
                self._marks[name, index].set_data(points.T)
            _update_crew_marker(marker, crew, minute)
        self.cause.set_text(cause.describe() if cause else "")

        burnt_count = np.count_nonzero(scene.ignitions_min <= cutoff_min)
        status = [
            format_duration(minute),
            f"{burnt_count:,} cell{'' if burnt_count == 1 else 's'} burnt",
        ]
        if scene.crews:
            cut_count = sum(len(crew.cuts.get_points_until(minute)) for crew in scene.crews)
            status.append(f"{cut_count:,} cut")
        if len(scene.values.cells):
            status.append(f"{scene.values.compute_lost_fraction(cutoff_min):.0%} of values lost")
        padding = " " if len(status) > 3 else "  "
        self.status.set_text(f"{padding}\N{MIDDLE DOT}{padding}".join(status))
        self._outcome.set_text(scene.outcome.replace("_", " ") if has_ended else "")
        self._outcome.set_color(SUCCESS if scene.outcome == "contained" else FAILURE)
        self._update_wind(minute)

    def _add_wind(self) -> None:
        corner = self._create_corner_transform(0, 1)
        self._add_inset_background(6, -32, 86, 26, corner)
        self.arrow = FancyArrow(
            0, 0, 1, 0, width=2, head_width=7, head_length=7, length_includes_head=True
        )
        self.arrow.set(transform=corner, color=FOREGROUND, linewidth=0, zorder=5)
        self.wind = self._add_text(32, -19, corner, size=7.5, color=FOREGROUND, va="center")
        self.insets += self.axes.add_artist(self.arrow), self.wind

    def _update_wind(self, minute: float) -> None:
        weather = self.weather = self.scene.get_weather_at(minute)
        is_calm = weather.wind_speed_kmh < 0.5
        east, north = 9 * math.sin(weather.downwind), 9 * math.cos(weather.downwind)
        self.arrow.set_data(x=19 - east, y=-19 - north, dx=2 * east, dy=2 * north)
        self.arrow.set_visible(not is_calm)
        compass_point = _COMPASS[round(weather.wind_from_deg / 45) % 8]
        self.wind.set_text(
            "no wind"
            if is_calm
            else f"wind from {compass_point}\n{weather.wind_speed_kmh:.0f} km/h"
        )

    def _add_scale_bar(self) -> None:
        corner, cols = self._create_corner_transform(0, 0), self.window[1]
        cell_m = self.scene.landscape.cell_size_m
        max_length_m = (cols.stop - cols.start) * cell_m / 4
        decade = 10 ** math.floor(math.log10(max_length_m))
        metres = max(step * decade for step in (1, 2, 5) if step * decade <= max_length_m * 1.001)
        length = metres / cell_m * self._cell_pt
        self._add_inset_background(6, 6, length + 46, 15, corner)
        bar = Line2D([11, 11, 11 + length, 11 + length], [16, 12, 12, 16], transform=corner)
        bar.set(color=FOREGROUND, linewidth=1, zorder=5)
        label = self._add_text(15 + length, 11, corner, size=7.5, color=FOREGROUND)
        label.set_text(f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m")
        self.insets += self.axes.add_artist(bar), label

    def _add_time_scale(self) -> None:
        """Add a colour bar below the map, with the ignition time of each shade of burnt cells."""
        corner, band_pt = self._create_corner_transform(1, 0), 17
        left = -ASH_BAND_COUNT * band_pt
        unit, labels = format_time_scale(self._time_scale_min, ASH_BAND_COUNT)
        self.time_labels = []
        for index, (shade, text) in enumerate(
            zip(FIRE_SHADES[-ASH_BAND_COUNT:], labels, strict=True)
        ):
            band = Rectangle((left + index * band_pt, -10), band_pt, 6, transform=corner)
            band.set(color=tuple(shade / 255), linewidth=0, clip_on=False)
            self.axes.add_artist(band)
            label = self._add_text(band.get_x(), -19, corner, size=6.5, ha="center", color=MUTED)
            label.set_text(text)
            self.time_labels.append(label)
        caption = self._add_text(left - 4, -10, corner, size=7, ha="right", color=MUTED)
        caption.set_text(f"burnt, {unit}")

    def _create_corner_transform(self, x: float, y: float) -> Transform:
        """Return a transform from typographic points, with its origin at axes fraction (x, y)."""
        inches = Affine2D().scale(1 / 72) + self.axes.figure.dpi_scale_trans
        return inches + ScaledTranslation(x, y, self.axes.transAxes)  # type: ignore[arg-type]

    def _add_line(self, style: dict[str, Any]) -> Line2D:
        (line,) = self.axes.plot([], [], **style)
        line.set_markersize(line.get_markersize() * self._zoom)
        self.dynamic_artists.append(line)
        return line

    def _add_text(self, x: float, y: float, origin: Transform, **style: Any) -> Text:
        return self.axes.text(x, y, "", transform=origin, zorder=5, **style)

    def _add_inset_background(
        self, x: float, y: float, width: float, height: float, origin: Transform
    ) -> None:
        background = FancyBboxPatch((x, y), width, height, boxstyle="round,pad=0,rounding_size=4")
        background.set(transform=origin, color=BACKGROUND, alpha=0.88, linewidth=0, zorder=4)
        self.insets.append(self.axes.add_artist(background))


def _get_crew_marks(crew: CrewHistory, minute: float) -> dict[str, Array]:
    """Return the points of `crew` up to `minute`, keyed by the names in `STYLES`."""
    moves, proposed, subgoals = (
        trajectory.get_points_until(minute)
        for trajectory in (crew.moves, crew.proposed_subgoals, crew.subgoals)
    )
    refinements = np.stack([proposed, subgoals[: len(proposed)], proposed * np.nan], axis=1)
    return {
        "track": moves,
        "fireline": crew.fireline.get_points_until(minute),
        "running for safety": crew.escape_moves.get_points_until(minute),
        "refinement": refinements.reshape(-1, 2),
        "earlier as placed": proposed[:-1],
        "earlier": subgoals[:-1],
        "subgoal as placed": proposed[-1:],
        "subgoal": subgoals[-1:],
        "crew lost": moves[-1:] if minute >= crew.lost_min else LINE_BREAK,
    }


def _update_crew_marker(marker: Line2D, crew: CrewHistory, minute: float) -> None:
    """Move `marker` to the crew's position at `minute`, and rotate a dozer to its heading."""
    moves = crew.moves.get_points_until(minute)
    marker.set_data(moves[-1:].T)
    if crew.get_activity_at(minute) in HIDDEN_ACTIVITIES:
        marker.set_data([], [])
    elif crew.kind == "dozer":
        east, south = moves[-1] - moves[-4:][0]
        marker.set_marker(MarkerStyle(BULLDOZER).rotated(rad=math.atan2(-south, east)))
