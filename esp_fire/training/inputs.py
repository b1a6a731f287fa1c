"""The objects that the settings of a training loop refer to by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from esp_fire.control.evolved import EvolvedController
from esp_fire.evolution import Optimiser, OptimiserSettings
from esp_fire.network import Shape
from esp_fire.rl.controller import LearntController
from esp_fire.training.settings import CurriculumSettings
from fire_sim.scenario_io.loading import load_mixture
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.custom.task import OwnTask

type OptimiserFactory = Callable[[Sequence[Shape], OptimiserSettings, int], Optimiser]
"""An `Optimiser` subclass, or another callable of `shapes`, `settings` and `seed`."""


@dataclass(frozen=True)
class TrainingInputs:
    """Loaded objects, which a training loop uses instead of loading what its settings name."""

    task: OwnTask | None = None
    optimiser_factory: OptimiserFactory | None = None
    initial_controller: EvolvedController | LearntController | None = None
    """The controller of a warm start."""
    stage_mixtures: Mapping[int, Mixture] = field(default_factory=dict)
    """The mixture of each curriculum stage that names one, by stage index."""

    def load_stage_mixtures(self, curriculum: CurriculumSettings) -> dict[int, Mixture]:
        """Return the mixture of each stage of `curriculum` that names one, by stage index."""
        return {
            index: self.stage_mixtures.get(index) or load_mixture(stage.scenario)
            for index, stage in enumerate(curriculum.list_stages())
            if stage.scenario and curriculum.enabled
        }

    def merge_scenarios(
        self, scenario: Scenario | Mixture, curriculum: CurriculumSettings
    ) -> Mixture:
        """Return all scenarios that the controller must serve: `scenario` and the stages'."""
        merged = Mixture([scenario, *self.load_stage_mixtures(curriculum).values()])
        merged.require_crews()
        return merged


NO_INPUTS = TrainingInputs()
