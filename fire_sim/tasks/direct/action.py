"""The action that a Python controller function returns in the direct task."""

from typing import NamedTuple


class Place(NamedTuple):
    """A subgoal relative to the fire's centre. Each component is clipped to [-1, 1]."""

    turn: float
    """30 degrees forward, plus 60 per unit. For a first subgoal, half turns from downwind."""
    distance: float = 0.0
    """The crew's distance times 2 to this power. For a first subgoal, 3 radii times 3 to it."""
