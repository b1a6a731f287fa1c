"""A controller that calls a user-defined Python function for each subgoal."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

from fire_sim.core.validation import InputError
from fire_sim.episode.outcomes import Controller
from fire_sim.episode.state import Episode
from fire_sim.tasks.custom.task import TaskSource, load_task
from fire_sim.tasks.direct.action import Place
from fire_sim.tasks.guided.action import Order
from fire_sim.tasks.planner.action import PlannerAction
from fire_sim.tasks.stepper import Stepper
from fire_sim.tasks.view import View


@dataclass(frozen=True)
class FunctionController:
    """Calls `function` at each decision, for a (row, col) or an action of `task`."""

    function: Callable[[View], Order | PlannerAction | tuple[float, float]]
    task: TaskSource = "guided"

    def __post_init__(self) -> None:
        vars(self)["task"] = load_task(self.task).without_custom_reward

    def play(self, episode: Episode) -> None:
        """Reset `episode` and run it to its end."""
        stepper = Stepper(episode, task=self.task)
        while stepper.crew is not None:
            match self.function(stepper.view):
                case Order() | Place() | PlannerAction() as action:
                    stepper.order(action)
                case (row, col) if all(isinstance(x, Real) and isfinite(x) for x in (row, col)):
                    stepper.send_to(round(row), round(col))
                case result:
                    raise InputError(
                        "a controller function must return an Order or (row, col), or a Place or "
                        "PlannerAction, "
                        f"got {result!r}"
                    )


def convert_to_controller(value: Any, task: TaskSource = "guided") -> Controller:
    """Return `value` if it is a controller, or wrap it for `task` if it is a function."""
    if hasattr(value, "play") and not isinstance(value, type):
        return value  # type: ignore[no-any-return]
    if callable(value):
        return FunctionController(value, task)
    raise InputError(f"{value!r} is neither a function nor a controller with a play method")
