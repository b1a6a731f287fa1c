"""Layout and saving of figures and animations with one panel per fire."""

import math
from collections.abc import Iterable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from fire_sim.core.outputs import create_file_type, open_output, validate_output_path
from fire_sim.core.validation import InputError
from fire_sim.render.animation import save_animation
from fire_sim.render.colours import BACKGROUND, FOREGROUND, MUTED
from fire_sim.render.durations import validate_minute
from fire_sim.render.marks import create_legend_entries
from fire_sim.render.page.document import MAX_PAGE_PANELS, render_page
from fire_sim.render.panel import Panel
from fire_sim.render.scene import Scene, Subjects, compute_shared_windows, get_subjects_by_title

FORMATS = {
    "gif": create_file_type("an animation", b"GIF89a", b"NETSCAPE2.0"),
    "png": create_file_type("a PNG picture", b"\x89PNG", b"Matplotlib"),
    "svg": create_file_type("an SVG picture", b"<?xml", b"Matplotlib"),
    "pdf": create_file_type("a PDF picture", b"%PDF", b"/Creator (Matplotlib"),
    "html": create_file_type("a replay page", b"<!doctype html>", b'content="esp-fire replay"'),
}
MAX_PANELS = 36

_DPI = 100
_MARGIN_PX, _TITLE_PX, _HEADING_PX, _LEGEND_PX = 18, 56, 22, 172
_FOOTER_PX, _LEGEND_HEIGHT_PX = 28, 350


def picture(subjects: Subjects, heading: str = "", minute: float | None = None) -> Figure:
    """Return a matplotlib figure of `subjects` at one point in time.

    Args:
        subjects: A `Recording` or a `Simulation`, or a dict of up to 36 by their titles.
        heading: A line above the panels.
        minute: The time shown, in minutes from ignition. By default the end.
    """
    return create_panels(subjects, heading, minute)[0]


def save_picture(
    subjects: Subjects,
    path: str | Path,
    heading: str = "",
    minute: float | None = None,
) -> None:
    """Write an interactive page, an animation or a static image, by the suffix of `path`.

    Args:
        subjects: A `Recording` or a `Simulation`, or a dict of them by their titles: up to 36, or
            4 for a page.
        path: A `.html`, `.gif`, `.png`, `.svg` or `.pdf`. It replaces an earlier picture of that
            format, and no other file.
        heading: A line above the panels.
        minute: The time of a static image, by default the end, or the time at which a page opens.
            It is in minutes from ignition.
    """
    path = Path(path)
    image_format = get_picture_format(path)
    check_picture_path(path, still=minute is not None and image_format != "html")
    if image_format == "html":
        with open_output(path, FORMATS["html"]) as stream:
            stream.write(render_page(subjects, heading, minute).encode())
    elif image_format == "gif":
        with open_output(path, FORMATS["gif"]) as stream:
            save_animation(*create_panels(subjects, heading), stream)
    else:
        save_figure(picture(subjects, heading, minute), path)


def save_figure(figure: Figure, path: Path, dpi: float = 1.5 * _DPI) -> None:
    """Write `figure` as a static image, in the format given by the suffix of `path`."""
    check_picture_path(path, still=True)
    with open_output(path, FORMATS[image_format := get_picture_format(path)]) as file:
        figure.savefig(file, format=image_format, dpi=dpi)


def check_picture_path(
    path: Path, inputs: Iterable[Path] = (), still: bool = False, panel_count: int = 1
) -> None:
    """Raise `InputError` if a picture cannot be saved at `path`.

    `inputs` are files that must not be replaced. If `still` is true, a GIF or a page is rejected.
    """
    validate_output_path(path, FORMATS[image_format := get_picture_format(path)], inputs)
    if still and image_format in ("gif", "html"):
        raise InputError(
            f"{path}: expected a .png, .svg or .pdf file for a still image, got .{image_format}"
        )
    if image_format == "html" and panel_count > MAX_PAGE_PANELS:
        raise InputError(
            f"{path}: a page has at most {MAX_PAGE_PANELS} panels, got {panel_count}; "
            f"a .png or .gif file has up to {MAX_PANELS}"
        )


def get_picture_format(path: str | Path) -> str:
    """Return the image format given by the suffix of `path`, such as `png`."""
    image_format = Path(path).suffix.lower().removeprefix(".")
    if image_format not in FORMATS:
        raise InputError(
            f"{path}: expected one of the suffixes .{', .'.join(FORMATS)}, "
            f"got {Path(path).suffix!r}"
        )
    return image_format


def create_panels(
    subjects: Subjects, heading: str = "", minute: float | None = None
) -> tuple[Figure, list[Panel]]:
    """Return a figure and its panels, one per subject. Panels of one incident share a window."""
    subjects_by_title = get_subjects_by_title(subjects, MAX_PANELS)
    validate_minute(minute)
    scenes = [Scene.from_subject(subject) for subject in subjects_by_title.values()]
    windows = compute_shared_windows(list(subjects_by_title.values()), scenes)

    panel_count = len(scenes)
    column_count = panel_count if panel_count <= 3 else math.ceil(math.sqrt(panel_count))
    panel_width = {1: 540, 2: 430}.get(column_count, 350)
    top = _HEADING_PX if heading else 0
    width = column_count * (panel_width + _MARGIN_PX) + _LEGEND_PX
    aspect = max((rows.stop - rows.start) / (cols.stop - cols.start) for rows, cols in windows)
    panel_height = min(max(round(panel_width * aspect), _LEGEND_HEIGHT_PX), panel_width)
    row_height = _TITLE_PX + panel_height + _FOOTER_PX
    height = top + math.ceil(panel_count / column_count) * row_height + _MARGIN_PX // 2
    with rc_context({"text.parse_math": False}):
        figure = Figure((width / _DPI, height / _DPI), _DPI, facecolor=BACKGROUND)
        figure.text(_MARGIN_PX / width, 1 - 24 / height, heading, size=9, color=MUTED)
        panels = []
        for index, view in enumerate(zip(scenes, windows, subjects_by_title, strict=True)):
            row, column = divmod(index, column_count)
            left = _MARGIN_PX + column * (panel_width + _MARGIN_PX)
            bottom = height - top - (row + 1) * row_height + _FOOTER_PX
            axes = figure.add_axes(
                (left / width, bottom / height, panel_width / width, panel_height / height)
            )
            panels.append(Panel(axes, *view))
            panels[-1].set_time(math.inf if minute is None else minute)
        entries = create_legend_entries(list(zip(scenes, windows, strict=True)))
        figure.legend(
            entries.values(),
            entries,
            loc="upper left",
            bbox_to_anchor=(1 - (_LEGEND_PX - 4) / width, 1 - (top + _TITLE_PX - 8) / height),
            frameon=False,
            fontsize=9,
            labelcolor=FOREGROUND,
            labelspacing=min(0.9, (height - top - _TITLE_PX) / len(entries) / 12.5 - 1.1),
            handlelength=1.4,
        )
    return figure, panels
