"""Validation of the `task` setting, which is a built-in task's name or a Python file."""

from typing import Annotated, get_args

from pydantic import BeforeValidator

from fire_sim.core.validation import require_known
from fire_sim.tasks import TaskName


def is_task_file(task: str) -> bool:
    """Return whether `task` is the path of a Python file."""
    return task.endswith(".py")


def validate_task_name(task: object) -> str:
    """Return `task` as a string, or raise `InputError` if it is unknown. A file is not executed."""
    if not is_task_file(name := str(task)):
        require_known("task", name, [*get_args(TaskName), "FILE.py"])
    return name


TaskSetting = Annotated[str, BeforeValidator(validate_task_name)]
