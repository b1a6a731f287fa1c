"""Tests of saving an episode and resuming it from the snapshot."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esp_fire.control import (
    ControllerSettings,
    EvolvedController,
    Flank,
    FunctionController,
    Random,
    team_shapes,
)
from esp_fire.control.evolved import ControllerBatch
from fire_sim import SCENARIOS, Order, Stepper, draw, record_episode, snapshot
from fire_sim.episode.outcomes import compute_outcome
from fire_sim.episode.state import Episode
from fire_sim.episode.workspace import Workspace
from fire_sim.jit import kernel
from fire_sim.tasks.registry import SUBGOAL_TASKS
from tests.scenario_factories import create_random_scenario

pytestmark = pytest.mark.slow
seeds, tasks = st.integers(0, 2**32), st.sampled_from(list(SUBGOAL_TASKS))


def create_random_controller(rng, task):
    recurrent, extra_inputs = (rng.random(2) < 0.5).tolist()
    controller_settings = ControllerSettings(
        task=task, shared=True, recurrent=recurrent, extra_inputs=extra_inputs
    )
    width = team_shapes(controller_settings, 1)[0].width
    return EvolvedController(rng.normal(0, 0.15, (2, 3, width)), controller_settings)


def run_until_action_count(incident, controller, action_count) -> Episode:
    """Return an episode that is paused at the decision after a crew's `action_count` actions."""
    episode, batch = (
        Workspace().load(incident),
        ControllerBatch([controller.weights], controller.settings),
    )
    batch.run_trials(episode, batch.create_trials(1)[0], action_count)
    return episode


def dump_array(array):
    """Return the values of `array` as nested lists, without the padding of records."""
    names = array.dtype.names
    return [dump_array(array[name]) for name in names] if names else array.tolist()


def dump_state(episode):
    def convert_to_lists(part):
        return (
            [*map(convert_to_lists, part)]
            if isinstance(part, tuple)
            else dump_array(np.asarray(part))
        )

    return convert_to_lists(snapshot(episode).start), episode.fire.cell_flags.tolist()


@settings(max_examples=200)
@given(seeds, tasks, st.integers(0, 20))
def test_resuming_from_snapshot_equals_uninterrupted_episode(seed, task, action_count):
    rng = np.random.default_rng(seed)
    incident, controller = draw(create_random_scenario(rng)), create_random_controller(rng, task)
    full_recording = record_episode(incident, controller)
    resumed_incident = snapshot(run_until_action_count(incident, controller, action_count))
    resumed_recording = record_episode(resumed_incident, controller)
    assert resumed_recording.outcome == full_recording.outcome
    assert (
        resumed_recording.events.tolist()
        == full_recording.events.tolist()[
            len(full_recording.events) - len(resumed_recording.events) :
        ]
    )
    np.testing.assert_array_equal(resumed_recording.ignited_min, full_recording.ignited_min)

    reused_episode = Workspace().load(resumed_incident)
    # Each controller starts from the buffers that the previous one modified.
    for next_controller in Flank(), Random("direct"), controller:
        next_controller.play(reused_episode)
    assert compute_outcome(resumed_incident, reused_episode) == full_recording.outcome


def test_function_controller_resumes_from_stepper_snapshot():
    incident, action = draw(SCENARIOS["pair"]), Order(0.3, 0.1)
    stepper = Stepper(incident)
    for _ in range(7):
        stepper.order(action)
    function = FunctionController(lambda _: action)
    resumed_recording = record_episode(snapshot(stepper.episode), function)
    full_recording = record_episode(incident, function)
    assert resumed_recording.outcome == full_recording.outcome
    assert 0 < len(resumed_recording.events) < len(full_recording.events)


def test_snapshot_size_is_independent_of_map_size():
    def measure_snapshot_bytes(side):
        pair = SCENARIOS["pair"]
        incident = draw(pair.replace(landscape=pair.landscape.replace(size=side)))
        return sum(part.nbytes for part in snapshot(Stepper(incident).episode).start.fire)

    assert measure_snapshot_bytes(512) < 2 * measure_snapshot_bytes(64) < 50_000


@kernel
def fill_observations(task, episode, crew, cell, inputs):
    task.fill_observation(episode, crew, inputs)
    task.fill_cell_features(episode, crew, cell, cell, inputs)


@given(seeds, tasks, st.integers(0, 8))
def test_observation_does_not_modify_state(seed, task, action_count):
    rng = np.random.default_rng(seed)
    episode = run_until_action_count(
        draw(create_random_scenario(rng)), create_random_controller(rng, task), action_count
    )
    before = dump_state(episode)
    for crew in range(episode.parameters.crew_count):
        fill_observations(
            SUBGOAL_TASKS[task],
            episode,
            crew,
            episode.parameters.start_cell,
            np.zeros(64, np.float32),
        )
    assert dump_state(episode) == before
