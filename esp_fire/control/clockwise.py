"""The baseline controller of the thesis, which follows the demonstration policy."""

import numpy as np

from fire_sim.core.random_numbers import create_rng_state, initialise_rng_state
from fire_sim.core.validation import InputError
from fire_sim.episode import commands
from fire_sim.episode.loop import advance, reset
from fire_sim.episode.state import Episode
from fire_sim.jit import Array, kernel
from fire_sim.tasks.thesis import task as thesis


class Clockwise:
    """A controller that moves clockwise round the ignition at random, and avoids burning cells."""

    def play(self, episode: Episode) -> None:
        if not episode.rules.has_fixed_fire:
            raise InputError(
                "clockwise supports only the thesis task, got a scenario with other rules; "
                "use a scenario such as thesis-10"
            )
        _run_episode(episode, create_rng_state(np.random.default_rng(episode.fire.physics.seed)))


@kernel
def _run_episode(episode: Episode, initial_rng_state: Array) -> None:
    reset(episode, False, False)
    rng_state = episode.task_state.rng_state
    initialise_rng_state(rng_state, initial_rng_state)
    while advance(episode):
        commands.move_one_cell(episode, 0, thesis.get_demonstration_action(episode, rng_state))
