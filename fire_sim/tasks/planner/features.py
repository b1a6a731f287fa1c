"""The observation of a crew in the planner task: the guided task's inputs and `PlannerInputs`."""

import math
from typing import NamedTuple

from fire_sim.episode.state import Episode
from fire_sim.jit import Array, jitable
from fire_sim.tasks.common import assignment, extra_features
from fire_sim.tasks.common.feature_utils import format_feature_names, write_clipped
from fire_sim.tasks.common.fire_clusters import get_active_cluster
from fire_sim.tasks.guided import features as guided_features
from fire_sim.tasks.guided import subgoals


class PlannerInputs(NamedTuple):
    """The features that follow the guided task's. Controller files store the field names."""

    forecast_errs: float  # 1 if the scenario states a forecast error, and otherwise -1
    spread_over_forecast: float  # see `update_spread_ratio`
    forecast_age: float
    map_edge_near: float
    ring_area: float  # the `CandidateInputs.ring_area` of the fire's last chosen anchor
    ring_risk: float  # that anchor's `fast_ring_area` minus its `ring_area`
    follows_leader: float  # 1 for the second crew of a pair
    later_pair: float  # 1 for a crew that is not of the first pair at its fire
    sparks: float  # 1 if the scenario has embers or breaches


CREW_INPUTS = guided_features.CREW_INPUTS + format_feature_names(PlannerInputs._fields)
_GUIDED_COUNT, _INPUT_COUNT = len(guided_features.CREW_INPUTS), len(CREW_INPUTS)


@jitable
def fill_observation(episode: Episode, crew_index: int, inputs: Array) -> None:
    """Fill `inputs` with `CREW_INPUTS`, followed by `EXTRA_INPUTS` if it is long enough."""
    guided_features.fill_observation(episode, crew_index, inputs[:_GUIDED_COUNT])
    plan, cluster = episode.task_state.crew_plans[crew_index], get_active_cluster(episode)
    stride, rank = episode.fire.terrain.stride, assignment.get_assignment(episode, crew_index).rank
    row_count = len(episode.fire.cell_flags) // stride
    to_edge = min(cluster.row, row_count - cluster.row, cluster.col, stride - cluster.col)
    status = episode.status
    age_ticks = (status.now - episode.forecast_summary.created_at) * status.observes_forecast
    planner_inputs = PlannerInputs(
        forecast_errs=1.0 if episode.parameters.has_forecast_error else -1.0,
        spread_over_forecast=4 * plan.log_spread_ratio,
        forecast_age=math.log1p(age_ticks / (cluster.radius * episode.parameters.cut_ticks)) - 0.5,
        map_edge_near=4 / (1 + to_edge / (2 * cluster.radius)) - 1,
        ring_area=0.7 * cluster.ring_area,
        ring_risk=0.7 * (cluster.fast_ring_area - cluster.ring_area),
        follows_leader=1.0 * (rank % 2),
        later_pair=1.0 * (rank >= 2),
        sparks=1.0 * episode.fire.physics.hazards.is_enabled,
    )
    write_clipped(planner_inputs, inputs[_GUIDED_COUNT:])
    if len(inputs) > _INPUT_COUNT:
        bearing = subgoals.get_reference_bearing(episode, crew_index)
        extra_features.fill_extra_features(
            episode, crew_index, bearing, plan.direction, inputs[_INPUT_COUNT:]
        )
