"""A controller that improves the actions of a base controller by Monte Carlo rollouts.

At a decision, candidate offsets to the base controller's action are compared by successive halving.
All candidates use the same sampled futures, which the base controller runs to the end.
"""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from esp_fire.control.candidates import sample_candidates
from fire_sim.core.validation import InputError
from fire_sim.crews.state import Event
from fire_sim.episode import snapshots
from fire_sim.episode.incident import EpisodeSnapshot
from fire_sim.episode.outcomes import Controller
from fire_sim.episode.rollouts import sample_rollout
from fire_sim.episode.state import RUNNING, Episode
from fire_sim.episode.task_state import TaskState
from fire_sim.jit.records import copy_fields
from fire_sim.scenarios.incident_settings import ForecastError
from fire_sim.tasks.function_controller import FunctionController
from fire_sim.tasks.registry import get_active_task

PRUNE_AT_ROLLOUT_COUNTS = 1, 3, 6, 12
"""Cumulative rollout counts at which candidates are pruned."""
SURVIVOR_FRACTION = 1 / 3
"""Fraction of the alternative candidates kept at each pruning."""
FIRST_CANDIDATE_COUNT, LATER_CANDIDATE_COUNT = 36, 12
"""The number of sampled candidates for a first subgoal, and for a later one."""
MIN_REWARD_GAIN = 0.01
"""The gain in mean reward that a candidate needs to override the base controller."""
ACTION_COST_CELLS = 15
"""The cost of simulating one action, as an equivalent number of ignited cells."""
RESIDUAL_ERROR_FRACTION = 0.35
"""The fraction of the forecast error that is assumed to remain after a task has corrected it."""
_NO_EVENTS, _NO_PAUSE = Event.create_array(0), 0


@dataclass(frozen=True)
class Lookahead:
    """A controller that improves `base` by simulation, using only what crews can observe.

    Args:
        base: Any scripted or trained controller.
        forecast_error: The distribution of forecast errors from which futures are sampled.
        effort: The budget of ignited cells for all rollouts of one episode. It replaces a time
            limit, so that results do not depend on the machine.
        clairvoyant: Whether to evaluate candidates on the true future, which crews cannot know.
    """

    base: Controller
    forecast_error: ForecastError | None = None
    effort: float = 2e6
    clairvoyant: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.base, FunctionController | Lookahead):
            raise InputError(
                "the base of lookahead must be a script or a trained controller, "
                f"got {type(self.base).__name__}"
            )
        if not 0 <= self.effort < 1e12:
            raise InputError(f"effort must be a cell count from 0 to 1e12, got {self.effort!r}")

    def play(self, episode: Episode) -> None:
        snapshot, remaining_effort, next_search_tick = episode.start, self.effort, 0.0
        decision = snapshot.status.decision_count + (not snapshot.status.action_pending)
        while self._run_until_decision(
            episode, snapshot, decision if remaining_effort > 0 else _NO_PAUSE
        ):
            snapshot, status = snapshots.save_state(episode), episode.status.copy()
            decision += 1
            is_first = get_active_task(episode).is_first_subgoal(episode, status.active_crew)
            if is_first or status.now >= next_search_tick:
                candidates = sample_candidates(
                    episode, FIRST_CANDIDATE_COUNT if is_first else LATER_CANDIDATE_COUNT
                )
                search = _SuccessiveHalving(self.base, self._sample_futures(episode, snapshot))
                snapshot = snapshot._replace(task_state=search.select_best(candidates))
                # Skip the same fraction of the remaining time as this search used of the budget.
                next_search_tick = (
                    status.now + search.remaining_ticks * search.spent_effort / remaining_effort
                )
                remaining_effort -= search.spent_effort

    def _run_until_decision(
        self, episode: Episode, snapshot: EpisodeSnapshot, decision: int
    ) -> bool:
        """Run `base` from `snapshot` until `decision`. Return False if the episode ends first."""
        status = snapshot.status.copy()
        status.pause_at_decision = decision
        self.base.play(dataclasses.replace(episode, start=snapshot._replace(status=status)))
        episode.status.pause_at_decision = _NO_PAUSE
        return bool(episode.status.outcome == RUNNING)

    def _sample_futures(self, episode: Episode, snapshot: EpisodeSnapshot) -> Iterator[Episode]:
        """Yield episodes from `snapshot`, with resampled hidden state unless clairvoyant."""
        parameters = episode.parameters.copy()
        parameters.terminate_early = not episode.rules.runs_until_burnout
        template = dataclasses.replace(episode, parameters=parameters, events=_NO_EVENTS)
        if self.clairvoyant:
            yield dataclasses.replace(
                template, start=snapshot._replace(task_state=snapshot.task_state.copy())
            )
            return
        error = self.forecast_error or ForecastError(rate_sigma=0, bearing_deg=0)
        summary = snapshot.forecast.summary
        scale = RESIDUAL_ERROR_FRACTION if summary.log_rate_correction else 1.0
        seeds = np.random.default_rng(snapshot.status.decision_count).integers(
            2**32, size=PRUNE_AT_ROLLOUT_COUNTS[-1]
        )
        for index, seed in enumerate(seeds.tolist()):
            rate_deviate = _get_quasi_normal_deviate(index, 0.7549)
            bearing_deviate = _get_quasi_normal_deviate(index, 0.5698)
            rate_factor = math.exp(
                summary.log_rate_correction + scale * error.rate_sigma * rate_deviate
            )
            turn_deg = (
                math.degrees(summary.wind_correction) + scale * error.bearing_deg * bearing_deviate
            )
            yield sample_rollout(template, snapshot, seed, rate_factor, turn_deg)


