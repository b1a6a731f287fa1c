"""Gymnasium and PettingZoo environments."""

from fire_sim.envs.map_layers import MAP_LAYERS
from fire_sim.envs.subgoal import DirectEnv, DirectVectorEnv, SubgoalEnv, SubgoalVectorEnv
from fire_sim.envs.team import TeamEnv
from fire_sim.envs.thesis import ThesisEnv, ThesisVectorEnv
from fire_sim.tasks.direct.action_set import PlaceMenu
from fire_sim.tasks.guided.action_set import Menu
from fire_sim.tasks.planner.action import PlannerActionSet

__all__ = [
    "MAP_LAYERS",
    "DirectEnv",
    "DirectVectorEnv",
    "Menu",
    "PlaceMenu",
    "PlannerActionSet",
    "SubgoalEnv",
    "SubgoalVectorEnv",
    "TeamEnv",
    "ThesisEnv",
    "ThesisVectorEnv",
]
