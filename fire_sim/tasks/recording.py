"""Runs one episode with an event log, for rendering and export."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from fire_sim.core import grid
from fire_sim.core.out_of_memory import translate_memory_error
from fire_sim.core.validation import InputError
from fire_sim.crews.state import Event
from fire_sim.episode.incident import Incident
from fire_sim.episode.outcomes import EVENT_KINDS, Controller, Outcome, Recording, compute_outcome
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.fire.arrival_times import compute_burn_minutes
from fire_sim.tasks.function_controller import convert_to_controller

MAX_EVENTS = 2**22
"""The log's capacity. A stateful controller cannot be rerun, and unused pages cost no memory."""
_KIND_NAMES = np.array(sorted(EVENT_KINDS, key=EVENT_KINDS.__getitem__))


def record_episode(incident: Incident, controller: Controller | Callable[..., Any]) -> Recording:
    """Run `controller`, which can be a function of a `View`, on an `incident` from `draw`."""
    if not isinstance(incident, Incident):
        raise InputError(f"incident must be an Incident from fire_sim.draw, got {incident!r}")
    episode = play_with_log(convert_to_controller(controller), Workspace().load(incident))
    if episode.status.event_count > MAX_EVENTS:
        raise InputError(
            f"a recording holds at most {MAX_EVENTS:,} events, but this episode has "
            f"{episode.status.event_count:,}; `evaluate` runs it without recording"
        )
    return create_recording(episode, compute_outcome(incident, episode))


def play_with_log(controller: Controller, episode: Episode) -> Episode:
    """Run `controller` on the buffers of `episode`, and return a copy that has the event log."""
    with translate_memory_error():
        episode = dataclasses.replace(episode, events=Event.create_array(MAX_EVENTS))
    controller.play(episode)
    return episode


def create_recording(episode: Episode, outcome: Outcome) -> Recording:
    """Return the recording of an `episode` from `play_with_log`, whose `outcome` is computed."""
    incident, summary = episode.incident, episode.forecast_summary
    tick_min, stride = incident.clock.tick_min, incident.terrain.stride
    log = episode.events[: episode.status.event_count]
    rows, cols = np.divmod(log["cell"].astype(int), stride)
    events = np.rec.fromarrays(
        [
            log["tick"] * tick_min,
            log["crew"].astype(int),
            _KIND_NAMES[log["kind"]],
            rows - 1,
            cols - 1,
        ],
        names="minute, crew, kind, row, col",
    )
    return Recording(
        incident,
        outcome,
        compute_burn_minutes(episode.fire, tick_min),
        compute_burn_minutes(episode.fire, tick_min, burnt_out=True),
        events,
        grid.get_position(incident.parameters.start_cell, stride),
        float(incident.parameters.dispatch_tick * tick_min),
        float(episode.status.now * tick_min),
        (float(summary.log_rate_correction), float(summary.wind_correction)),
    )
