"""The discrete action set of the direct task."""

from fire_sim.tasks.common.action_set import Choices, DiscreteActionSet


class PlaceMenu(DiscreteActionSet):
    """The choices of turn and distance. A crew's first action sets the start of its fireline."""

    turns: Choices = (0.0, 0.5)
    """The angle round the fire to a subgoal: 30 degrees forward, plus 60 per unit."""
    distances: Choices = (0.0, -0.15, 0.15, -0.35, 0.35, 0.7)
    """A subgoal's distance from the centre is the crew's distance times 2 to this power."""
    first_turns: Choices = (0.0, -0.1, 0.5)
    """The bearing of a first subgoal, in half turns from downwind."""
    first_distances: Choices = (0.0, -0.5, -0.25, 0.4)
    """A first subgoal's distance from the centre is 3 fire radii times 3 to this power."""

    def _get_choices(self) -> list[tuple[Choices, ...]]:
        return [(self.first_turns, self.first_distances), (self.turns, self.distances)]
