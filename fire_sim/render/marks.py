"""Marker and line styles of the map overlays, and their legend entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from fire_sim.render import colours
from fire_sim.render.cells import Window, create_fuel_colour_table, group_fuels_by_colour
from fire_sim.render.colours import BACKGROUND, FIRELINE, FOREGROUND, SUBGOAL
from fire_sim.render.scene import Scene

_MAX_LEGEND_FUELS = 8
_QUARTER_TURN = Affine2D().rotate_deg(90)


def _create_symmetric_path(*corners: tuple[float, float]) -> Path:
    """Return the closed path formed by `corners` and their reflection in the x axis."""
    return Path([*corners, *((x, -y) for x, y in corners[::-1]), corners[0]], closed=True)


BULLDOZER = Path.make_compound_path(
    _create_symmetric_path(
        (-1, 0.62), (0.42, 0.62), (0.42, 0.22), (0.66, 0.22), (0.66, 0.9), (1.05, 1), (0.95, 0)
    ),
    _create_symmetric_path((-0.7, 0.26), (-0.12, 0.26)),
)
"""The top view of a bulldozer, with its blade to the right."""
PERSON = Path.make_compound_path(
    _create_symmetric_path(
        (-1, 0.1), (-1, 0.4), (-0.3, 0.3), (-0.35, 0.62), (0.35, 0.52)
    ).transformed(_QUARTER_TURN),
    Path.circle((0, 0.68), 0.34),
)
HOUSE = _create_symmetric_path((-0.9, 0.7), (0.1, 0.7), (0.1, 1), (1, 0)).transformed(_QUARTER_TURN)

_MARKER_ONLY = {"linestyle": "none", "mew": 1.2}
_PROPOSED_STYLE = _MARKER_ONLY | {"marker": "o", "mfc": BACKGROUND, "mec": SUBGOAL}
_REFINED_STYLE = _MARKER_ONLY | {"marker": "D", "mfc": SUBGOAL, "mec": BACKGROUND, "mew": 0.7}
STYLES: dict[str, dict[str, Any]] = {
    "value at risk": _MARKER_ONLY
    | {"marker": HOUSE, "ms": 9, "mfc": colours.HOUSE, "mec": FOREGROUND, "mew": 0.7},
    "value lost": _MARKER_ONLY
    | {"marker": HOUSE, "ms": 9, "mfc": colours.HOUSE_LOST, "mec": FOREGROUND, "mew": 0.7},
    "front at cause": {"color": colours.CAUSE, "linewidth": 1.1},
    "track": {"color": FOREGROUND, "linewidth": 1.2, "linestyle": (0, (1, 1.8))},
    "fireline": {"color": FIRELINE, "linewidth": 4, "solid_capstyle": "round"},
    "running for safety": {"color": colours.FLIGHT, "linewidth": 1.8},
    "refinement": {"color": SUBGOAL, "linewidth": 1.2},
    "earlier as placed": _PROPOSED_STYLE | {"ms": 4.5, "mew": 0.8},
    "earlier": _REFINED_STYLE | {"ms": 3.8, "mew": 0.5},
    "subgoal as placed": _PROPOSED_STYLE | {"ms": 9},
    "subgoal": _REFINED_STYLE | {"ms": 7},
    "spot fire": _MARKER_ONLY
    | {"marker": "*", "ms": 12, "mfc": colours.FLAMES[2], "mec": FOREGROUND, "mew": 0.7},
    "ignition": _MARKER_ONLY
    | {"marker": "^", "ms": 8, "mfc": colours.FLAMES[1], "mec": BACKGROUND, "mew": 1},
    "cause": _MARKER_ONLY
    | {"marker": "o", "ms": 21, "mfc": "none", "mec": colours.CAUSE, "mew": 2.4},
    "crew lost": _MARKER_ONLY | {"marker": "X", "ms": 12, "mfc": FOREGROUND, "mec": BACKGROUND},
}
STYLES["cause"]["path_effects"] = [withStroke(linewidth=4.6, foreground=FOREGROUND)]
CREW_COLOUR_KEYS = {
    "track": "color",
    "fireline": "color",
    "running for safety": None,
    "refinement": "color",
    "earlier as placed": "mec",
    "earlier": "mfc",
    "subgoal as placed": "mec",
    "subgoal": "mfc",
    "crew lost": "mfc",
}
"""The marks that each crew has, with the key of `STYLES` that takes the crew's colour, if any."""
_CREW_STYLE = _MARKER_ONLY | {"ms": 15, "mfc": colours.CREWS[0], "mec": BACKGROUND}
CREW_STYLES: dict[str, dict[str, Any]] = {
    "dozer": _CREW_STYLE | {"marker": BULLDOZER},
    "hand": _CREW_STYLE | {"marker": PERSON, "ms": 17, "mew": 1},
}


