"""Reconstruction of the forecasts of a recorded episode.

The fire depends only on the incident and the cuts, so it can be simulated again without the
controller. This keeps forecasts out of recordings, which seldom need them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fire_sim.episode import forecasts, loop
from fire_sim.episode.outcomes import Recording
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.fire import spread
from fire_sim.fire.behaviour import NEVER
from fire_sim.jit import Array, kernel

_DECISION = -1
"""The value in the crew column of a log row that is a decision and not a cut."""


class Forecast(NamedTuple):
    """One forecast. Times are minutes since ignition."""

    created_min: float
    cells: Array
    """The (row, col) of each cell that is forecast to ignite, in order of `arrival_min`."""
    arrival_min: Array


def iterate_forecasts(recording: Recording) -> Iterator[Forecast]:
    """Yield the forecasts that were in effect when the crews received their subgoals."""
    incident, cuts = recording.incident, recording.events_of("cut")
    tick_min, stride = incident.clock.tick_min, incident.terrain.stride
    decision_min = recording.events_of("refined")["minute"]
    if not len(decision_min):
        decision_min = np.array([recording.dispatch_min])
    log = np.zeros((len(cuts) + len(decision_min), 3), np.int64)
    log[:, 0] = np.rint(np.append(cuts["minute"], decision_min) / tick_min)
    log[:, 1] = np.append(cuts["crew"], np.full(len(decision_min), _DECISION))
    log[: len(cuts), 2] = (cuts["row"] + 1) * stride + cuts["col"] + 1
    # The stable sort keeps a cut before a decision of the same tick.
    log = log[log[:, 0].argsort(kind="stable")]
    episode, index = Workspace().load(incident), 0
    while index := _replay_until_forecast(episode, log, index, recording.forecast_corrections):
        summary = episode.forecast_summary
        cells = episode.forecast_cells[: summary.cell_count]
        positions = np.stack(np.divmod(cells, stride), axis=1) - 1
        yield Forecast(summary.created_at * tick_min, positions, episode.forecast[cells] * tick_min)


@kernel
def _replay_until_forecast(
    episode: Episode, log: Array, start_index: int, corrections: tuple[float, float]
) -> int:
    """Apply the (tick, crew, cell) rows of `log` from `start_index` until the forecast changes.

    Return the index of the next row, or 0 if the log ended first. Index 0 resets `episode`, and
    applies the `corrections` of the recording, which a task estimates at its first decision.
    """
    if start_index == 0:
        loop.reset(episode, True, True)
    summary = episode.forecast_summary
    created_at = summary.created_at if start_index else -1
    for index in range(start_index, len(log)):
        tick, crew_index, cell = log[index, 0], log[index, 1], log[index, 2]
        if crew_index != _DECISION:
            spread.advance_fire(episode.fire, tick - 1, NEVER, True)
            spread.cut_cell(episode.fire, cell, episode.crews[crew_index].line_width_m)
            continue
        spread.advance_fire(episode.fire, tick, NEVER, True)
        episode.status.now = max(tick, episode.status.now)
        if (summary.log_rate_correction, summary.wind_correction) != corrections:
            summary.log_rate_correction, summary.wind_correction = corrections
            summary.earliest_refresh_tick = summary.expiry_tick = 0
        forecasts.refresh_forecast(episode)
        if summary.created_at != created_at:
            return index + 1
    return 0
