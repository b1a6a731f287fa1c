"""Tests that every fire has a defined loss, which only fireline reduces."""

import numpy as np
import pytest

import esp_fire
from esp_fire.control import Flank, FunctionController, NoCrews
from fire_sim import SCENARIOS, Crew, InputError, Stepper, Weather, draw, record_episode
from fire_sim.core import grid
from tests.scenario_factories import GRASS, WATER, create_grass_fuel, create_map_scenario

pytestmark = pytest.mark.slow
SHIFTING_WEATHER = (
    Weather(wind_speed_kmh=10),
    Weather(start_min=30, wind_speed_kmh=20, wind_from_deg=0),
)


class IdleController:
    """A controller that always chooses the burnt ignition cell, so that its crews never cut."""

    def play(self, episode):
        stepper = Stepper(episode)
        while stepper.crew is not None:
            stepper.send_to(
                *grid.get_position(episode.fire.ignited_cells[0], episode.fire.terrain.stride)
            )


@pytest.mark.parametrize(
    "scenario",
    [
        SCENARIOS["solo"].replace(pace=0.02),
        SCENARIOS["shifting"],
        create_map_scenario(create_grass_fuel(301, 311), weather=SHIFTING_WEATHER),
    ],
    ids=["slow", "shifting", "too large to escape"],
)
def test_idle_crew_has_same_loss_as_no_crews(scenario):
    idle_outcomes, baseline_outcomes = (
        esp_fire.evaluate(controller, scenario, 6).outcomes
        for controller in (IdleController(), "none")
    )
    assert [(outcome.loss, outcome.outcome) for outcome in idle_outcomes] == [
        (outcome.loss, outcome.outcome) for outcome in baseline_outcomes
    ]


def create_island_scenario(radius, **changes):
    """Return a scenario on a round island of grass with `radius` in cells."""
    fuel = np.where(np.hypot(*np.mgrid[-100:100, -100:100]) < radius, GRASS, WATER)
    return create_map_scenario(fuel.astype(np.uint8), dispatch_cells=100, **changes)


@pytest.mark.parametrize("terminate_early", [False, True])
@pytest.mark.parametrize(("radius", "expected"), [(74, "timeout"), (50, "died_out")])
def test_natural_barriers_alone_do_not_contain_fire(radius, expected, terminate_early):
    incident = draw(create_island_scenario(radius, pace=1.0), terminate_early=terminate_early)
    idle, baseline = (
        record_episode(incident, controller).outcome
        for controller in (FunctionController(lambda view: view.position), NoCrews())
    )
    assert not idle.contained
    assert idle.loss == pytest.approx(baseline.loss, abs=1)
    assert terminate_early or idle.outcome == baseline.outcome == expected


def test_crews_keep_working_on_island_larger_than_final_fire_size():
    scenario = create_island_scenario(74, pace=0.3, crews=4)
    outcomes = [record_episode(draw(scenario, index), Flank()).outcome for index in range(4)]
    assert all(outcome.contained and outcome.loss < 4000 for outcome in outcomes)


def test_escaped_fire_is_counted_until_out_or_max_growth():
    def compute_loss(rows, cols):
        return record_episode(
            draw(create_map_scenario(create_grass_fuel(rows, cols))), NoCrews()
        ).outcome.loss

    assert compute_loss(21, 301) == 21 * 301
    assert compute_loss(21, 1001) == compute_loss(301, 311) == 164 * 100


def test_evaluation_loss_is_geometric_mean_over_fires():
    result = esp_fire.evaluate("random", "fast", 20)
    assert 0 < result.contained < 1
    losses = [outcome.burnt_cells + outcome.cut_cells for outcome in result.outcomes]
    assert result.loss == pytest.approx(np.prod(np.power(losses, 1 / 20)))


@pytest.mark.parametrize("spacing", [5, 0.9, 0.2])
def test_circle_contains_fire_at_any_waypoint_spacing(spacing):
    incident = draw(create_map_scenario(create_grass_fuel(81, 91), pace=0.05))
    bearings = iter(np.arange(0, 20, spacing / 25))

    def get_next_waypoint(_):
        bearing = next(bearings)
        return 40 + 25 * np.cos(bearing), 45 + 25 * np.sin(bearing)

    assert record_episode(incident, FunctionController(get_next_waypoint)).outcome.contained


@pytest.mark.parametrize("step_cells", [0, 1])
def test_episode_terminates_when_actions_cut_nothing(step_cells):
    fuel = create_grass_fuel(61, 71)
    fuel[:5, :5], fuel[2, 1:3] = WATER, 0  # an island, which the fire never reaches
    scenario = create_map_scenario(fuel, pace=0.005, team=(Crew(place=(2, 1)),))
    incident = draw(scenario, pace_scale=0.05)
    stepper, action_count = Stepper(incident), 0
    while stepper.crew is not None:
        stepper.send_to(2, 1 + (action_count := action_count + 1) % 2 * step_cells)
    assert action_count < 1000
    assert stepper.episode.fire.counters.escaped_at <= stepper.episode.status.now


def test_ignition_on_edge_is_reported_in_error():
    with pytest.raises(InputError, match=r"row 10, col 0 is on the edge.*--fire N"):
        draw(create_map_scenario(create_grass_fuel(21, 31), ignition=(10, 0), dispatch_cells=1))


@pytest.mark.parametrize(
    "call",
    [
        lambda: draw("solo"),
        lambda: draw(SCENARIOS["solo"], 1.5),
        lambda: Stepper(SCENARIOS["solo"]),
        lambda: record_episode(SCENARIOS["solo"], NoCrews()),
    ],
)
def test_arguments_of_wrong_type_are_rejected(call):
    with pytest.raises(InputError):
        call()
