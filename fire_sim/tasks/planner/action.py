"""The action of the planner task, as a tuple and as a discrete set."""

from typing import NamedTuple

from fire_sim.tasks.common.action_set import Choices, DiscreteActionSet


class PlannerAction(NamedTuple):
    """The parameters of the search for a subgoal. Each is clipped to [-1, 1], and 0 is a default.

    For an anchor, the first three bias the choice among candidates and the last two are unused.
    """

    turn: float = 0.0
    """How far round the fire the search goes. For an anchor, the preferred side of the head."""
    margin: float = 0.0
    """The time by which each cut should precede the forecast fire."""
    stand_off: float = 0.0
    """Higher values lower the cost of distance from the fire."""
    caution: float = 0.0
    """How much the margin grows with the time until a cut."""
    commitment: float = 0.0
    """How much of the line that the search finds is cut before the next decision."""


class PlannerActionSet(DiscreteActionSet):
    """The choices of the planner's margin, stand-off and caution. The first action is all zeros."""

    margins: Choices = (0.0, -0.3, 0.4)
    """The time by which each cut should precede the forecast fire."""
    stand_offs: Choices = (0.0, -0.4)
    """Higher values lower the cost of distance from the fire."""
    cautions: Choices = (0.0, 0.3)
    """How much the margin grows with the time until a cut."""
    anchor_margins: Choices = (0.0, -0.7, 0.7)
    """The preference for an anchor whose ring would hold against a faster fire."""
    anchor_stand_offs: Choices = (0.0, -0.3, 0.3, 0.7)
    """The preference for a distant anchor."""

    def _get_choices(self) -> list[tuple[Choices, ...]]:
        zero = (0.0,)
        return [
            (zero, self.anchor_margins, self.anchor_stand_offs, zero, zero),
            (zero, self.margins, self.stand_offs, self.cautions, zero),
        ]
