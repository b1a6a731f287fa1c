"""The parts of a study's plan: scenario variants, runs, and groups of runs."""

import hashlib
import itertools
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from esp_fire.runs.config import RunConfig, get_package_version
from esp_fire.runs.controller_resolution import get_controller_warnings
from esp_fire.study.planning.learners import ExternalLearner
from esp_fire.study.planning.manifest import ManifestGroup, ManifestRun, StudyManifest
from esp_fire.study.settings import GridPoint, Study
from esp_fire.training.inputs import NO_INPUTS, TrainingInputs
from esp_fire.training.settings import is_custom_method
from fire_sim.episode.outcomes import Controller
from fire_sim.jit import Array
from fire_sim.scenarios.arrays import to_arrays
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.warnings import get_scenario_warnings
from fire_sim.tasks.task_setting import is_task_file


@dataclass(frozen=True, eq=False)
class ScenarioVariant:
    """A scenario with the overrides of a grid point. All of its runs share their test fires."""

    point: GridPoint
    scenario: Scenario | Mixture
    input_files: tuple[Path, ...] = ()

    @cached_property
    def digest(self) -> str:
        """The hash of the scenario's settings and maps."""
        return hash_arrays(to_arrays(self.scenario))

    @cached_property
    def warnings(self) -> list[str]:
        """The warnings that `evaluate` gives for the scenario."""
        components = Mixture.from_scenario(self.scenario).components
        return [warning for item in components for warning in get_scenario_warnings(item)]

    def build_run_name(self, kind: str, cache_key: Any) -> str:
        """Return the name of a run on this variant. See `format_run_name`."""
        return format_run_name(kind, self.scenario.name, self.digest, cache_key)


@dataclass(frozen=True, eq=False)
class PlannedRun:
    """Training with one seed followed by a test, or the test of a fixed controller."""

    name: str
    """The name of the run's directory. It depends only on the scenario and the settings."""
    variant: ScenarioVariant
    config: RunConfig | None = None
    controller: Controller | None = None
    source: str = ""
    """The study's name for the fixed controller or the external learner."""
    always_rerun: bool = False
    """Whether stored results are ignored, because changes to the code cannot be detected."""
    learner: ExternalLearner | None = None
    seed: int | None = None
    inputs: TrainingInputs = NO_INPUTS
    """The loaded data files of `config`, so that a worker needs none."""

    @property
    def needs_local_files(self) -> bool:
        """Whether the run loads user code that is not sent with it, and a cluster may not have."""
        has_custom_optimiser = is_custom_method(getattr(self.config, "method", ""))
        is_python_controller = self.always_rerun and not self.learner
        return bool(self.task_file) or has_custom_optimiser or is_python_controller

    @property
    def task_file(self) -> str | None:
        """The file of the custom task on which the run trains, if there is one."""
        return self.config.task if self.config and is_task_file(self.config.task) else None

    def to_manifest_entry(self) -> ManifestRun:
        """Return the data that the manifest stores for this run."""
        command = self.config.command if self.config else "learner" if self.learner else None
        return ManifestRun(name=self.name, command=command, seed=self.seed)


@dataclass(frozen=True, eq=False)
class RunGroup:
    """The runs of one method at one grid point."""

    method: str
    point: GridPoint
    """The grid point, without the axes that do not apply to the method."""
    variant: ScenarioVariant
    """The scenario on which the runs are tested."""
    runs: tuple[PlannedRun, ...]
    input_files: tuple[Path, ...] = ()
    """The method's recipe, controller file or source files."""

    @property
    def transfer_key(self) -> str:
        """The digest of `variant` if the runs are trained on another, and otherwise empty."""
        return "" if self.variant.digest == self.runs[0].variant.digest else self.variant.digest

    def to_manifest_entry(self) -> ManifestGroup:
        """Return the data that the manifest stores for this group."""
        run = self.runs[0]
        warnings = (
            run.variant.warnings + self.variant.warnings + get_controller_warnings(run.source)
        )
        return ManifestGroup(
            method=self.method,
            point=dict(self.point),
            runs=tuple(run.to_manifest_entry() for run in self.runs),
            thesis=self.variant.scenario.rules == "thesis",
            warnings=tuple(dict.fromkeys(warnings)),
            crews=self.variant.scenario.crews,
            transfer_key=self.transfer_key,
        )


def create_manifest(study: Study, groups: list[RunGroup]) -> StudyManifest:
    """Return the manifest of `study`, whose plan is `groups`."""
    sources = (item for group in groups for item in (group, group.variant, group.runs[0].variant))
    files = {file for source in sources for file in source.input_files}
    base = study.directory
    paths = (file.relative_to(base) if file.is_relative_to(base) else file for file in files)
    return StudyManifest(
        made_by=get_package_version(),
        asked=study.dump_run_specification(),
        groups=tuple(group.to_manifest_entry() for group in groups),
        inputs=tuple(sorted(path.as_posix() for path in paths)),
    )


def schedule_runs(groups: list[RunGroup]) -> list[PlannedRun]:
    """Return the distinct runs in order of seed, so that an interrupted study is balanced."""
    runs_by_seed = itertools.zip_longest(*(group.runs for group in groups))
    return list({run.name: run for runs in runs_by_seed for run in runs if run}.values())


def format_run_name(kind: str, scenario_name: str, scenario_digest: str, cache_key: Any) -> str:
    """Return `SCENARIO-KIND-HASH`, with a hash of `scenario_digest` and the JSON of `cache_key`.

    Stored results are looked up by this name, so the hashed data must not change.
    """
    slug = re.sub(r"[^a-z0-9]+", "-", scenario_name.lower())[:40].strip("-")
    hashed_text = json.dumps([scenario_digest, cache_key], sort_keys=True)
    return f"{slug or 'scenario'}-{kind}-{hash_bytes(hashed_text.encode())}"


def hash_arrays(arrays: Mapping[str, Array]) -> str:
    """Return the digest of the names and contents of `arrays`."""
    return hash_bytes(b"".join(name.encode() + arrays[name].tobytes() for name in sorted(arrays)))


def hash_bytes(content: bytes) -> str:
    """Return the first 12 hexadecimal digits of the SHA-256 digest of `content`."""
    return hashlib.sha256(content).hexdigest()[:12]
