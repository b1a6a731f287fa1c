"""The loss of a finished episode, as an evaluation reports it."""

from fire_sim.episode.loop import reset
from fire_sim.episode.outcomes import compute_outcome
from fire_sim.episode.snapshots import snapshot
from fire_sim.episode.state import CONTAINED, DIED_OUT, Episode
from fire_sim.episode.workspace import ThreadLocalWorkspace
from fire_sim.jit import kernel

_reset_kernel = kernel(reset)
_thread_local = ThreadLocalWorkspace()


def compute_final_loss(episode: Episode) -> float:
    """Return `Outcome.loss` of the finished `episode`, without advancing its fire.

    An uncontained fire is simulated to its end in a copy, so that views and frames of `episode`
    do not show the future.
    """
    if (
        episode.status.outcome not in (CONTAINED, DIED_OUT)
        and episode.fire.counters.ignited_count < episode.parameters.max_cells
    ):
        episode = _thread_local.workspace.load(snapshot(episode))
        _reset_kernel(episode, False, False)
    return compute_outcome(episode.incident, episode).loss
