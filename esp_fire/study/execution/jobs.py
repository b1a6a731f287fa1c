"""The job of a worker: train a controller, test it and return the result, writing no file."""

import pickle
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numba.core import event

from esp_fire.runs.config import get_package_version
from esp_fire.runs.controller_file import TrainedController
from esp_fire.runs.training_loop import create_training_loop
from esp_fire.study.execution.fire_cache import FireSet, fire_cache
from esp_fire.study.execution.learners import SerialisedLearner
from esp_fire.study.planning.groups import PlannedRun
from esp_fire.training.evaluator import Evaluator
from fire_sim.core.validation import InputError
from fire_sim.episode.outcomes import Controller
from fire_sim.jit import Array
from fire_sim.render.causes import play_with_cause

OUTCOME_DTYPE = np.dtype(
    [
        ("outcome", "S16"),
        ("burnt_cells", "i4"),
        ("cut_cells", "i4"),
        ("crews_lost", "i1"),
        ("minutes", "f8"),
        ("pace", "f8"),
        ("reward", "f8"),
        ("loss", "f8"),
        ("values_lost", "f8"),
        ("spot_fires", "i4"),
        ("cell_size_m", "f8"),
        ("cause", "S8"),
    ]
)
"""The stored record of one test fire. All fields but the last two are attributes of an outcome.
`cause` is empty if the fire was not lost, or if an earlier version stored it."""


