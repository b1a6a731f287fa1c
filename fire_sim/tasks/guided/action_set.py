"""The discrete action set of the guided task."""

from fire_sim.tasks.common.action_set import Choices, DiscreteActionSet


class Menu(DiscreteActionSet):
    """The choices of turn, margin and stand-off. A crew's first action sets its anchor."""

    turns: Choices = (0.3, 0.8)
    """The angle forward round the fire to a subgoal."""
    margins: Choices = (0.0, -0.6, 0.25)
    """The time by which a crew should reach a subgoal before the forecast fire."""
    stand_offs: Choices = (0.0,)
    """The additional distance outwards, for anchors too."""
    anchor_turns: Choices = (0.0, -0.5, 0.3)
    """The angle from the head to an anchor."""
    anchor_margins: Choices = (0.1, -0.1, 0.4, 1.0)
    """The time margin of an anchor."""

    def _get_choices(self) -> list[tuple[Choices, ...]]:
        return [
            (self.anchor_turns, self.anchor_margins, self.stand_offs),
            (self.turns, self.margins, self.stand_offs),
        ]
