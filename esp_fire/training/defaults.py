"""The default settings that depend on the scenario, or on the controller of a warm start."""

from typing import Any

from esp_fire.control.evolved import EvolvedController
from esp_fire.control.settings import ControllerSettings
from esp_fire.rl.controller import LearntController
from esp_fire.training.inputs import TrainingInputs
from esp_fire.training.reinforcement_settings import TrainSettings
from esp_fire.training.settings import EvolveSettings
from esp_fire.training.warm_start import count_neurons, require_controller_type
from fire_sim.core.validation import InputError, Settings
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario

_INHERITED_NETWORK_FIELDS = "recurrent", "refinement", "forecast", "teammates", "shared"


def resolve_settings[S: EvolveSettings | TrainSettings](
    settings: S, scenario: Scenario | Mixture, inputs: TrainingInputs
) -> S:
    """Return `settings` with such defaults in the fields that were not set. This is idempotent."""
    scenarios = inputs.merge_scenarios(scenario, settings.curriculum)
    initial = inputs.initial_controller
    if isinstance(settings, TrainSettings):
        defaults = {}
        if initial:
            learnt = require_controller_type(initial, LearntController)
            defaults = _get_learner_defaults(settings.with_scenario_defaults(scenario), learnt)
        return _set_defaults(settings, defaults).with_scenario_defaults(scenario)
    assert isinstance(settings, EvolveSettings)
    network_defaults: dict[str, Any] = {}
    if initial:
        evolved = require_controller_type(initial, EvolvedController)
        settings = _set_defaults(settings, {"task": evolved.settings.task})
        network_defaults = count_neurons(evolved) | {
            name: getattr(evolved.settings, name) for name in _INHERITED_NETWORK_FIELDS
        }
    if not scenarios.has_equal_crew_counts:
        network_defaults["shared"] = True
    networks = _set_defaults(settings.networks, network_defaults)
    if not (networks.shared or scenarios.has_equal_crew_counts):
        counts = ", ".join(f"{item.name} has {item.crews}" for item in scenarios.components)
        raise InputError(
            "one controller with shared=False cannot serve components with different crew "
            f"counts ({counts}); set shared, or set crews"
        )
    return settings.replace(networks=networks)


def resolve_networks(
    networks: ControllerSettings, scenarios: Mixture, inputs: TrainingInputs
) -> ControllerSettings:
    """Enable `extra_inputs` and `assigner`, if unset, where `scenarios` or a warm start need it."""
    initial = inputs.initial_controller
    inherited = initial.settings if isinstance(initial, EvolvedController) else ControllerSettings()
    defaults = {
        "extra_inputs": scenarios.needs_extra_inputs or bool(inherited.extra_inputs),
        "assigner": scenarios.has_multiple_fires or bool(inherited.assigner),
    }
    return networks.replace(
        **{name: value for name, value in defaults.items() if getattr(networks, name) is None}
    )


def _get_learner_defaults(settings: TrainSettings, initial: LearntController) -> dict[str, Any]:
    """Return the defaults of a learner that starts from `initial`, and so explores little."""
    defaults = {"hidden": initial.shape.hidden, "epsilon_start": settings.epsilon_end}
    if not initial.shape.dueling:
        defaults["algo"] = settings.algo.removeprefix("dueling-")  # type: ignore[assignment]
    return defaults | ({"task": initial.task.base} if initial.action_table.size else {})


def _set_defaults[S: Settings](settings: S, defaults: dict[str, Any]) -> S:
    """Return `settings` with the values of `defaults` in the fields that were not set."""
    unset_names = defaults.keys() - settings.model_fields_set
    return settings.replace(**{name: defaults[name] for name in unset_names})
