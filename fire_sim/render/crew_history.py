"""The positions, cuts, subgoals and activities of each crew of a recording."""

import itertools
from typing import NamedTuple

import numpy as np

from fire_sim.crews.state import EN_ROUTE
from fire_sim.episode.outcomes import Recording
from fire_sim.jit import Array

ACTIVITIES = "en route", "moving", "cutting", "waiting", "fleeing", "idle", "withdrawn", "lost"
HIDDEN_ACTIVITIES = "en route", "withdrawn", "lost"
"""The activities during which a crew is not on the map."""


class Trajectory(NamedTuple):
    """Points sorted by time."""

    minutes: Array
    points: Array
    """The (col, row) of each point, which is matplotlib's (x, y) order."""

    def get_points_until(self, minute: float) -> Array:
        """Return the points up to and including `minute`."""
        return self.points[: np.searchsorted(self.minutes, minute, "right")]


EMPTY_TRAJECTORY = Trajectory(np.zeros(0), np.zeros((0, 2)))


class CrewHistory(NamedTuple):
    """The events of one crew."""

    kind: str
    moves: Trajectory
    """Its positions since arrival. Empty if the episode ended before it arrived."""
    escape_moves: Trajectory
    """The same points as `moves`, with NaN where the crew was not fleeing."""
    cuts: Trajectory
    fireline: Trajectory
    """Segments from each of its cuts to the adjacent earlier cuts, each followed by NaN."""
    proposed_subgoals: Trajectory
    """Its subgoals before refinement."""
    subgoals: Trajectory
    lost_min: float
    activities: list[tuple[float, str]]
    """The minute at which each activity starts, and its name in `ACTIVITIES`."""

    def get_activity_at(self, minute: float) -> str:
        """Return the name of the crew's activity at `minute`."""
        return [name for start_min, name in self.activities if start_min <= minute][-1]


def build_crew_histories(recording: Recording) -> list[CrewHistory]:
    """Return the history of each crew of `recording`."""
    return [
        _build_crew_history(recording, crew, fireline)
        for crew, fireline in enumerate(_build_firelines(recording))
    ]


def _build_firelines(recording: Recording) -> list[Trajectory]:
    """Return the `CrewHistory.fireline` of each crew."""
    earlier: set[tuple[int, int]] = set()
    rows: list[list[tuple[float, float, float]]] = [
        [] for _ in range(recording.incident.parameters.crew_count)
    ]
    for minute, crew, _, row, col in recording.events_of("cut").tolist():
        ends = [(col + 0.01, row)]  # An isolated cut is drawn as a dot.
        for end in itertools.product((col - 1, col, col + 1), (row - 1, row, row + 1)):
            corner_cut = ({(end[0], row), (col, end[1])} - {end}) & earlier
            if end in earlier and not corner_cut:
                ends.append(end)
        rows[crew] += [
            (minute, *point) for end in ends for point in ((col, row), end, (np.nan, np.nan))
        ]
        earlier.add((col, row))
    tables = (np.reshape(crew_rows, (-1, 3)) for crew_rows in rows)
    return [Trajectory(table[:, 0], table[:, 1:]) for table in tables]


def _build_crew_history(recording: Recording, crew: int, fireline: Trajectory) -> CrewHistory:
    incident, crew_events = recording.incident, recording.events[recording.events["crew"] == crew]
    if (initial_state := incident.start.crews[crew]).state != EN_ROUTE:
        # The cell is 0 at dispatch, and set in a snapshot.
        row, col = np.subtract(divmod(initial_state.cell, incident.terrain.stride), 1)
        position = (row, col) if initial_state.cell else recording.start
        start_min = incident.start.status.now * incident.clock.tick_min
        arrival = np.array([(start_min, crew, "arrived", *position)], crew_events.dtype)
        crew_events = np.concatenate([arrival, crew_events])

    def select_trajectory(*kinds: str) -> Trajectory:
        events = crew_events[np.isin(crew_events["kind"], kinds)]
        return Trajectory(
            np.array(events["minute"]), np.stack([events["col"], events["row"]], axis=1)
        )

    # A flight starts from the cell before its first step, and lasts until the next subgoal.
    fleeing_by_move, is_fleeing = [], False
    for kind in crew_events["kind"].tolist():
        if kind in ("arrived", "moved"):
            fleeing_by_move.append(is_fleeing)
        elif kind in ("fled", "refined"):
            is_fleeing = kind == "fled"
            fleeing_by_move[-1] |= is_fleeing
    moves = select_trajectory("arrived", "moved")
    return CrewHistory(
        incident.team[crew].kind,
        moves,
        Trajectory(moves.minutes, np.where(np.c_[fleeing_by_move], moves.points, np.nan)),
        select_trajectory("cut"),
        fireline,
        select_trajectory("placed"),
        select_trajectory("refined"),
        float(select_trajectory("caught").minutes.min(initial=np.inf)),
        _infer_activities(crew_events, recording.ignited_min),
    )


def _infer_activities(crew_events: Array, ignited_min: Array) -> list[tuple[float, str]]:
    """Return `CrewHistory.activities` for the events of one crew.

    A step logs its move when it starts and its cut when it ends, so the activity between two
    event times depends on the events at both.
    """
    groups = [
        (minute, list(events))
        for minute, events in itertools.groupby(crew_events.tolist(), lambda event: event[0])
    ]
    activities, is_fleeing, position = [(0.0, "en route")], False, (0, 0)
    for (minute, events), (next_min, next_events) in itertools.pairwise([*groups, (np.inf, [])]):
        kinds = [event[2] for event in events]
        next_kind = next_events[0][2] if next_events else None
        for _, _, kind, row, col in events:
            is_fleeing = kind == "fled" or (is_fleeing and kind not in ("refined", "arrived"))
            position = (row, col) if kind in ("arrived", "moved") else position
        if "caught" in kinds:
            name = "lost"
        elif next_kind == "cut":
            name = "cutting"
        elif next_kind in (None, "arrived"):
            name = "idle"
        elif "moved" in kinds:
            name = "fleeing" if is_fleeing else "moving"
        else:
            name = "waiting"
        if name != activities[-1][1]:
            activities.append((minute, name))
        # An idle crew that survives the ignition of its cell has left the map.
        if name == "idle" and minute < ignited_min[position] < next_min:
            activities.append((float(ignited_min[position]), "withdrawn"))
    return activities