@dataclass(frozen=True, eq=False)
class RunResult:
    """The training metrics and test outcomes of one run, or the cause of its failure."""

    outcomes: Array = field(default_factory=lambda: np.zeros(0, OUTCOME_DTYPE), repr=False)
    """A record for each test fire of the run's own scenario."""
    transfer_outcomes: Mapping[str, Array] = field(default_factory=dict, repr=False)
    """The records for other scenarios, by transfer key."""
    summary: dict[str, float] = field(default_factory=dict)
    """The summary of training."""
    metrics: list[dict[str, float]] = field(default_factory=list, repr=False)
    """The rows of the learning curve."""
    controller: TrainedController | None = field(default=None, repr=False)
    """The controller that `evolve` or `train` produced."""
    error: str | None = None
    """The error message, if the run failed."""
    traceback: str | None = None
    """The traceback of a failure, unless it was an `InputError` such as a wrong crew count."""
    version: str = field(default_factory=get_package_version)
    """The version of esp-fire that produced the result."""

    @property
    def finished(self) -> bool:
        """Whether the run has test outcomes."""
        return len(self.outcomes) > 0 or bool(self.transfer_outcomes)

    @property
    def status(self) -> str:
        """`finished`, `failed` or `pending`."""
        return "finished" if self.finished else "failed" if self.error else "pending"

    @property
    def episode_count(self) -> int:
        """The number of training and validation episodes."""
        return int(self.summary.get("episodes", 0) + self.summary.get("validation_episodes", 0))

    def with_outcomes(self, outcomes_by_key: Mapping[str, Array]) -> Self:
        """Return a copy with other outcomes. The empty key is that of the run's own scenario."""
        transfer_outcomes = dict(outcomes_by_key)
        outcomes = transfer_outcomes.pop("", self.outcomes[:0])
        return replace(self, outcomes=outcomes, transfer_outcomes=transfer_outcomes)

    def select_outcomes(self, transfer_key: str, fire_count: int) -> Self:
        """Return the result whose `outcomes` are the first `fire_count` of `transfer_key`."""
        outcomes = self.transfer_outcomes.get(transfer_key, self.outcomes)
        if self.transfer_outcomes or len(outcomes) > fire_count:
            return self.with_outcomes({"": outcomes[:fire_count]})
        return self


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that a worker needs to execute one run."""

    run: PlannedRun
    fire_sets: Mapping[str, FireSet]
    """The test fires, by transfer key."""
    training_result: RunResult | None = None
    """A stored result whose controller is reused, because only the test fires have changed."""
    learner: SerialisedLearner | None = None
    version: str = field(default_factory=get_package_version)


def execute_job(job: Job) -> RunResult:
    """Train and test the run of `job`. An exception is recorded in the result and not raised."""
    result = job.training_result or RunResult()
    if job.version != get_package_version():
        message = f"expected esp-fire {job.version} on the worker, got {get_package_version()}"
        return replace(result, error=message)
    try:
        if job.learner:
            controller, result = _run_external_learner(job.learner, job.run)
        elif job.run.controller is not None:
            controller = job.run.controller
        else:
            result = job.training_result or _train_controller(job.run)
            assert result.controller
            controller = result.controller
        fire_cache.retain(job.fire_sets.values())
        return result.with_outcomes(
            {key: _test_controller(controller, fires, key) for key, fires in job.fire_sets.items()}
        )
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) and not job.learner:
            return replace(result, error=str(error))
        message = f"{type(error).__name__}: {error}"
        return replace(result, error=message, traceback=traceback.format_exc())


def _train_controller(run: PlannedRun) -> RunResult:
    assert run.config
    with event.install_listener("numba:compiler_lock", CpuTimer()) as timer:
        loop = create_training_loop(run.config, run.variant.scenario, threads=1, inputs=run.inputs)
        metrics: list[dict[str, float]] = []
        while not loop.done:
            metrics.append(loop.step() | {"cpu_seconds": timer.seconds})
    summary = loop.get_summary() | {"cpu_seconds": metrics[-1]["cpu_seconds"]}
    return RunResult(summary=summary, metrics=metrics, controller=loop.controller())


def _run_external_learner(
    learner: SerialisedLearner, run: PlannedRun
) -> tuple[Controller, RunResult]:
    """Return the last controller that `learner` produces, and its training metrics."""
    assert run.seed is not None
    # Unpickling imports the user's libraries, so it must precede the timer.
    function = pickle.loads(learner.pickled_function)
    metrics = []
    # Those libraries may start threads, so the timer measures the whole process.
    with event.install_listener("numba:compiler_lock", CpuTimer(time.process_time)) as timer:
        for latest, row in learner.validate_checkpoints(function, run.variant.scenario, run.seed):
            controller = latest
            metrics.append(row | {"cpu_seconds": timer.seconds})
    costs = "episodes", "validation_episodes", "cpu_seconds"
    summary = {name: metrics[-1][name] for name in costs}
    return controller, RunResult(summary=summary, metrics=metrics)


class CpuTimer(event.Listener):  # type: ignore[misc]
    """A timer that pauses during compilation, which would inflate a worker's first run."""

    def __init__(self, clock: Callable[[], float] = time.thread_time) -> None:
        self._clock, self._thread_id = clock, threading.get_ident()
        self._lock_depth = 0  # The compiler lock is reentrant.
        self._offset = -clock()

    @property
    def seconds(self) -> float:
        """The CPU time since construction, without that of compilation."""
        return self._offset + self._clock()

    def on_start(self, _: Any) -> None:
        if threading.get_ident() == self._thread_id:
            self._lock_depth += 1
            if self._lock_depth == 1:
                self._offset += self._clock()

    def on_end(self, _: Any) -> None:
        if threading.get_ident() == self._thread_id:
            self._lock_depth -= 1
            if self._lock_depth == 0:
                self._offset -= self._clock()


def _test_controller(controller: Controller, fires: FireSet, transfer_key: str) -> Array:
    """Return an `OUTCOME_DTYPE` record of `controller` for each of `fires`."""
    evaluator = Evaluator(threads=1)
    get_fields = attrgetter(*(OUTCOME_DTYPE.names or ())[:-2])
    rows = []
    try:
        for fire in fire_cache.iterate_fires(fires):
            outcome, cause = play_with_cause(controller, evaluator.load_episode(fire))
            cause_kind = cause.kind if cause else ""
            rows.append((*get_fields(outcome), fire.landscape.cell_size_m, cause_kind))
    except InputError as error:
        if transfer_key:
            raise InputError(f"test scenario {fires.variant.point['scenario']}: {error}") from None
        raise
    return np.array(rows, OUTCOME_DTYPE)
