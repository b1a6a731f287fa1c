"""Lookup of the built-in subgoal tasks."""

from fire_sim.episode.state import Episode
from fire_sim.tasks.common.extra_features import EXTRA_INPUTS
from fire_sim.tasks.direct import task as direct
from fire_sim.tasks.guided import task as guided
from fire_sim.tasks.interface import SubgoalTask
from fire_sim.tasks.planner import task as planner

SUBGOAL_TASKS: dict[str, SubgoalTask] = {"direct": direct, "guided": guided, "planner": planner}


def get_crew_input_names(task: SubgoalTask, extra_inputs: bool | None) -> tuple[str, ...]:
    """Return the names of a crew's features, including `EXTRA_INPUTS` if `extra_inputs`."""
    return task.CREW_INPUTS + (EXTRA_INPUTS if extra_inputs else ())


def get_active_task(episode: Episode) -> SubgoalTask:
    """Return the task that drives `episode`."""
    return next(
        task for task in SUBGOAL_TASKS.values() if episode.task_state.task_id == task.TASK_ID
    )
