"""The `ring` script, which cuts a circle."""

import math

from fire_sim.episode.loop import reset
from fire_sim.episode.state import Episode
from fire_sim.jit import kernel
from fire_sim.tasks.common import assignment, geometry
from fire_sim.tasks.guided import subgoals
from fire_sim.tasks.guided import task as guided

RING_RADII = 3.0
STEP_ANGLE = math.pi / 6


class Ring:
    """A controller that cuts a circle of 3 times the fire's initial radius, with no forecast."""

    def play(self, episode: Episode) -> None:
        _cut_ring(episode)


@kernel
def _cut_ring(episode: Episode) -> None:
    reset(episode, False, True)
    radius = RING_RADII * max(math.sqrt(episode.parameters.dispatch_cells / math.pi), 1.0)
    while guided.advance(episode):
        crew_index = episode.status.active_crew
        turn = 0.0 if guided.is_first_subgoal(episode, crew_index) else STEP_ANGLE
        direction = assignment.get_crew_plan(episode, crew_index).direction
        bearing = subgoals.get_reference_bearing(episode, crew_index) + direction * turn
        edge_distance, _ = geometry.cast_ray(episode, -math.cos(bearing), math.sin(bearing))
        turn_scale, _, stand_off_scale = subgoals.get_action_scales(episode, crew_index)
        stand_off = max(radius - edge_distance - 1, 1) / stand_off_scale
        subgoal, margin_ticks = subgoals.decode_action(
            episode, crew_index, turn / turn_scale, 0.0, stand_off
        )
        guided.set_subgoal(episode, crew_index, subgoal, margin_ticks)
