"""Tasks define what a controller observes and what its actions mean."""

from typing import Literal

TaskName = Literal["direct", "guided", "planner"]
"""The names of the built-in subgoal tasks."""
