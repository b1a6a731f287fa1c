"""Construction of the training loop that a run configuration describes."""

from esp_fire.runs.config import EvolveConfig, RunConfig
from esp_fire.runs.controller_file import read_controller
from esp_fire.runs.controller_resolution import find_controller_file, load_python_object
from esp_fire.runs.run_directory import resolve_scenario
from esp_fire.training.evolve import Evolution
from esp_fire.training.inputs import NO_INPUTS, TrainingInputs
from esp_fire.training.reinforcement import ReinforcementTrainer
from esp_fire.training.settings import is_custom_method
from fire_sim.core.validation import InputError
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.custom.task import load_task
from fire_sim.tasks.task_setting import is_task_file

Trainer = Evolution | ReinforcementTrainer


def load_inputs(config: RunConfig, provided_inputs: TrainingInputs = NO_INPUTS) -> TrainingInputs:
    """Load the inputs that `config` names, except its scenario and any in `provided_inputs`."""
    task = provided_inputs.task or (load_task(config.task) if is_task_file(config.task) else None)
    factory = provided_inputs.optimiser_factory
    initial_controller = provided_inputs.initial_controller
    if not factory and isinstance(config, EvolveConfig) and is_custom_method(config.method):
        factory = load_python_object(config.method)
        if not callable(factory):
            raise InputError(f"{config.method} must be a subclass of Optimiser, got {factory!r}")
    if config.init_from and not initial_controller:
        if (file := find_controller_file(config.init_from)) is None:
            raise InputError(
                "init_from must be a run, a controller file or a shipped controller, "
                f"got {config.init_from!r}, which has no weights"
            )
        initial_controller = read_controller(file, task).controller
    stage_mixtures = provided_inputs.stage_mixtures or {
        index: Mixture.from_scenario(resolve_scenario(stage.scenario, config.agents))
        for index, stage in enumerate(config.curriculum.list_stages())
        if stage.scenario and config.curriculum.enabled
    }
    return TrainingInputs(task, factory, initial_controller, stage_mixtures)


def create_training_loop(
    config: RunConfig,
    scenario: Scenario | Mixture | None = None,
    threads: int | None = None,
    inputs: TrainingInputs = NO_INPUTS,
) -> Trainer:
    """Create the training loop for `config`, on `scenario` or else on `config.scenario`."""
    scenario = resolve_scenario(scenario or config.scenario, config.agents)
    inputs = load_inputs(config, inputs)
    if isinstance(config, EvolveConfig):
        return Evolution(scenario, config, config.seed, threads, inputs=inputs)
    return ReinforcementTrainer(scenario, config, config.seed, inputs)
