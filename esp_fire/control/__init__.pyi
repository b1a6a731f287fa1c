import fire_sim.tasks.function_controller as _function
import fire_sim.tasks.view as _view

from .baselines import Constant as Constant
from .baselines import NoCrews as NoCrews
from .baselines import Random as Random
from .evolved import EvolvedController as EvolvedController
from .evolved import team_shapes as team_shapes
from .flank import Flank as Flank
from .flank import Tactics as Tactics
from .lookahead import Lookahead as Lookahead
from .registry import SCRIPTED_CONTROLLERS as SCRIPTED_CONTROLLERS
from .registry import create_scripted_controller as create_scripted_controller
from .ring import Ring as Ring
from .settings import ControllerSettings as ControllerSettings

FunctionController = _function.FunctionController
View = _view.View
