"""The names of the observation features, in the order of the network inputs."""

from fire_sim.tasks.common.assignment import FIRE_INPUTS
from fire_sim.tasks.common.extra_features import EXTRA_INPUTS
from fire_sim.tasks.direct.task import CREW_INPUTS as DIRECT_INPUTS
from fire_sim.tasks.guided.task import CELL_INPUTS, CREW_INPUTS
from fire_sim.tasks.planner.task import CREW_INPUTS as PLANNER_INPUTS

__all__ = [
    "CELL_INPUTS",
    "CREW_INPUTS",
    "DIRECT_INPUTS",
    "EXTRA_INPUTS",
    "FIRE_INPUTS",
    "PLANNER_INPUTS",
]
