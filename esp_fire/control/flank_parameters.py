"""The parameters of the `flank` script, tuned for each built-in scenario."""

import math
from collections.abc import Iterable
from pathlib import Path

from esp_fire.control.flank import Tactics
from fire_sim.core.validation import read_toml
from fire_sim.scenarios.built_in import SCENARIOS
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.warnings import estimate_physical_pace

TACTICS_FILE = Path(__file__).with_name("flank.toml")
_OPTIONAL_SETTINGS = "villages", "embers", "team"


def load_flank_parameters(scenario: Scenario) -> Tactics:
    """Return the tuned parameters of the built-in scenario that is nearest to `scenario`."""
    tables = read_toml(TACTICS_FILE)
    return Tactics(**tables[find_nearest_scenario(scenario, tables)])


def find_nearest_scenario(scenario: Scenario, names: Iterable[str]) -> str:
    """Return the name of the built-in scenario in `names` that is most similar to `scenario`."""
    has_physical_pace = scenario.pace is None and scenario.rules == "standard"
    pace = estimate_physical_pace(scenario) if has_physical_pace else scenario.pace or 1

    def compute_dissimilarity(name: str) -> tuple[bool, bool, float]:
        other = SCENARIOS[name]
        distance = abs(math.log(pace / (other.pace or 1)))
        distance += abs(math.log(max(scenario.crews, 1) / other.crews))
        distance += 0.2 * abs(math.log(scenario.dispatch_cells / other.dispatch_cells))
        distance += 0.1 * (scenario.wind_shift_deg != other.wind_shift_deg)
        distance += sum(
            bool(getattr(scenario, key)) != bool(getattr(other, key)) for key in _OPTIONAL_SETTINGS
        )
        distance += (scenario.fires > 1) != (other.fires > 1)
        # A single crew must protect the open start of its line, which needs other parameters.
        return scenario.rules != other.rules, (scenario.crews == 1) != (other.crews == 1), distance

    return min(names, key=compute_dissimilarity)
