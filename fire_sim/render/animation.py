"""GIF animation of panels. Each frame redraws only the artists that can change."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from fire_sim.render.panel import Panel
from fire_sim.render.scene import compute_frame_minutes
from fire_sim.world.weather import Weather

FRAMES, FRAME_MS, LAST_FRAME_MS = 64, 100, 2500


def save_animation(figure: Figure, panels: Sequence[Panel], file: BinaryIO) -> None:
    """Write an animated GIF of `panels` to `file`.

    All frames share one palette, so that the file stores only the pixels that change.
    """
    renderer = FrameRenderer(figure, panels)
    minutes = compute_frame_minutes([panel.scene for panel in panels], FRAMES)
    sample = np.vstack(
        [np.asarray(renderer.render_frame(minute)) for minute in minutes[:: -(FRAMES // 3 + 1)]]
    )
    palette = Image.fromarray(sample[::2, ::2]).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        renderer.render_frame(minute).quantize(palette=palette, dither=Image.Dither.NONE)
        for minute in minutes
    )
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


class FrameRenderer:
    """Composites frames from four layers: background, map cells, dynamic artists and insets."""

    def __init__(self, figure: Figure, panels: Sequence[Panel]) -> None:
        self._figure, self._panels = figure, panels
        overlay_artists = [
            artist for panel in panels for artist in (*panel.dynamic_artists, *panel.insets)
        ]
        for artist in overlay_artists:
            artist.set_visible(False)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        self._pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        self._background = self._pixels.copy()
        for artist in overlay_artists:
            artist.set_visible(True)
        self._insets_weather: list[Weather] = []

    def render_frame(self, minute: float) -> Image.Image:
        """Return the RGB image of all panels at `minute`."""
        for panel in self._panels:
            panel.set_time(minute)
        if (weather := [panel.weather for panel in self._panels]) != self._insets_weather:
            self._insets, self._insets_weather = self._draw_insets(), weather
        self._pixels[:] = self._background
        for panel in self._panels:
            self._paste_cells(panel)
            for artist in panel.dynamic_artists:
                self._figure.draw_artist(artist)
        frame = Image.fromarray(self._pixels).convert("RGB")
        frame.paste(self._insets, mask=self._insets)
        return frame

    def _draw_insets(self) -> Image.Image:
        """Return the insets of all panels on a transparent background."""
        self._pixels[:] = 0
        for panel in self._panels:
            for artist in panel.insets:
                self._figure.draw_artist(artist)
        return Image.fromarray(self._pixels.copy())

    def _paste_cells(self, panel: Panel) -> None:
        """Scale the panel's cells into the frame with PIL, which is far faster than matplotlib."""
        left, bottom, right, top = np.rint(panel.axes.bbox.extents).astype(int).tolist()
        width, height, row = max(right - left, 1), max(top - bottom, 1), len(self._pixels) - top
        cells = Image.fromarray(panel.cells).convert("RGBA")
        scaled = cells.resize((width, height), Image.Resampling.NEAREST)
        self._pixels[row : row + height, left : left + width] = scaled
