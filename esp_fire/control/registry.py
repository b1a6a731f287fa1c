"""Lookup of the scripted controllers by name."""

from collections.abc import Callable

from esp_fire.control.baselines import Constant, NoCrews, Random
from esp_fire.control.clockwise import Clockwise
from esp_fire.control.flank import Flank
from esp_fire.control.flank_parameters import load_flank_parameters
from esp_fire.control.lookahead import Lookahead
from esp_fire.control.ring import Ring
from fire_sim.core.validation import require_known
from fire_sim.episode.outcomes import Controller
from fire_sim.scenarios.model import Scenario

SCRIPTED_CONTROLLERS: dict[str, Callable[[Scenario], Controller]] = {
    "none": lambda _: NoCrews(),
    "constant": lambda _: Constant(),
    "planner": lambda _: Constant("planner"),
    "random": lambda _: Random(),
    "ring": lambda _: Ring(),
    "flank": lambda scenario: Flank(load_flank_parameters(scenario)),
    "clairvoyant": lambda scenario: Lookahead(
        create_scripted_controller("flank", scenario), clairvoyant=True
    ),
    "clockwise": lambda _: Clockwise(),
}


def create_scripted_controller(name: str, scenario: Scenario) -> Controller:
    """Return the scripted controller called `name`, configured for `scenario`."""
    require_known("controller", name, SCRIPTED_CONTROLLERS)
    return SCRIPTED_CONTROLLERS[name](scenario)
