"""The `esp-fire evaluate` command."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from esp_fire.cli.console import (
    AgentsOption,
    JsonFlag,
    TaskOption,
    ThreadsOption,
    command_context,
    format_scenario_title,
    print_notes,
    print_result,
)

if TYPE_CHECKING:
    from esp_fire.training.evaluator import Evaluation


def evaluate(
    controller: str,
    /,
    *,
    scenario: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None,
    agents: AgentsOption = None,
    task: TaskOption = None,
    fires: int = 1000,
    seed: int = 0,
    stream: Literal["test", "validation", "training"] = "test",
    csv: Path | None = None,
    threads: ThreadsOption = None,
    json: JsonFlag = False,
) -> None:
    """Evaluate a controller on test fires, which are never used in training.

    Args:
        controller: A run directory, a controller file, a script (`none`, `constant`, `random`,
            `ring`, `flank`, `planner`, `clairvoyant`, `clockwise`), a shipped controller (such as
            `general` or `pair`), `lookahead`, `lookahead:CONTROLLER`, or `FILE.py:FUNCTION`.
        scenario: A scenario name or file, or several for an even mixture. By default the training
            scenario, or else `solo`.
        fires: The number of fires. The components of a mixture share them by weight.
        seed: The seed that selects the fires, which are the same for every controller.
        stream: The sequence of fires. Use `validation` to tune settings.
        csv: A CSV file to write, with one row per fire.
    """
    from esp_fire.runs import playback
    from esp_fire.runs.controller_resolution import (
        get_controller_warnings,
        resolve_controller,
        resolve_task,
    )
    from fire_sim.core.outputs import validate_output_path
    from fire_sim.scenario_io.scenario_inputs import list_scenario_inputs
    from fire_sim.scenarios.warnings import get_scenario_warnings

    source = scenario[0] if scenario and len(scenario) == 1 else scenario
    if csv:
        validate_output_path(csv, playback.OUTCOMES_CSV, list_scenario_inputs(scenario))
    with command_context():
        resolved_task = resolve_task(task)
        resolved = resolve_controller(controller, source, agents, resolved_task)
        print_notes(get_scenario_warnings(resolved.scenario) + get_controller_warnings(controller))
        start_time = time.perf_counter()
        result = playback.evaluate(
            resolved.controller, resolved.scenario, fires, seed, threads, stream, task=resolved_task
        )
        seconds = time.perf_counter() - start_time
    if csv:
        playback.write_outcomes(result, csv)
    data = {"scenario": resolved.scenario.name, "crews": resolved.scenario.crews, "stream": stream}
    data |= _serialise_evaluation(result) | {"seconds": seconds}
    title = format_scenario_title(resolved.scenario)
    lines = [f"{resolved.label} on {fires:,} {stream} fires of {title}"]
    lines += [f"  {label:<13}{value}" for label, value in result.format_metrics().items()]
    if len(components := result.components) > 1:
        data["components"] = {name: _serialise_evaluation(row) for name, row in components.items()}
        lines += ["", *_format_component_table(components)]
    print_result(data, json, *lines)


def _serialise_evaluation(result: Evaluation) -> dict[str, Any]:
    """Return the metrics of `result`, for JSON output."""
    from fire_sim.episode.outcomes import OPTIONAL_METRICS

    return {
        "fires": len(result.outcomes),
        "loss": result.loss,
        "contained": result.contained,
        "crews_lost": result.crews_lost,
        "damage": result.damage,
        "mean_reward": result.mean_reward,
        **{name: result.compute_mean(name) for name in OPTIONAL_METRICS},
        "outcomes": result.outcome_counts,
        "causes": result.cause_counts,
    }


def _format_component_table(components: dict[str, Evaluation]) -> list[str]:
    """Return a header line, and a line of metrics for each of `components`."""
    width = max(map(len, ["component", *components]))
    return [f"  {'component':<{width}}    fires      loss  contained  crews lost"] + [
        f"  {name:<{width}}{len(result.outcomes):>9,}{result.loss:>10,.0f}"
        f"{result.contained:>11.1%}{result.crews_lost:>12,}"
        for name, result in components.items()
    ]
