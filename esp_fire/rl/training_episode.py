"""One training episode: act, store each transition, and update the network after every step."""

from typing import NamedTuple

from esp_fire.rl.learner import Learner, copy_online_to_target, update_online_network
from esp_fire.rl.observations import ObservationBuffers, encode_observation, select_greedy_action
from esp_fire.rl.replay import close_transition, open_transition
from fire_sim.core.random_numbers import sample_integer, sample_uniform
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.episode.loop import reset
from fire_sim.episode.state import CONTAINED, Episode
from fire_sim.jit import Record, RecordArray, inline, kernel
from fire_sim.tasks.custom.hooks import Hooks, apply_custom_reward
from fire_sim.tasks.interface import Task

LEARN, DRY_RUN, DEMONSTRATE = range(3)
"""The episode modes. A dry run tests whether a demonstration succeeds, and stores nothing."""

_NO_TRANSITION = -1


class _PendingTransition(Record):
    """A crew's open transition, and the episode's values when it was opened."""

    transition_id: int  # or _NO_TRANSITION
    start_tick: int
    start_total_reward: float
    start_potential: float  # for reward shaping


class TrainingState(NamedTuple):
    """A learner and the buffers of its training episodes."""

    learner: Learner
    buffers: ObservationBuffers
    pending_transitions: RecordArray[_PendingTransition]
    """Indexed by crew."""


def create_training_state(learner: Learner, buffers: ObservationBuffers) -> TrainingState:
    """Return the state with which `run_training_episode` trains `learner`."""
    return TrainingState(learner, buffers, _PendingTransition.create_array(MAX_CREWS))


@kernel
def run_training_episode(
    task: Task, hooks: Hooks, episode: Episode, training: TrainingState, epsilon: float, mode: int
) -> tuple[float, bool]:
    """Run `episode`, and return its total reward and whether the fire was contained.

    Actions are `epsilon`-greedy if `mode` is LEARN, and otherwise come from the task's script. A
    demonstration of the thesis task is truncated at containment, with no terminal transition.
    """
    learner, buffers, pending_transitions = training
    status, shaping = episode.status, learner.hyperparameters.shaping
    reset(episode, True, True)
    for crew in range(len(pending_transitions)):
        pending_transitions[crew].transition_id = _NO_TRANSITION

    while task.advance(episode):
        crew = status.active_crew
        encode_observation(task, hooks, episode, crew, buffers)
        if mode != LEARN:
            action = task.get_demonstration_action(episode, learner.rng_state)
        elif sample_uniform(learner.rng_state) < epsilon:
            action = sample_integer(learner.rng_state, learner.online.shape.action_count)
        else:
            action = select_greedy_action(learner.online, buffers)
        if mode != DRY_RUN:
            transition_id = open_transition(learner.replay, buffers.state, action)
            potential = shaping * task.compute_potential(episode) if shaping else 0.0
            _finish_transition(episode, training, crew, transition_id, potential, mode)
            pending = pending_transitions[crew]
            pending.transition_id, pending.start_tick = transition_id, status.now
            pending.start_total_reward, pending.start_potential = status.total_reward, potential
        if mode != LEARN and episode.rules.runs_until_burnout and status.is_enclosed:
            return status.total_reward, True
        task.apply_discrete_action(episode, crew, buffers.action_table, action)

    apply_custom_reward(hooks, episode)
    for crew in range(episode.parameters.crew_count):
        transition_id = pending_transitions[crew].transition_id
        _finish_transition(episode, training, crew, transition_id, 0.0, mode)
    contained = (
        status.is_enclosed if episode.rules.runs_until_burnout else status.outcome == CONTAINED
    )
    return status.total_reward, contained


@inline
def _finish_transition(
    episode: Episode, training: TrainingState, crew: int, next_id: int, potential: float, mode: int
) -> None:
    """Close the pending transition of `crew`, and update the networks if `mode` is LEARN.

    The transition is terminal if `next_id` is its own id. `potential` is that of the next state.
    """
    learner, pending = training.learner, training.pending_transitions[crew]
    hyperparameters, status = learner.hyperparameters, episode.status
    if pending.transition_id == _NO_TRANSITION:
        return
    elapsed_cuts = (status.now - pending.start_tick) / episode.parameters.cut_ticks
    discount = 0.0 if next_id == pending.transition_id else hyperparameters.gamma**elapsed_cuts
    reward = status.total_reward - pending.start_total_reward
    shaped_reward = reward + discount * potential - pending.start_potential
    scaled_reward = hyperparameters.reward_scale * shaped_reward
    close_transition(learner.replay, pending.transition_id, scaled_reward, discount, next_id)
    if mode == LEARN and learner.replay.counters.closed > len(learner.batch.samples):
        update_online_network(learner)
        if (
            hyperparameters.target_steps
            and learner.update_count[0] % hyperparameters.target_steps == 0
        ):
            copy_online_to_target(learner)


@kernel
def update_target_network(learner: Learner) -> None:
    """Copy the online network to the target network. This is the entry point for Python."""
    copy_online_to_target(learner)
