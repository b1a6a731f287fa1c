from .reporting.scoreboard import Score as Score
from .reporting.scoreboard import Scoreboard as Scoreboard
from .reporting.summary import Findings as Findings
from .runner import run_study as run_study
from .settings import Study as Study
