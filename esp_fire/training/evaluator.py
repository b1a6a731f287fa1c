"""Multithreaded evaluation of controllers on fires."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from esp_fire.control.evolved import ControllerBatch, Trial
from fire_sim.core.notebook import render_html_table
from fire_sim.core.threads import ThreadPool
from fire_sim.core.validation import InputError, require_memory
from fire_sim.episode.incident import Incident
from fire_sim.episode.outcomes import (
    OPTIONAL_METRICS,
    OUTCOME_NAMES,
    Controller,
    Outcome,
    compute_outcome,
)
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import ThreadLocalWorkspace
from fire_sim.jit import Array
from fire_sim.jit.records import RecordMatrix
from fire_sim.render.causes import CAUSE_LABELS, Cause, play_with_cause
from fire_sim.scenario_io.loading import ScenarioSource, load_mixture
from fire_sim.scenarios.initial_conditions import MAX_SAMPLING_ATTEMPTS
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import Stream, draw
from fire_sim.world.landscape import Landscape

MAX_FIRES = 1_000_000


class Evaluator:
    """A thread pool with one workspace per thread. Results do not depend on the thread count."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = ThreadPool(threads)
        self._per_thread = ThreadLocalWorkspace()

    def score_teams(
        self, teams: ControllerBatch, get_incident: Callable[[int], Incident], fire_count: int
    ) -> tuple[Array, Array]:
        """Return each team's mean reward and fraction contained over `fire_count` fires."""
        (trials,) = self.run_groups([teams], get_incident, fire_count)
        return trials["reward"].mean(axis=0), trials["contained"].mean(axis=0)

    def run_groups(
        self,
        groups: Sequence[ControllerBatch],
        get_incident: Callable[[int], Incident],
        fires_per_group: int,
    ) -> list[RecordMatrix[Trial]]:
        """Run each group on its own fires, and return its trials, indexed by `[fire, team]`.

        `get_incident` maps a fire index to its incident, and the groups take consecutive indices.
        Each thread takes one fire at a time. When no unstarted fire remains, it shares the trials
        of a fire that is still running.
        """
        group_trials = [group.create_trials(fires_per_group) for group in groups]
        fire_count = len(groups) * fires_per_group
        locks = [threading.Lock() for _ in range(fire_count)]
        active_incidents: dict[int, Incident] = {}

        def run_trials(index: int) -> None:
            group_index, row = divmod(index, fires_per_group)
            trials = group_trials[group_index]
            with locks[index]:
                # Read this first: another thread removes it once all trials are claimed.
                incident = active_incidents.get(index)
                if trials["is_claimed"][row, -1]:
                    return
                active_incidents[index] = incident = incident or get_incident(index)
            groups[group_index].run_trials(self.load_episode(incident), trials[row])
            active_incidents.pop(index, None)

        visits_per_fire = 1 + math.ceil((self.threads.count - 1) / fire_count)
        self.threads.map(run_trials, [*range(fire_count)] * visits_per_fire)
        return group_trials

    def require_memory_for(
        self, scenario: Scenario | Mixture, validation_fire_count: int = 0
    ) -> None:
        """Raise `InputError` unless all threads and the validation fires fit in memory."""
        mixture = Mixture.from_scenario(scenario)
        bytes_per_thread, mean_bytes_per_fire = 0, 0.0
        for component, fraction in zip(mixture.components, mixture.fractions, strict=True):
            cell_count = math.prod(component.landscape.shape)
            sampled_cell_count = 0 if isinstance(component.landscape, Landscape) else cell_count
            # A fire holds its terrain and forecast; a thread has two workspaces and samples a fire.
            bytes_per_fire = 6 * sampled_cell_count + 200 * component.dispatch_cells
            bytes_per_thread = max(bytes_per_thread, 2 * cell_count + 3 * bytes_per_fire)
            mean_bytes_per_fire += fraction * bytes_per_fire
        validation_note = (
            f" with {validation_fire_count:,} validation fires" if validation_fire_count else ""
        )
        thread_count = self.threads.count
        require_memory(
            thread_count * bytes_per_thread + validation_fire_count * mean_bytes_per_fire,
            f"running {scenario.name} on {thread_count} thread{'s' * (thread_count > 1)}"
            f"{validation_note}",
        )

    def load_episode(self, incident: Incident) -> Episode:
        """Load `incident` into the calling thread's workspace, and return its episode."""
        return self._per_thread.workspace.load(incident)

    def run_episode(self, controller: Controller, incident: Incident) -> Outcome:
        """Run `controller` on `incident` in the calling thread, and return the outcome."""
        episode = self.load_episode(incident)
        controller.play(episode)
        return compute_outcome(incident, episode)


