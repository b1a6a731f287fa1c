"""The refinement network's score of each cell, at one decision of an episode."""

from typing import NamedTuple

import numpy as np

from esp_fire.control import evolved
from esp_fire.control.evolved import EvolvedController
from fire_sim.core import grid
from fire_sim.core.grid import CUT, IGNITED, IMPASSABLE
from fire_sim.core.validation import InputError
from fire_sim.episode.incident import Incident
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.jit import Array, kernel
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.custom.hooks import Hooks
from fire_sim.tasks.interface import SubgoalTask


class ScoreMap(NamedTuple):
    """The scores and the state at one decision. Maps and positions are by (row, col)."""

    scores: Array
    """The scores, with NaN for ignited and impassable cells and those far from the subgoal."""
    ignited: Array
    line: Array
    crew: tuple[int, int]
    placed: tuple[int, int]
    refined: tuple[int, int]


def compute_score_map(
    controller: EvolvedController, incident: Incident, action_count: int = 3
) -> ScoreMap:
    """Return the scores for the next subgoal of the first crew to take `action_count` actions.

    In the planner task they are the scores of the candidates for the first anchor.
    """
    if not controller.settings.refinement:
        raise InputError("this controller has no refinement network: it has refinement=False")
    if controller.settings.task == "planner":
        if incident.parameters.crew_count == 1:
            raise InputError("the planner task scores anchors only for 2 or more crews, got 1")
        action_count = 0
    episode, batch = Workspace().load(incident), controller.as_batch()
    batch.run_trials(episode, batch.create_trials(1)[0], action_count)

    crew_index, stride = int(episode.status.active_crew), incident.terrain.stride
    first_network = controller.settings.networks_per_crew * crew_index % len(controller.weights)
    scores = np.full(len(episode.fire.cell_flags), np.nan)
    scratch = np.empty(batch.width, np.float32)
    networks, recurrent = controller.weights[first_network:], batch.flags.recurrent
    with batch.open_hooks(episode) as hooks:
        proposed_cell, refined_cell = _fill_scores(
            batch.task, hooks, episode, crew_index, networks, recurrent, scratch, scores
        )
    cell_flags = grid.view_as_map(episode.fire.cell_flags, stride)
    return ScoreMap(
        grid.view_as_map(scores, stride),
        cell_flags & IGNITED != 0,
        cell_flags & CUT != 0,
        *(
            grid.get_position(cell, stride)
            for cell in (episode.crews[crew_index].cell, proposed_cell, refined_cell)
        ),
    )


@kernel
def _fill_scores(
    task: SubgoalTask,
    hooks: Hooks,
    episode: Episode,
    crew_index: int,
    networks: Array,
    recurrent: bool,
    scratch: Array,
    scores: Array,
) -> tuple[int, int]:
    """Write the scores to `scores`, and return the proposed and the refined subgoal cells."""
    proposed_cell, _ = evolved.propose_subgoal(
        task, hooks, episode, crew_index, networks[0], recurrent, scratch
    )
    state = episode.task_state
    if state.candidate_count:
        refined_cell = evolved.refine_subgoal(
            task, episode, crew_index, networks[1], proposed_cell, scratch
        )
        for candidate in state.candidates[: state.candidate_count]:
            scores[candidate.cell] = candidate.score
        return proposed_cell, refined_cell
    stride = episode.fire.terrain.stride
    proposed_row, proposed_col = grid.get_position(proposed_cell, stride)
    for cell in range(len(scores)):
        row, col = grid.get_position(cell, stride)
        is_near = (
            grid.compute_distance(row - proposed_row, col - proposed_col)
            <= 2 * get_active_cluster(episode).radius
        )
        if is_near and not episode.fire.cell_flags[cell] & (IGNITED | IMPASSABLE):
            scores[cell] = evolved.score_cell(
                task, episode, crew_index, networks[1], proposed_cell, cell, scratch
            )
    return proposed_cell, evolved.refine_subgoal(
        task, episode, crew_index, networks[1], proposed_cell, scratch
    )
