"""Per-cell colouring. It needs only numpy, so environments can render at every step."""

import numpy as np

from fire_sim.core import grid
from fire_sim.crews.state import EN_ROUTE, LOST
from fire_sim.episode import state
from fire_sim.episode.incident import Incident
from fire_sim.fire.arrival_times import compute_burn_minutes
from fire_sim.jit import Array
from fire_sim.render import colours
from fire_sim.render.colours import to_rgb
from fire_sim.world.fuels import FUELS, group_by_class
from fire_sim.world.landscape import NO_DATA, Landscape

Window = tuple[slice, slice]
"""The row and column slices of a part of a map."""

_WHITE_BLEND_FRACTION = 0.18
"""The fraction by which terrain is blended with white, so that fire differs in lightness."""
_FIRST_ASH, _LAST_ASH = to_rgb(*colours.ASH)
ASH_BAND_COUNT = 6
FIRE_SHADES = np.vstack(
    [to_rgb(*colours.FLAMES), np.linspace(_FIRST_ASH, _LAST_ASH, ASH_BAND_COUNT)]
).astype(np.uint8)
"""The RGB colours of the stages of a flame, followed by those of the bands of burnt cells."""
RELIEF_FACTORS = 0.96 + np.arange(-5, 6) / 36
"""The brightness factors of hill shading. Few levels keep an animation's palette small."""
_FRAME_PIXELS = 512


def group_fuels_by_colour(landscape: Landscape) -> dict[str, list[int]]:
    """Return the values of `landscape.fuel`, grouped by the class whose colour they use."""
    road_indices = [index for index, fuel in enumerate(landscape.fuels.values()) if fuel.road]
    classes = {
        name: [index for index in members if index not in road_indices]
        for name, members in group_by_class(landscape.fuels).items()
    }
    return classes | {"road": road_indices + classes.get("road", []), "no data": [NO_DATA]}


def create_fuel_colour_table(landscape: Landscape) -> Array:
    """Return a lookup table from the values of `landscape.fuel` to RGB colours."""
    table = np.repeat(to_rgb(colours.NO_DATA), 256, axis=0)
    road = landscape.fuels.get("road", FUELS["road"])
    base_colours = to_rgb(
        *((road if fuel.road else fuel).colour for fuel in landscape.fuels.values())
    )
    table[: len(base_colours)] = base_colours + _WHITE_BLEND_FRACTION * (255 - base_colours)
    return table


def compute_relief_levels(landscape: Landscape, window: Window) -> Array | None:
    """Return each cell's index in `RELIEF_FACTORS`, lit from the north-west, or None if flat."""
    if landscape.elevation_m is None or min(landscape.fuel[window].shape) < 2:
        return None
    spacing_m = landscape.cell_size_m * (window[0].step or 1)
    south, east = np.gradient(landscape.elevation_m[window], spacing_m)
    levels = np.rint(5 * np.tanh(1.5 * np.nan_to_num(south + east))) + 5
    return np.asarray(levels, np.uint8)


def paint_terrain(landscape: Landscape, window: Window) -> Array:
    """Return an RGB image of the fuels in `window`, with hill shading from the north-west."""
    image: Array = create_fuel_colour_table(landscape)[landscape.fuel[window]]
    if (levels := compute_relief_levels(landscape, window)) is not None:
        image = image * RELIEF_FACTORS[levels, None]
    return image.clip(0, 255).astype(np.uint8)


def paint_fire(
    terrain: Array, ignited_min: Array, burnt_out_min: Array, minute: float, last_min: float
) -> Array:
    """Return a copy of `terrain` with the fire at `minute`.

    Burnt cells are shaded in bands by their ignition time, from 0 to `last_min`.
    """
    image = terrain.copy()
    is_ignited = ignited_min <= minute
    start_min, end_min = ignited_min[is_ignited], burnt_out_min[is_ignited]
    flame_shade_count = len(colours.FLAMES)
    age = (minute - start_min) / np.maximum(end_min - start_min, 1e-9)
    band = np.minimum(start_min / max(last_min, 1e-9) * ASH_BAND_COUNT, ASH_BAND_COUNT - 1)
    image[is_ignited] = FIRE_SHADES[
        np.where(age < 1, age * flame_shade_count, flame_shade_count + band).astype(int)
    ]
    return image


def episode_frame(incident: Incident, episode: state.Episode) -> Array:
    """Return the current state of an episode as a uint8 RGB array `[height, width, 3]`.

    Dozers are squares and hand crews discs. Values at risk are white, or red once lost.

    Args:
        incident: The incident, as returned by `draw`.
        episode: An episode of that incident, such as a `Stepper`'s.
    """
    tick_min, stride = incident.clock.tick_min, incident.terrain.stride
    # Add half a tick, so that rounding cannot hide a cell that has just ignited or burnt out.
    minute = (episode.status.now + 0.5) * tick_min
    terrain = paint_terrain(incident.landscape, np.s_[:, :])
    ignited, burnt_out = (
        compute_burn_minutes(episode.fire, tick_min, out) for out in (False, True)
    )
    image = paint_fire(terrain, ignited, burnt_out, minute, minute)
    cell_flags = grid.view_as_map(episode.fire.cell_flags, stride)
    if len(incident.excess_value):
        at_risk = grid.view_as_map(incident.excess_value, stride) > 0
        image[at_risk] = to_rgb(colours.HOUSE_LOST, colours.HOUSE)[cell_flags[at_risk] & grid.FUEL]
    image[cell_flags & grid.CUT > 0] = to_rgb(colours.FIRELINE)
    zoom = max(_FRAME_PIXELS // max(image.shape[:2]), 1)
    image = image.repeat(zoom, axis=0).repeat(zoom, axis=1)
    for crew, crew_settings, crew_colour in zip(
        episode.crews, incident.team, colours.CREWS, strict=False
    ):
        if crew.state != EN_ROUTE:
            centre = [
                int((coordinate + 0.5) * zoom)
                for coordinate in grid.get_position(crew.cell, stride)
            ]
            fill_colour, fill_radius = (
                colours.FAILURE if crew.state == LOST else crew_colour,
                max(zoom // 3, 3),
            )
            for colour, radius in (colours.BACKGROUND, fill_radius + 2), (fill_colour, fill_radius):
                _draw_crew_marker(
                    image, centre, radius, colour, is_round=crew_settings.kind == "hand"
                )
    return image


def _draw_crew_marker(
    image: Array, centre: list[int], radius: int, colour: str, is_round: bool
) -> None:
    """Draw a filled square or disc of `radius` pixels at `centre` into `image`."""
    offsets = np.mgrid[-radius:radius, -radius:radius].reshape(2, -1).T
    if is_round:
        offsets = offsets[np.hypot(*(offsets + 0.5).T) <= radius]
    rows, cols = (offsets + centre).clip(0, np.subtract(image.shape[:2], 1)).T
    image[rows, cols] = to_rgb(colour)
