"""Discrete action sets, for algorithms that cannot output continuous actions."""

import math
from abc import abstractmethod
from itertools import cycle, islice, product
from typing import Annotated, Self

from pydantic import Field, model_validator

from fire_sim.core.validation import Settings

Choices = Annotated[tuple[Annotated[float, Field(ge=-1, le=1)], ...], Field(min_length=1)]
MAX_ACTIONS = 1024


class DiscreteActionSet(Settings):
    """A set with one action for each combination of the choices for the action's components.

    First subgoals and later subgoals have separate choices. If one kind has fewer combinations,
    they repeat cyclically. Demonstrations use the first action of each kind.
    """

    @model_validator(mode="after")
    def _validate_action_count(self) -> Self:
        if self.action_count > MAX_ACTIONS:
            raise ValueError(
                f"expected at most {MAX_ACTIONS} actions in a menu, got {self.action_count}"
            )
        return self

    @property
    def action_count(self) -> int:
        return max(math.prod(map(len, choices)) for choices in self._get_choices())

    def build_action_table(self) -> list[list[tuple[float, ...]]]:
        """Return the continuous actions, as `[0 for a first subgoal or else 1][action]`."""
        return [
            list(islice(cycle(product(*choices)), self.action_count))
            for choices in self._get_choices()
        ]

    @abstractmethod
    def _get_choices(self) -> list[tuple[Choices, ...]]:
        """Return the choices of each component: for a first subgoal, and then for a later one."""
