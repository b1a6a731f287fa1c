import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.control import (
    ControllerSettings,
    EvolvedController,
    FunctionController,
    Tactics,
    create_scripted_controller,
)
from esp_fire.control.evolved import CELL_INPUT_COUNT, FIRE_INPUT_COUNT
from esp_fire.control.flank_parameters import TACTICS_FILE, load_flank_parameters
from esp_fire.control.score_map import compute_score_map
from esp_fire.training.evaluator import evaluate
from fire_sim import SCENARIOS, InputError, Order, draw, record_episode
from fire_sim.core import grid
from fire_sim.core.validation import read_toml
from fire_sim.tasks.common.assignment import FIRE_INPUTS
from fire_sim.tasks.common.feature_utils import FEATURE_LIMIT
from fire_sim.tasks.guided.features import CREW_INPUTS
from fire_sim.tasks.guided.task import CELL_INPUTS
from tests.scenario_factories import create_grass_fuel, create_map_scenario, create_random_fuel

pytestmark = pytest.mark.slow

PAIR = SCENARIOS["pair"]
CREW_INPUT_COUNT, OUTPUT_COUNT = len(CREW_INPUTS), 6
SHARED = ControllerSettings(task="guided", shared=True)


def create_weights(turn=0.3, **input_weights):
    """Return networks with a constant `turn`, and `input_weights` on the named cell features."""
    weights = np.zeros((2, 1, CREW_INPUT_COUNT + OUTPUT_COUNT))
    weights[0, 0, [CREW_INPUTS.index("bias"), CREW_INPUT_COUNT]] = 3, turn
    weights[1, 0, CELL_INPUT_COUNT] = 1
    for name, weight in input_weights.items():
        weights[1, 0, CELL_INPUTS.index(name.replace("_", " "))] = weight
    return weights


def record_subgoals(controller, incident, kind="refined"):
    events = record_episode(incident, controller).events
    return [(event.crew, event.row, event.col) for event in events[events.kind == kind]]


def test_refinement_moves_subgoals_only_if_score_varies():
    incident = draw(PAIR)
    flat, outward = (EvolvedController(create_weights(moved_outward=w), SHARED) for w in (0, 0.3))
    assert record_subgoals(flat, incident) == record_subgoals(flat, incident, "placed")
    assert record_subgoals(outward, incident) != record_subgoals(outward, incident, "placed")
    assert evaluate(outward, PAIR, 10).damage > 1.3 * evaluate(flat, PAIR, 10).damage


def test_refinement_stops_at_a_local_maximum():
    peaked = EvolvedController(create_weights(moved=-0.1, slack=0.5), SHARED)
    moved_count = 0
    for fire in range(5):
        result = compute_score_map(peaked, draw(PAIR, fire), action_count=2)
        (row, col), scores = result.refined, result.scores
        assert scores[row, col] == np.nanmax(scores[row - 1 : row + 2, col - 1 : col + 2])
        moved_count += result.refined != result.placed
    assert moved_count


@pytest.mark.parametrize("flag", ["forecast", "teammates"])
def test_information_flag_changes_outcomes(flag):
    on, off = (
        EvolvedController(create_weights(), SHARED.replace(**{flag: s})) for s in (True, False)
    )
    assert evaluate(on, PAIR, 10).outcomes != evaluate(off, PAIR, 10).outcomes


def test_forecast_is_ignored_when_disabled():
    controller = EvolvedController(
        np.random.default_rng(0).normal(create_weights(), 0.05), SHARED.replace(forecast=False)
    )
    incident = draw(PAIR)
    expected = record_subgoals(controller, incident)
    incident.start.forecast.ticks[:] = 1
    incident.start.forecast.summary["heading"] += 2
    assert record_subgoals(controller, incident) == expected


def test_each_crew_uses_its_own_networks():
    team = EvolvedController(np.concatenate([create_weights(0.1), create_weights(2.0)]))
    crew_indices = [crew for crew, _, _ in record_subgoals(team, draw(PAIR))]
    assert crew_indices.count(0) > 1.5 * crew_indices.count(1)


def test_recurrent_state_is_kept_per_crew():
    # The previous turn is an input, so each crew's turns grow from the same small value.
    weights = np.pad(create_weights(1.0), [(0, 0), (0, 0), (0, OUTPUT_COUNT)])
    weights[0, 0, [CREW_INPUTS.index("bias"), CREW_INPUT_COUNT + OUTPUT_COUNT]] = 0.1, 1
    turns = np.zeros(2)

    def choose_action(view):
        turns[view.crew] = np.tanh(np.tanh(0.1 + turns[view.crew]))
        return Order(0 if view.choosing_anchor else turns[view.crew])

    recurrent, incident = EvolvedController(weights, SHARED.replace(recurrent=True)), draw(PAIR)
    assert record_subgoals(recurrent, incident) == record_subgoals(choose_action, incident)
    assert turns.min() > 0.3