def get_mark_style(name: str, crew_colour: str) -> dict[str, Any]:
    """Return `STYLES[name]`, in `crew_colour` if it is a mark of a crew."""
    key = CREW_COLOUR_KEYS.get(name)
    return STYLES[name] | ({key: crew_colour} if key else {})


def _create_handle(style: dict[str, Any], **overrides: Any) -> Line2D:
    return Line2D([], [], **style | overrides)


def create_legend_entries(views: Sequence[tuple[Scene, Window]]) -> dict[str, Artist]:
    """Return a legend handle, by label, for each element that appears in any of `views`."""
    crews = [crew for scene, _ in views for crew in scene.crews]
    values = [scene.values for scene, _ in views]
    has_refinement = any(len(crew.proposed_subgoals.points) for crew in crews)
    is_visible = {
        "crew lost": any(np.isfinite(crew.lost_min) for crew in crews),
        "track": any(len(crew.moves.points) > len(crew.cuts.points) + 1 for crew in crews),
        "fireline": any(len(crew.cuts.points) for crew in crews),
        "running for safety": any(np.isfinite(crew.escape_moves.points).any() for crew in crews),
        "subgoal as placed": has_refinement,
        "subgoal": any(len(crew.subgoals.points) for crew in crews),
        "value at risk": any(len(scene_values.cells) for scene_values in values),
        "value lost": any(np.isfinite(scene_values.lost_min).any() for scene_values in values),
        "spot fire": any(len(scene.spots.points) for scene, _ in views),
        "ignition": any(len(scene.ignitions.points) for scene, _ in views),
        "cause": any(scene.cause for scene, _ in views),
        "front at cause": any(scene.cause for scene, _ in views),
    }
    labels = {"cause": "where it got past", "front at cause": "front at that time"}
    if has_refinement:
        labels |= {"subgoal as placed": "subgoal, placed", "subgoal": "subgoal, refined"}
    entries: dict[str, Artist] = {
        f"crew {index + 1}, {crew.kind}": _create_handle(
            CREW_STYLES[crew.kind], mfc=colours.CREWS[index], mew=0
        )
        for scene, _ in views
        for index, crew in enumerate(scene.crews)
    }
    colour = colours.CREWS[0] if len(entries) == 1 else colours.MUTED
    legend_sizes = {"cause": {"ms": 11}}
    entries |= {
        labels.get(name, name): _create_handle(
            get_mark_style(name, colour), **legend_sizes.get(name, {})
        )
        for name in is_visible
        if is_visible[name]
    }
    entries["burning"] = Patch(color=colours.FLAMES[1])
    entries["burnt"] = Patch(color=colours.ASH[0])
    fuels: dict[str, Artist] = {}
    for scene, window in views:
        table = create_fuel_colour_table(scene.landscape)
        counts = np.bincount(scene.landscape.fuel[window].ravel(), minlength=len(table))
        classes = group_fuels_by_colour(scene.landscape)
        for name, members in sorted(classes.items(), key=lambda item: -counts[item[1]].sum()):
            if counts[members].any():
                fuels.setdefault(name, Patch(color=tuple(table[members[-1]] / 255)))
    return entries | dict(list(fuels.items())[:_MAX_LEGEND_FUELS])
