"""The action and the view of a Python controller function in the guided task."""

from typing import NamedTuple

from fire_sim.tasks.view import View


class Order(NamedTuple):
    """A subgoal relative to the fire. Each component is clipped to [-1, 1]."""

    turn: float
    """The angle round the fire, backwards if negative. For an anchor, the angle from the head."""
    margin: float = 0.0
    """The time by which the crew should reach the subgoal before the forecast fire."""
    stand_off: float = 0.0
    """The additional distance outwards, in fire radii."""


class GuidedView(View):
    """The `View` of the guided task."""

    @property
    def choosing_anchor(self) -> bool:
        """Whether the next subgoal is an anchor. It equals `first_subgoal`."""
        return self.first_subgoal