def _get_quasi_normal_deviate(index: int, stride: float) -> float:
    """Return element `index` of a low-discrepancy sequence of normal deviates that starts at 0."""
    return NormalDist().inv_cdf(0.02 + 0.96 * ((0.5 + index * stride) % 1))


class _SuccessiveHalving:
    """Successive halving (Karnin, Koren and Somekh) that never prunes the first candidate."""

    def __init__(self, base: Controller, futures: Iterator[Episode]) -> None:
        self._base, self._futures = base, futures
        self.spent_effort = self.remaining_ticks = 0

    def select_best(self, candidates: list[TaskState]) -> TaskState:
        """Return the candidate with the best mean reward, or the first if the gain is too small."""
        reward_sums = np.zeros(len(candidates))
        survivors = np.arange(len(candidates))
        rollout_count = 0
        for rollout_count, future in enumerate(self._futures, 1):
            reward_sums[survivors] += [
                self._run_rollout(future, candidates[index]) for index in survivors
            ]
            self.remaining_ticks += future.status.last_cut_tick - future.start.status.now
            if rollout_count in PRUNE_AT_ROLLOUT_COUNTS:
                ranked = survivors[1:][np.argsort(-reward_sums[survivors[1:]], kind="stable")]
                survivors = np.append(0, ranked[: math.ceil(SURVIVOR_FRACTION * len(ranked))])
        self.remaining_ticks //= rollout_count
        best = survivors[reward_sums[survivors].argmax()]
        return candidates[
            best if reward_sums[best] > reward_sums[0] + MIN_REWARD_GAIN * rollout_count else 0
        ]

    def _run_rollout(self, future: Episode, task_state: TaskState) -> float:
        """Return the reward of a rollout from `task_state`, and add its cost to `spent_effort`."""
        start, status = future.start, future.status
        copy_fields(start.task_state, task_state)
        self._base.play(future)
        self.spent_effort += future.fire.counters.ignited_count - len(start.fire.ignited_cells) // 2
        self.spent_effort += ACTION_COST_CELLS * (
            status.decision_count - start.status.decision_count
        )
        return float(status.total_reward)
