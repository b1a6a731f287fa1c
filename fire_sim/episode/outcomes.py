"""The results of episodes: outcomes and recordings."""

from dataclasses import dataclass
from typing import Protocol

from fire_sim.core.notebook import render_png
from fire_sim.core.validation import require_known
from fire_sim.crews import state as crew_state
from fire_sim.episode import state
from fire_sim.episode.incident import Incident
from fire_sim.episode.loop import simulate_remaining_fire
from fire_sim.episode.state import Episode
from fire_sim.jit import Array

OUTCOME_NAMES = {
    state.CONTAINED: "contained",
    state.ESCAPED: "escaped",
    state.DIED_OUT: "died_out",
    state.TIMEOUT: "timeout",
}
OPTIONAL_METRICS = "values_lost", "spot_fires"
"""The fields of `Outcome` that tables show only if they are nonzero for at least one fire."""
EVENT_KINDS = {
    "arrived": crew_state.ARRIVED,
    "placed": crew_state.PLACED,
    "refined": crew_state.REFINED,
    "moved": crew_state.MOVED,
    "cut": crew_state.CUT_CELL,
    "fled": crew_state.FLED,
    "caught": crew_state.CAUGHT,
}
"""The code in the kernels' event log of each name in `Recording.events`."""


class Controller(Protocol):
    """The interface of an object that chooses the crews' actions."""

    def play(self, episode: Episode) -> None:
        """Reset `episode` and run it to its end. Several threads may call this concurrently."""


@dataclass(frozen=True)
class Outcome:
    """The result of one episode."""

    outcome: str
    """One of `contained`, `escaped`, `died_out` and `timeout`."""
    burnt_cells: int
    """An uncontained fire is counted until it is out or has grown by a factor of 164."""
    cut_cells: int
    crews_lost: int
    minutes: float
    """The time from dispatch until the fire went out or escaped, or the episode timed out."""
    pace: float
    reward: float
    """The thesis's total reward under its rules, and otherwise the team reward."""
    values_lost: float = 0.0
    """The sum of (value - 1) over all burnt or cut cells."""
    spot_fires: int = 0
    """The number of fires that embers and breaches started before the episode ended."""

    @property
    def contained(self) -> bool:
        """Whether the crews contained the fire."""
        return self.outcome == "contained"

    @property
    def damage(self) -> int:
        """The number of burnt or cut cells."""
        return self.burnt_cells + self.cut_cells

    @property
    def loss(self) -> float:
        """The total value of all burnt or cut cells, at least 1. The default cell value is 1."""
        return max(self.damage + self.values_lost, 1.0)


def compute_outcome(incident: Incident, episode: Episode) -> Outcome:
    """Return the outcome of the finished `episode`.

    An uncontained fire is first simulated to its end, which modifies `episode`.
    """
    is_uncontained = episode.status.outcome in (state.ESCAPED, state.TIMEOUT)
    if is_uncontained and not episode.rules.runs_until_burnout:
        simulate_remaining_fire(episode)
    status = episode.status
    return Outcome(
        OUTCOME_NAMES[status.outcome],
        int(status.burnt_cell_count),
        int(status.cut_cell_count),
        int(status.lost_crew_count),
        (status.now - int(incident.parameters.dispatch_tick)) * incident.clock.tick_min,
        incident.pace,
        float(status.total_reward),
        float(status.excess_value_burnt + status.excess_value_cut),
        int(status.spot_fire_count),
    )


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """The history of one episode, for figures and exports. Times are minutes since ignition."""

    incident: Incident
    outcome: Outcome
    ignited_min: Array
    """The ignition time of each (row, col), or NaN. It can exceed `end_min` if uncontained."""
    burnt_out_min: Array
    """The time at which each (row, col) stopped burning."""
    events: Array
    """The events in time order, with `minute`, `crew`, `kind` (a name), `row` and `col`."""
    start: tuple[int, int]
    """The default arrival position of the crews, as (row, col)."""
    dispatch_min: float
    end_min: float
    """The time at which the fire went out or escaped, or the episode timed out."""
    forecast_corrections: tuple[float, float] = 0.0, 0.0
    """The `log_rate_correction` and `wind_correction` that the task applied to its forecasts."""

    def __repr__(self) -> str:
        result = self.outcome
        return (
            f"<Recording: {result.outcome} at minute {self.end_min:,.0f}, loss {result.loss:,.0f}, "
            f"{result.crews_lost} of {len(self.incident.team)} crews lost, "
            f"{len(self.events):,} events>"
        )

    def _repr_png_(self) -> bytes:
        return render_png(self)

    def events_of(self, kind: str) -> Array:
        """Return the events of one `kind`, each with its `minute`, `crew`, `row` and `col`.

        Args:
            kind: `arrived` (a crew was deployed), `placed` (a network proposed a subgoal),
                `refined` (a crew received its final subgoal), `moved`, `cut`, `fled` (the position
                is that of the refuge) or `caught`.
        """
        require_known("kind of event", kind, EVENT_KINDS)
        return self.events.compress(self.events["kind"] == kind)