def sample_validation_fires(
    evaluator: Evaluator, scenario: Scenario | Mixture, seed: int, count: int | None = None
) -> list[Incident]:
    """Sample the `count` fixed fires on which a run selects its champion.

    By default `count` is 200, or 40 for each component if that is more, and fewer for large fires.
    Raises `InputError` if the fires of a component burn out without crews.
    """
    mixture = Mixture.from_scenario(scenario)
    if count is None:
        size_factor = sum(
            fraction * min(10 / math.sqrt(component.dispatch_cells), 1)
            for component, fraction in zip(mixture.components, mixture.fractions, strict=True)
        )
        count = max(round(size_factor * max(200, 40 * len(mixture.components))), 8)
    evaluator.require_memory_for(scenario, validation_fire_count=count)
    for component in mixture.components:
        if draw(component, 0, "validation", seed).parameters.dies_unaided:
            raise InputError(
                f"no fire of {component.name} would escape: all {MAX_SAMPLING_ATTEMPTS} samples "
                "burnt out without crews, so there is nothing to learn; "
                "try other ignitions or drier weather"
            )
    sample_fire = partial(draw, scenario, stream="validation", seed=seed)
    return evaluator.threads.map(sample_fire, range(count))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A controller's outcomes, one for each fire in order."""

    outcomes: Sequence[Outcome]
    component_names: Sequence[str] = ()
    """The name of each fire's scenario, which differs between the components of a mixture."""
    causes: Sequence[Cause | None] = ()
    """The cause of each fire that was lost, and None for each other fire."""

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {len(self.outcomes):,} fires: loss {self.loss:,.0f}, "
            f"{self.contained:.1%} contained, {self.crews_lost:,} crews lost>"
        )

    def _repr_html_(self) -> str:
        return render_html_table(
            f"{len(self.outcomes):,} fires", (), self.format_metrics().items(), text_column_count=2
        )

    def format_metrics(self) -> dict[str, str]:
        """Return the formatted metrics, keyed by display label."""
        lines = {"loss": f"{self.loss:,.0f} (geometric mean of all fires)"}
        for name, count in self.outcome_counts.items():
            lines[name] = f"{count / len(self.outcomes):.1%} ({count:,})"
        if counts := {kind: count for kind, count in self.cause_counts.items() if count}:
            lines["lost_by"] = ", ".join(
                f"{CAUSE_LABELS[kind]} {counts[kind]:,}" for kind in counts
            )
        lines["crews_lost"] = f"{self.crews_lost:,}"
        lines |= {
            name: f"{self.compute_mean(name):,.1f} (mean of all fires)"
            for name in self.optional_metrics
        }
        if self.damage:
            lines["damage"] = f"{self.damage:,.0f} cells (geometric mean of contained fires)"
        lines["mean_reward"] = f"{self.mean_reward:,.2f}"
        return {name.replace("_", " "): text for name, text in lines.items()}

    def compute_mean(self, name: str) -> float:
        """Return the mean of the outcome attribute `name`, such as `values_lost`."""
        return float(np.mean([getattr(outcome, name) for outcome in self.outcomes]))

    @property
    def components(self) -> dict[str, Evaluation]:
        """The evaluation of each component's fires, by name, in order of first occurrence."""
        indices_by_name = defaultdict(list)
        for index, name in enumerate(self.component_names):
            indices_by_name[name].append(index)
        return {
            name: Evaluation(
                [self.outcomes[index] for index in indices],
                [name] * len(indices),
                [self.causes[index] for index in indices] if self.causes else (),
            )
            for name, indices in indices_by_name.items()
        }

    @property
    def outcome_counts(self) -> dict[str, int]:
        """The number of fires with each outcome."""
        counts = Counter(outcome.outcome for outcome in self.outcomes)
        return {name: counts[name] for name in OUTCOME_NAMES.values()}

    @property
    def cause_counts(self) -> dict[str, int]:
        """The number of lost fires with each kind of cause."""
        counts = Counter(cause.kind for cause in self.causes if cause)
        return {kind: counts[kind] for kind in CAUSE_LABELS}

    @property
    def optional_metrics(self) -> list[str]:
        """The names of the optional metrics that have a nonzero mean."""
        return list(filter(self.compute_mean, OPTIONAL_METRICS))

    @property
    def contained(self) -> float:
        """The fraction of the fires that were contained."""
        return self.compute_mean("contained")

    @property
    def crews_lost(self) -> int:
        return sum(outcome.crews_lost for outcome in self.outcomes)

    @property
    def damage(self) -> float | None:
        """The geometric mean of burnt plus cut cells over the contained fires, if there are any."""
        damages = [outcome.damage for outcome in self.outcomes if outcome.contained]
        return float(np.exp(np.log(damages).mean())) if damages else None

    @property
    def loss(self) -> float:
        """The geometric mean of the loss over all fires, contained or not."""
        return float(np.exp(np.log([outcome.loss for outcome in self.outcomes]).mean()))

    @property
    def mean_reward(self) -> float:
        return self.compute_mean("reward")

    def worst(self, count: int = 1) -> list[int]:
        """Return the indices of the `count` fires with the lowest reward."""
        ranking = sorted(range(len(self.outcomes)), key=lambda index: self.outcomes[index].reward)
        return ranking[:count]


def evaluate(
    controller: Controller,
    scenario: ScenarioSource = "solo",
    fires: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    stream: Stream = "test",
) -> Evaluation:
    """Evaluate `controller` on the first `fires` fires of `stream`, which `seed` determines.

    The default stream, `test`, is disjoint from the training and validation streams.
    """
    if not 1 <= fires <= MAX_FIRES:
        raise InputError(f"fires must be from 1 to {MAX_FIRES:,}, got {fires}")
    evaluator, source = Evaluator(threads), load_mixture(scenario)
    evaluator.require_memory_for(source)

    def run_fire(index: int) -> tuple[Outcome, Cause | None]:
        return play_with_cause(
            controller, evaluator.load_episode(draw(source, index, stream, seed))
        )

    names = [source.get_component(index).name for index in range(fires)]
    outcomes, causes = map(list, zip(*evaluator.threads.map(run_fire, range(fires)), strict=True))
    return Evaluation(outcomes, names, causes)
