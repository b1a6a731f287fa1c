"""The settings of the evolved controller."""

from pydantic import Field

from fire_sim.core.validation import Settings
from fire_sim.tasks import TaskName


class ControllerSettings(Settings):
    """The networks of an evolved controller, and the information that they receive."""

    task: TaskName = Field("guided", exclude=True)
    """The task that defines observations and actions. A run's `task` setting sets it."""
    recurrent: bool = False
    """Whether each placement network also receives its crew's previous outputs."""
    extra_inputs: bool | None = None
    """Whether inputs cover values, other fires and crew kind. By default, if there are any."""
    placement_neurons: int = Field(5, ge=1, le=100)
    """Hidden neurons of each placement network at the start."""
    refinement_neurons: int = Field(2, ge=1, le=100)
    """Hidden neurons of each refinement network at the start."""
    assigner_neurons: int = Field(2, ge=1, le=100)
    """Hidden neurons of each assigner network at the start."""
    assigner: bool | None = None
    """Whether a third network scores fires for its crew. By default, if there can be several."""
    refinement: bool = True
    """Whether a second network refines each subgoal."""
    forecast: bool = True
    """Whether the networks and the planner have the forecast."""
    shared: bool = False
    """One set of networks for all crews, which then serves a team of any size."""
    teammates: bool = True
    """Whether crews know each other's positions, subgoals and routes."""

    @property
    def networks_per_crew(self) -> int:
        return 1 + self.refinement + bool(self.assigner)
