"""The figures written at the end of a run, and those of the `explain` command."""

import os
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from esp_fire.control.evolved import EvolvedController, team_shapes
from esp_fire.runs.checkpoint import History, read_checkpoint
from esp_fire.runs.config import EvolveConfig, RunConfig, merge_crew_options
from esp_fire.runs.controller_resolution import (
    ControllerSource,
    ResolvedController,
    resolve_controller,
    resolve_task,
)
from esp_fire.runs.learning_curve import plot_learning_curve
from esp_fire.runs.playback import replay
from esp_fire.runs.run_directory import (
    ANIMATION_FILE,
    CHECKPOINT_FILE,
    LEARNING_CURVE_FILE,
    read_config,
    resolve_scenario,
)
from esp_fire.runs.training_loop import Trainer
from fire_sim.render import check_picture_path, save_figure, save_picture
from fire_sim.scenario_io.loading import ScenarioSource
from fire_sim.scenarios.mixture import Mixture
from fire_sim.scenarios.model import Scenario
from fire_sim.scenarios.sampling import draw
from fire_sim.tasks.common.assignment import FIRE_INPUTS
from fire_sim.tasks.custom.task import BUILT_IN_TASKS, TaskSource
from fire_sim.tasks.recording import record_episode

WORST_FIRE_COUNT = 12
DPI = 130


def write_run_figures(directory: Path, config: RunConfig, loop: Trainer, history: History) -> None:
    """Write the learning curve, and an animation of the champion on test fire 0."""
    save_figure(
        _plot_run_curve(config, loop.scenario, history), directory / LEARNING_CURVE_FILE, dpi=DPI
    )
    recording = record_episode(draw(loop.scenario), loop.controller())
    heading = f"{loop.mixture.get_component(0).name}: test fire 0"
    save_picture({config.algorithm_label: recording}, directory / ANIMATION_FILE, heading)


def explain(
    controller: ControllerSource,
    out: str | Path | None = None,
    *,
    scenario: ScenarioSource | None = None,
    agents: int | None = None,
    crews: int | None = None,
    fires: int | None = None,
    threads: int | None = None,
    task: TaskSource | None = None,
) -> list[Path]:
    """Plot a run's learning curve, diversity, networks, refinement scores and worst fires.

    Args:
        controller: A run, or any other controller that `evaluate` accepts. Only the figures that
            apply to it are written.
        out: The output directory. By default `explained`, in the run directory if there is one and
            otherwise in the current directory.
        scenario: A name, a file or a `Scenario`. By default the training scenario.
        agents: The number of crews. By default that of the run, or else the scenario's.
        crews: A synonym of `agents`.
        fires: The number of fires to search for the worst. By default 1,000, or 100 if large.
        threads: The thread count for that search, by default one per core.
        task: As for `evaluate`.

    Returns:
        The paths of the written files.
    """
    task = resolve_task(task, controller)
    resolved = resolve_controller(controller, scenario, merge_crew_options(agents, crews), task)
    run = Path(controller) if isinstance(controller, str | os.PathLike) else None
    run = run if run and (run / CHECKPOINT_FILE).exists() else None
    directory = Path(out) if out is not None else (run or Path()) / "explained"
    named_figures = [*(_plot_history(run, resolved) if run else ()), *_plot_networks(resolved)]
    figures = {directory / name: figure for name, figure in named_figures}
    for path in figures:
        check_picture_path(path)
    worst_fires_path = directory / "worst-fires.png"
    replay(
        controller,
        out=worst_fires_path,
        scenario=resolved.scenario,
        worst=WORST_FIRE_COUNT,
        fires=fires,
        threads=threads,
        task=task,
    )
    for path, figure in figures.items():
        save_figure(figure, path, dpi=DPI)
    return [*figures, worst_fires_path]


def _plot_run_curve(config: RunConfig, scenario: Scenario | Mixture, history: History) -> Figure:
    title = f"{config.algorithm_label} on {scenario.name}"
    return plot_learning_curve(history.to_columns(), title, config.budget_key)


def _plot_history(run: Path, resolved: ResolvedController) -> Iterator[tuple[str, Figure]]:
    """Yield the file name and figure of the learning curve and, for evolution, of diversity."""
    config = read_config(run)
    history = read_checkpoint(run / CHECKPOINT_FILE, config)
    yield LEARNING_CURVE_FILE, _plot_run_curve(config, resolve_scenario(config.scenario), history)
    if isinstance(config, EvolveConfig) and isinstance(resolved.controller, EvolvedController):
        from esp_fire.evolution.plots import plot_diversity

        names = _get_network_names(resolved.controller)
        figure = plot_diversity(history.diversity, history.to_columns()["burst"], names)
        figure.supxlabel("Validation")
        yield "diversity.png", figure


def _plot_networks(resolved: ResolvedController) -> Iterator[tuple[str, Figure]]:
    """Yield the file name and figure of each evolved network, and of the refinement scores."""
    if not isinstance(controller := resolved.controller, EvolvedController):
        return
    from esp_fire.evolution.plots import plot_network
    from esp_fire.network import Network
    from esp_fire.runs.score_figure import plot_score_maps

    task = controller.custom_task or BUILT_IN_TASKS[controller.settings.task]
    shapes = team_shapes(controller.settings, controller.crew_count or 1, task)
    signal_names = {
        "placement": (
            task.get_input_names(controller.settings.extra_inputs),
            task.base_task.OUTPUT_NAMES,
        ),
        "refinement": (task.base_task.CELL_INPUTS, ("score",)),
        "assigner": (FIRE_INPUTS, ("appeal",)),
    }
    for name, shape, weights in zip(
        _get_network_names(controller), shapes, controller.weights, strict=True
    ):
        inputs, outputs = signal_names[name.split()[-1]]
        figure = plot_network(Network(shape, weights), inputs, outputs, f"{name} network")
        yield f"{name.replace(' ', '-')}.png", figure
    if controller.settings.refinement:
        yield "score-map.png", plot_score_maps(controller, draw(resolved.scenario))


def _get_network_names(controller: EvolvedController) -> list[str]:
    """Return the name of each network, in the order of `controller.weights`."""
    optional_roles = "refinement", "assigner"
    roles = ["placement", *(role for role in optional_roles if getattr(controller.settings, role))]
    crew_count = controller.crew_count or 1
    if crew_count == 1:
        return roles
    return [f"crew {crew + 1} {role}" for crew in range(crew_count) for role in roles]
