"""The `flank` script, which anchors near the head and follows the flanks ahead of the forecast.

It uses the features and the geometry of the guided task. `python -m experiments.tune_flank` tunes
its parameters for each scenario on training fires.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fire_sim.core.validation import InputError
from fire_sim.episode.loop import reset
from fire_sim.episode.state import Episode
from fire_sim.episode.task_state import reset_if_task_changed
from fire_sim.jit import Array, inline, kernel
from fire_sim.tasks.common import assignment
from fire_sim.tasks.common.assignment import Priorities
from fire_sim.tasks.guided import subgoals
from fire_sim.tasks.guided import task as guided
from fire_sim.tasks.guided.features import CREW_INPUTS
from fire_sim.tasks.registry import get_crew_input_names

INPUTS = get_crew_input_names(guided, True)
DRIVE_TO_HEAD = INPUTS.index("drive to head")
FACING_HEAD = INPUTS.index("facing head")
DRIFT = INPUTS.index("drift")
PACE = INPUTS.index("pace")
SPEED_AHEAD = INPUTS.index("fire speed ahead")
VALUES_OUTWARD = INPUTS.index("values outward")
VALUES_AHEAD = INPUTS.index("values ahead")
CUTTING_SPEED = INPUTS.index("cutting speed")
_DEFAULT_PRIORITIES = Priorities()
MAX_MARGIN = 3.0
"""The upper bound of the script's margin and stand-off. The bound for a network is 1."""


class Tactics(NamedTuple):
    """The parameters of `Flank`, in the units of an action (see `fire_sim.Order`).

    The last six fields are the weights of `fire_sim.tasks.common.assignment.Priorities`.
    """

    head_pull: float = 0.5
    """The fraction of the angle to the head that the first crew drives before it anchors."""
    head_pull_per_drift: float = 0.5
    """The increase of `head_pull` per unit of the feature `drift`."""
    anchor_offset: float = 0.0
    anchor_margin: float = 0.1
    anchor_margin_per_pace: float = 0.0
    anchor_stand_off: float = 0.0
    step: float = 0.5
    step_at_head: float = 0.0
    margin: float = 0.1
    margin_per_speed: float = 0.0
    margin_per_pace: float = 0.0
    stand_off: float = 0.0
    stand_off_per_speed: float = 0.0
    anchor_margin_per_drift: float = 0.0
    margin_at_head: float = 0.0
    follower_offset: float = 0.0
    """The anchor's turn for every crew except the first at its fire."""
    slow_offset: float = 0.0
    """The increase of `follower_offset` for a slow crew."""
    slow_margin: float = 0.0
    """The increase of every margin for a slow crew."""
    slow_anchor_margin: float = 0.0
    """The further increase of the anchor's margin for a slow crew."""
    values_pull: float = 0.0
    """The turn of the first anchor towards the values at risk."""
    anchor_margin_by_values: float = 0.0
    """The increase of the anchor's margin per unit of the feature `values outward`."""
    margin_by_values: float = 0.0
    size_priority: float = _DEFAULT_PRIORITIES.area
    distance_priority: float = _DEFAULT_PRIORITIES.distance
    crowd_priority: float = _DEFAULT_PRIORITIES.crowd
    lone_crew_priority: float = _DEFAULT_PRIORITIES.lone_crew
    staying_priority: float = _DEFAULT_PRIORITIES.staying
    downwind_priority: float = _DEFAULT_PRIORITIES.downwind


@dataclass(frozen=True)
class Flank:
    """A scripted controller whose actions are linear in a few features, with weights `tactics`."""

    tactics: Tactics = field(default_factory=Tactics)

    def __post_init__(self) -> None:
        for name, value in zip(Tactics._fields, self.tactics, strict=False):
            if not abs(value) < 1e6:
                raise InputError(
                    f"tactics must be finite and below 1e6 in magnitude, got {name}={value!r}"
                )

    def play(self, episode: Episode) -> None:
        values = list(map(float, self.tactics))
        priorities = Priorities(*values[-len(_DEFAULT_PRIORITIES) :])
        _run_episode(episode, Tactics(*values), priorities, np.zeros(len(INPUTS), np.float32))


@kernel
def _run_episode(episode: Episode, tactics: Tactics, priorities: Priorities, inputs: Array) -> None:
    reset(episode, True, True)
    reset_if_task_changed(episode.task_state, guided.TASK_ID)
    assignment.set_priorities(episode, priorities)
    while guided.advance(episode):
        crew_index = episode.status.active_crew
        input_count = len(inputs) if episode.parameters.needs_extra_inputs else len(CREW_INPUTS)
        guided.fill_observation(episode, crew_index, inputs[:input_count])
        if guided.is_first_subgoal(episode, crew_index):
            is_first_crew = assignment.get_assignment(episode, crew_index).rank == 0
            turn, margin, stand_off = _choose_anchor(tactics, inputs, is_first_crew)
        else:
            turn, margin, stand_off = _follow_flank(tactics, inputs)
        margin = _clip_value(margin - tactics.slow_margin * inputs[CUTTING_SPEED], -1, MAX_MARGIN)
        subgoal, margin_ticks = subgoals.decode_action(
            episode, crew_index, turn, margin, _clip_value(stand_off, 0, MAX_MARGIN)
        )
        guided.set_subgoal(episode, crew_index, subgoal, margin_ticks)


@inline
def _choose_anchor(
    tactics: Tactics, inputs: Array, is_first_crew: bool
) -> tuple[float, float, float]:
    """Return the turn, margin and stand-off of an anchor.

    The first crew chooses the position. The others share it, or are evenly spaced from it.
    """
    head_fraction = _clip_value(
        tactics.head_pull + tactics.head_pull_per_drift * inputs[DRIFT], 0, 1
    )
    turn = (head_fraction - 1) * inputs[DRIVE_TO_HEAD] + tactics.anchor_offset
    turn += tactics.values_pull * inputs[VALUES_AHEAD] / math.pi
    if not is_first_crew:
        turn = tactics.follower_offset - tactics.slow_offset * inputs[CUTTING_SPEED]
    margin = tactics.anchor_margin + tactics.anchor_margin_per_pace * inputs[PACE]
    margin += tactics.anchor_margin_per_drift * inputs[DRIFT]
    margin -= tactics.slow_anchor_margin * inputs[CUTTING_SPEED]
    margin += tactics.anchor_margin_by_values * inputs[VALUES_OUTWARD]
    return turn, margin, tactics.anchor_stand_off


@inline
def _follow_flank(tactics: Tactics, inputs: Array) -> tuple[float, float, float]:
    """Return the turn, margin and stand-off of a later subgoal. The turn is always forward."""
    speed = inputs[SPEED_AHEAD]
    step = max(tactics.step + tactics.step_at_head * inputs[FACING_HEAD], 0.05)
    margin = (
        tactics.margin + tactics.margin_per_speed * speed + tactics.margin_per_pace * inputs[PACE]
    )
    margin += tactics.margin_at_head * inputs[FACING_HEAD]
    margin += tactics.margin_by_values * inputs[VALUES_OUTWARD]
    return min(step, 1.0), margin, tactics.stand_off + tactics.stand_off_per_speed * speed


@inline
def _clip_value(value: float, minimum: float, maximum: float) -> float:
    """Return `value` clipped to [`minimum`, `maximum`], or `minimum` if it is NaN."""
    return float(min(value, maximum) if value > minimum else minimum)
