from .built_in import SCENARIOS as SCENARIOS
from .built_in import create_open_scenario as create_open_scenario
from .built_in import thesis as thesis
from .mixture import Mixture as Mixture
from .model import Scenario as Scenario
