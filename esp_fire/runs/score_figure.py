"""A figure of the refinement network's cell scores at several decisions of one episode."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from esp_fire.control.evolved import EvolvedController
from esp_fire.control.score_map import ScoreMap, compute_score_map
from fire_sim.episode.incident import Incident
from fire_sim.render import colours
from fire_sim.render.cells import paint_terrain
from fire_sim.render.marks import CREW_STYLES, STYLES
from fire_sim.tasks.recording import record_episode

_PANEL_COUNT = 3


def plot_score_maps(controller: EvolvedController, incident: Incident) -> Figure:
    """Plot the cell scores at evenly spaced subgoals, normalised separately in each panel."""
    events = record_episode(incident, controller).events
    subgoal_count = np.bincount(events["crew"][events["kind"] == "refined"], minlength=1).max()
    subgoal_indices = np.unique(np.arange(_PANEL_COUNT) * subgoal_count // _PANEL_COUNT).tolist()
    if controller.settings.task == "planner":  # It scores only the candidates for an anchor.
        subgoal_indices = [0]
    figure = Figure((max(0.9 + 3.7 * len(subgoal_indices), 7.5), 4.7), layout="constrained")
    panels = figure.subplots(1, len(subgoal_indices), squeeze=False)[0]
    for axes, subgoal_index in zip(panels, subgoal_indices, strict=True):
        heatmap = _plot_panel(
            axes, compute_score_map(controller, incident, subgoal_index), incident
        )
        axes.set_title(f"subgoal {subgoal_index + 1}", loc="left", size=10)
    colour_bar = figure.colorbar(heatmap, ax=list(panels), shrink=0.7, pad=0.02, label="Score")
    colour_bar.set_ticks([0, 1], labels=["lowest", "highest"])
    patches = [
        Patch(color=colours.ASH[0], label="fire"),
        Patch(color=colours.FIRELINE, label="fireline"),
    ]
    figure.legend(
        handles=[*panels[0].lines[1:], *patches],
        loc="outside lower center",
        ncols=5,
        frameon=False,
    )
    figure.suptitle(
        "Where the refinement network wants a subgoal", x=0.01, ha="left", weight="bold"
    )
    return figure


def _plot_panel(axes: Axes, decision: ScoreMap, incident: Incident) -> AxesImage:
    """Plot one decision's scores and subgoals over the terrain, and return the heatmap."""
    has_score = np.isfinite(decision.scores)
    positions = np.vstack([np.argwhere(has_score | decision.ignited), decision.crew])
    low, high = positions.min(axis=0), positions.max(axis=0)
    row, col = (low + high) / 2
    half_width = (high - low).max() / 2 + 2
    top, left = max(int(row - half_width), 0), max(int(col - half_width), 0)
    window = np.s_[top : int(row + half_width) + 2, left : int(col + half_width) + 2]

    grey = paint_terrain(incident.landscape, window).mean(axis=2, keepdims=True)
    background = np.repeat(150 + grey * 0.41, 3, axis=2)
    background[decision.ignited[window]] = colours.to_rgb(colours.ASH[0])
    background[decision.line[window]] = colours.to_rgb(colours.FIRELINE)
    extent = left - 0.5, left + background.shape[1] - 0.5, top + len(background) - 0.5, top - 0.5
    axes.imshow(background / 255, extent=extent, interpolation="nearest")

    scores = np.where(decision.line, np.nan, decision.scores)[window]
    finite_scores = decision.scores[has_score] if has_score.any() else np.zeros(1)
    normalised_scores = (scores - finite_scores.min()) / (np.ptp(finite_scores) or 1)
    heatmap = axes.imshow(
        normalised_scores, "YlGn", vmin=0, vmax=1, extent=extent, interpolation="nearest"
    )
    axes.plot(*np.transpose([decision.placed, decision.refined])[::-1], **STYLES["refinement"])
    for position, style, label in (
        (decision.crew, CREW_STYLES["dozer"], "crew"),
        (decision.placed, STYLES["subgoal as placed"], "subgoal, placed"),
        (decision.refined, STYLES["subgoal"], "subgoal, refined"),
    ):
        axes.plot(*position[::-1], label=label, **style)
    axes.set(
        xlim=(col - half_width, col + half_width),
        ylim=(row + half_width, row - half_width),
        xticks=[],
        yticks=[],
    )
    axes.spines[:].set_color(colours.BORDER)
    return heatmap
