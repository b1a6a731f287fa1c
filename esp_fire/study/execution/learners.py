"""Serialisation and execution of external learners."""

import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from esp_fire.runs.controller_resolution import load_python_object
from esp_fire.study.execution.pickling import pickle_with_code
from esp_fire.study.planning.learners import ExternalLearner, LearnerSettings, find_learner_files
from esp_fire.training.evaluator import Evaluation, Evaluator, sample_validation_fires
from fire_sim.core.validation import InputError
from fire_sim.episode.outcomes import Controller
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.tasks.function_controller import convert_to_controller


@dataclass(frozen=True, eq=False)
class SerialisedLearner:
    """An external learner in the form that is sent to a worker."""

    pickled_function: bytes
    """Each run unpickles its own copy, so that runs share no global variables."""
    settings: LearnerSettings
    keywords: dict[str, Any]

    def validate_checkpoints(
        self, function: Callable[..., Any], scenario: Scenario | Mixture, seed: int
    ) -> Iterator[tuple[Controller, dict[str, float]]]:
        """Call the unpickled `function`, and yield each of its controllers with its metrics."""
        evaluator, budget = Evaluator(threads=1), self.settings.episodes
        fires = sample_validation_fires(evaluator, scenario, seed, self.settings.validation_fires)
        output = function(scenario, seed, budget, **self.keywords)
        for count, (episode_count, checkpoint) in enumerate(
            _iterate_checkpoints(output, budget), 1
        ):
            controller = convert_to_controller(checkpoint)
            evaluation = Evaluation([evaluator.run_episode(controller, fire) for fire in fires])
            metrics = {
                "episodes": episode_count,
                "validation_episodes": count * len(fires),
                "champion_reward": evaluation.mean_reward,
                "champion_contained": evaluation.contained,
                "champion_loss": evaluation.loss,
            }
            yield controller, metrics


def serialise_learner(learner: ExternalLearner) -> SerialisedLearner:
    """Import the function of `learner`, check its signature, and pickle it with its imports."""
    function: Any = learner.source
    local_modules = []
    if isinstance(learner.source, str):
        function = load_python_object(learner.source)
        files = set(find_learner_files(learner.source))
        paths = {module: getattr(module, "__file__", None) for module in list(sys.modules.values())}
        local_modules = [
            module for module, path in paths.items() if path and Path(path).resolve() in files
        ]
    positional = "scenario", "seed", "budget"
    try:
        inspect.signature(function).bind(*positional, **learner.keywords)
    except TypeError as error:
        arguments = ", ".join([*positional, *(f"{name}=..." for name in learner.keywords)])
        raise InputError(f"{learner.source} cannot be called with ({arguments}): {error}") from None
    pickled = pickle_with_code(function, f"create it inside {learner.source}", local_modules)
    return SerialisedLearner(pickled, learner.settings, learner.keywords)


def _iterate_checkpoints(output: Any, budget: int) -> Iterator[tuple[int, Any]]:
    """Yield (cumulative episode count, controller) for all that a learner yields and returns.

    `output` is the result of calling the learner: a generator or a controller. A returned
    controller is taken to have used at least `budget` episodes.
    """
    episode_count = None
    if inspect.isgenerator(output):
        while True:
            try:
                item = next(output)
            except StopIteration as stop:
                output = stop.value
                break
            match item:
                case (Integral() as count, controller) if int(count) >= (episode_count or 0):
                    episode_count = int(count)
                    yield episode_count, controller
                case _:
                    raise InputError(
                        f"a learner must yield (cumulative episode count, controller), got {item!r}"
                    )
    if output is not None or episode_count is None:
        yield max(budget, episode_count or 0), output
