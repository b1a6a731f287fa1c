"""Example fires for a report: those on which the methods' losses differ most."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from esp_fire.runs.config import get_package_version
from esp_fire.study.planning.groups import RunGroup, ScenarioVariant
from esp_fire.study.reporting.summary import Findings
from esp_fire.study.settings import TEST_SCENARIO_AXIS
from fire_sim.episode.outcomes import Controller
from fire_sim.jit import Array
from fire_sim.render.output import picture
from fire_sim.scenarios.sampling import draw
from fire_sim.tasks.recording import record_episode

MAX_EXAMPLE_FIGURES = 4
MAX_FIRES_PER_SCENARIO = 2
MAX_METHODS_PER_FIGURE = 9


def plot_example_fires(findings: Findings) -> Iterator[tuple[Figure, str]]:
    """Yield figures of the first test scenarios, with their captions.

    Each shows the first finished seed of each method, at the method's last grid point. External
    learners are omitted, because their controllers are not stored.
    """
    study, examples = findings.study, list(_collect_runs(findings).items())[:MAX_EXAMPLE_FIGURES]
    for variant, runs_by_method in examples:
        runs = list(runs_by_method.values())[:MAX_METHODS_PER_FIGURE]
        ranking = rank_fires(np.array([losses for _, _, losses in runs]))
        criterion = "difference in loss between the methods" if len(runs) > 1 else "loss"
        fire_count = min(MAX_FIRES_PER_SCENARIO, MAX_EXAMPLE_FIGURES // len(examples))
        for rank, index in enumerate(ranking[:fire_count]):
            fire = draw(variant.scenario, index, study.stream, study.test_seed)
            recordings = {
                _format_title(findings, group): record_episode(fire, controller)
                for group, controller, _ in runs
            }
            caption = (
                f"{findings.format_label(variant.point)}: {study.stream} fire {index}, which has "
                f"the {'next ' * bool(rank)}largest {criterion}. Each method's first seed is shown."
            )
            yield picture(recordings), caption


def rank_fires(losses: Array) -> list[int]:
    """Return the fire indices by descending variance of log `losses`, indexed by [method, fire].

    With one method, they are by descending loss.
    """
    scores = np.log(losses).var(axis=0) if len(losses) > 1 else losses[0]
    return list(map(int, np.argsort(-scores, kind="stable")))


def _collect_runs(
    findings: Findings,
) -> dict[ScenarioVariant, dict[str, tuple[RunGroup, Controller, Array]]]:
    """Return the group, controller and losses of a replayable run, by test variant and method."""
    runs: dict[ScenarioVariant, dict[str, tuple[RunGroup, Controller, Array]]] = {}
    for group in findings.replayable_groups:
        fire_count = findings.study.get_fire_count(group.point)
        for run in reversed(group.runs):
            result = findings.results[run.name]
            controller = run.controller or result.controller
            if controller and result.finished and result.version == get_package_version():
                losses = result.select_outcomes(group.transfer_key, fire_count).outcomes["loss"]
                runs.setdefault(group.variant, {})[group.method] = group, controller, losses
    return runs


def _format_title(findings: Findings, group: RunGroup) -> str:
    """Return the method of `group`, with the values of its point that the caption lacks."""
    axes = group.point.keys() - group.variant.point.keys() - {TEST_SCENARIO_AXIS}
    parts = [group.method, *findings.format_axis_values({axis: group.point[axis] for axis in axes})]
    if group.transfer_key:
        parts.append(f"trained on {group.point['scenario']}")
    return ", ".join(parts)
