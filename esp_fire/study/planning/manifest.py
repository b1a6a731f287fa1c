"""The manifest: the stored index of a study's runs.

With it, a report depends neither on the study's input files nor on how this version names runs.
The field names of these models are the JSON keys of the manifest file.
"""

from typing import Any

from esp_fire.study.settings import GridPoint, Study
from fire_sim.core.validation import Settings


class ManifestRun(Settings):
    """The manifest's entry for one run."""

    name: str
    command: str | None = None
    """`evolve`, `train` or `learner`, or None for a fixed controller."""
    seed: int | None = None


class ManifestGroup(Settings):
    """The manifest's entry for the runs of one method at one grid point."""

    method: str
    point: dict[str, Any]
    """The grid point, without the axes that do not apply to the method."""
    runs: tuple[ManifestRun, ...]
    thesis: bool
    """Whether the scenario has the thesis's rules."""
    warnings: tuple[str, ...] = ()
    crews: int = 1
    """The largest crew count of the test fires."""
    transfer_key: str = ""
    """The digest of the test scenario if the runs were trained on another, and otherwise empty."""

    @property
    def command(self) -> str | None:
        """The command that all runs of the group share."""
        return self.runs[0].command

    def matches_point(self, point: GridPoint) -> bool:
        """Return whether `point`, which may have more axes, has all of this group's values."""
        return all(axis in point and point[axis] == value for axis, value in self.point.items())


class StudyManifest(Settings):
    """Everything that a report needs to know about how a study was planned."""

    made_by: str
    """The version of esp-fire that planned the runs."""
    asked: dict[str, Any]
    """The result of `Study.dump_run_specification`."""
    groups: tuple[ManifestGroup, ...]
    inputs: tuple[str, ...] = ()
    """The files that planning read, relative to the study's `directory`."""

    @property
    def run_names(self) -> set[str]:
        """The names of the runs of all groups."""
        return {run.name for group in self.groups for run in group.runs}

    def get_fire_counts(self, study: Study) -> dict[str, dict[str, int]]:
        """Return the number of test fires of each run, by run name and then by transfer key."""
        fire_counts: dict[str, dict[str, int]] = {}
        for group in self.groups:
            for run in group.runs:
                counts, key = fire_counts.setdefault(run.name, {}), group.transfer_key
                counts[key] = max(counts.get(key, 0), study.get_fire_count(group.point))
        return fire_counts
