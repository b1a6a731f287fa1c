"""Rewards: the team reward at the end of an episode, and the thesis's reward for each tick."""

import math

from fire_sim.crews.state import LOST
from fire_sim.episode.state import CONTAINED, DIED_OUT, Episode
from fire_sim.jit import inline

CREW_LOSS_PENALTY = 1.0
"""The penalty for losing all crews. It is proportional to the fraction that is lost."""
IDLE_PENALTY = 1.0
"""The penalty for an uncontained fire on which no fireline was cut."""
IDLE_PENALTY_PERIMETERS = 2
"""The fireline length at which the idle penalty reaches 0, in fire perimeters at dispatch."""


@inline
def compute_team_reward(episode: Episode) -> float:
    """Return the reward of a finished episode, which all of its crews share.

    It is -log(loss / fire size at dispatch), minus the penalties. An uncontained fire counts as
    having grown to `final_cells`. The idle penalty provides a gradient early in training,
    when no fire is contained. `line_weight` scales the value of the cut cells in that loss, and
    `crew_loss_weight` scales the penalty for lost crews.
    """
    parameters, status = episode.parameters, episode.status
    burnt_count = status.burnt_cell_count
    lost_fraction = status.lost_crew_count / max(parameters.crew_count, 1)
    penalty = parameters.crew_loss_weight * CREW_LOSS_PENALTY * lost_fraction
    if status.outcome not in (CONTAINED, DIED_OUT):
        burnt_count = parameters.final_cells
        perimeter = 2 * math.sqrt(math.pi * parameters.dispatch_cells)
        penalty += IDLE_PENALTY * max(
            1 - status.cut_cell_count / (IDLE_PENALTY_PERIMETERS * perimeter), 0.0
        )
    line_loss = parameters.line_weight * (status.cut_cell_count + status.excess_value_cut)
    loss = max(burnt_count + status.excess_value_burnt + line_loss, 1.0)
    return float(-math.log(loss / parameters.dispatch_cells) - penalty)


@inline
def compute_tick_reward(episode: Episode, just_enclosed: bool) -> float:
    """Return the thesis's reward for the tick that has just ended."""
    status, counters = episode.status, episode.fire.counters
    if just_enclosed:
        return 1000.0
    if episode.crews[0].state == LOST:
        return -1000.0
    if status.now >= counters.burnt_out_at:
        damage = counters.ignited_count + status.burnt_cell_count + status.cut_cell_count
        return float(1000.0 * (1 - damage / episode.parameters.map_cell_count))
    return -1.0


@inline
def compute_damage_potential(episode: Episode) -> float:
    """Return the team reward if the fire went out now, ignoring penalties and cell values."""
    line_damage = episode.parameters.line_weight * episode.status.cut_cell_count
    damage = episode.fire.counters.ignited_count + line_damage
    return -math.log(damage / episode.parameters.dispatch_cells)
