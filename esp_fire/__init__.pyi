from .training.evaluator import Evaluation as Evaluation
from .training.evaluator import evaluate as evaluate
from .training.reinforcement import Reinforcement as Reinforcement
from .training.reinforcement_settings import TrainSettings as TrainSettings
from .training.settings import EvolveSettings as EvolveSettings