def create_assigner_weights(**input_weights):
    weights = np.zeros((1, 1, CREW_INPUT_COUNT + OUTPUT_COUNT))
    weights[0, 0, FIRE_INPUT_COUNT] = 5 * bool(input_weights)
    for name, weight in input_weights.items():
        weights[0, 0, FIRE_INPUTS.index(name)] = weight
    return weights


def test_assigner_sends_each_crew_to_its_highest_scoring_fire():
    scenario = create_map_scenario(
        create_grass_fuel(121, 121), crews=2, pace=0.02, fires=2, dispatch_cells=99
    )
    incident, settings = draw(scenario), ControllerSettings(assigner=True)
    first_fire = np.array(
        grid.get_position(incident.parameters.ignition_cell, incident.terrain.stride)
    )

    def create_controller(*crew_input_weights):
        networks = [
            part
            for area in crew_input_weights
            for part in (create_weights(), create_assigner_weights(**area))
        ]
        return EvolvedController(np.concatenate(networks), settings)

    def get_is_at_first_fire(controller):
        first_subgoals = {
            crew: position for crew, *position in reversed(record_subgoals(controller, incident))
        }
        return [np.hypot(*(first_subgoals[crew] - first_fire)) < 12 for crew in (0, 1)]

    large, small = {"area": 0.5}, {"area": -0.5}  # the first fire is older, and so larger
    assert get_is_at_first_fire(create_controller(large, small)) == [True, False]
    assert get_is_at_first_fire(create_controller(small, large)) == [False, True]
    assert get_is_at_first_fire(create_controller(small, small)) == [False, False]
    without_assigner = EvolvedController(create_weights(), SHARED)
    assert record_subgoals(create_controller({}, {}), incident) == record_subgoals(
        without_assigner, incident
    )


def test_only_shared_networks_support_another_crew_count():
    five_crews = PAIR.replace(crews=5)
    assert evaluate(EvolvedController(create_weights(), SHARED), five_crews, 5).contained == 1
    with pytest.raises(InputError, match="networks for 2 crews"):
        evaluate(EvolvedController(np.concatenate([create_weights()] * 2)), five_crews, 1)


@pytest.mark.parametrize(
    "weights",
    [
        create_weights(np.nan),
        create_weights(1e30),
        create_weights()[:1],
        create_weights()[..., 1:],
        create_weights()[0],
    ],
)
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(InputError):
        EvolvedController(weights)


@given(
    seed=st.integers(0, 2**32),
    side=st.integers(3, 16),
    crew_count=st.integers(1, 16),
    scale=st.sampled_from([1e-30, 1, 1e10]),
    pace=st.sampled_from([0.005, 0.3, 20]),
    invalid_weight=st.sampled_from([np.nan, np.inf, 1e30]),
)
def test_any_weights_finish_the_episode_or_are_rejected(
    seed, side, crew_count, scale, pace, invalid_weight
):
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, scale, (2 * crew_count, 3, CREW_INPUT_COUNT + OUTPUT_COUNT))
    scenario = create_map_scenario(
        create_random_fuel(rng, side, side + 2), crews=crew_count, pace=pace, dispatch_cells=1
    )
    recording = record_episode(draw(scenario), EvolvedController(weights))
    assert np.isfinite(recording.outcome.reward)
    assert set(recording.events.row) <= set(range(side))
    assert set(recording.events.col) <= set(range(side + 2))

    weights.flat[rng.integers(weights.size)] = invalid_weight
    with pytest.raises(InputError, match="finite"):
        EvolvedController(weights)


def test_function_controller_gets_bounded_inputs_and_matches_equivalent_networks():
    turn = float(np.tanh(0.3 * np.tanh(3)))

    def choose_action(view):
        assert all(abs(value) <= FEATURE_LIMIT for value in view.inputs.values())
        assert not view.ignited[view.positions[view.crew]]
        assert np.isfinite(view.forecast[view.ignited]).any()
        return Order(0 if view.choosing_anchor else turn)

    networks = EvolvedController(create_weights(), SHARED)
    assert record_subgoals(FunctionController(choose_action), draw(PAIR)) == record_subgoals(
        networks, draw(PAIR)
    )


def test_baselines_rank_in_expected_order():
    solo = SCENARIOS["solo"]
    none, ring, flank, clairvoyant = (
        evaluate(create_scripted_controller(name, solo), solo, 6)
        for name in ("none", "ring", "flank", "clairvoyant")
    )
    assert none.contained == 0 < ring.contained <= flank.contained <= clairvoyant.contained
    assert ring.damage > flank.damage > clairvoyant.damage


def test_flank_parameters_come_from_nearest_scenario():
    for name, parameters in read_toml(TACTICS_FILE).items():
        assert load_flank_parameters(SCENARIOS[name]) == Tactics(**parameters)
    assert load_flank_parameters(SCENARIOS["thesis-14"]) == load_flank_parameters(
        SCENARIOS["thesis-10"]
    )
    assert load_flank_parameters(PAIR.replace(crews=1)) == load_flank_parameters(SCENARIOS["solo"])
