"""Helpers for episodes in which a crew follows fixed waypoints."""

from esp_fire.control import FunctionController
from fire_sim import draw
from fire_sim.core import grid
from fire_sim.episode.incident import Incident

SQUARE = [(8, 12), (8, 38), (32, 38), (32, 12), (8, 12)]
"""The waypoints of a closed rectangle round the centre of a 41 x 51 map."""


def create_incident_with_start(position, scenario, index=0) -> Incident:
    """Return incident `index` of `scenario`, with the crews starting at `position`."""
    incident = draw(scenario, index)
    incident.parameters.start_cell = grid.get_cell_index(*position, incident.terrain.stride)
    return incident


def create_waypoint_controller(waypoints, final_action=None):
    """Return a single-use controller that sends one crew to each of `waypoints`.

    Afterwards it repeats `final_action`, or the last waypoint if that is None.
    """
    remaining = iter(waypoints)
    return FunctionController(lambda _: next(remaining, final_action or waypoints[-1]))
