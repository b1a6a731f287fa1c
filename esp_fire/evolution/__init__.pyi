# lazy_loader accepts only relative imports.
from .methods import make_optimiser as make_optimiser
from .optimiser import Optimiser as Optimiser
from .settings import CmaesSettings as CmaesSettings
from .settings import CosyneSettings as CosyneSettings
from .settings import EspSettings as EspSettings
from .settings import GaSettings as GaSettings
from .settings import Method as Method
