"""Tests that crews abandon dangerous steps, and arrive where they have an escape route."""

import numpy as np
import pytest

from esp_fire.control import FunctionController
from fire_sim import Crew, Stepper, draw, record_episode
from fire_sim.core import grid
from fire_sim.crews import work
from fire_sim.fire import spread
from tests import hidden_state
from tests.scenario_factories import BARE, WATER, create_grass_fuel, create_map_scenario
from tests.scripted import create_incident_with_start, create_waypoint_controller

pytestmark = pytest.mark.slow
SLOW_CREW = Crew(cutting=0.02, place=(20, 36))


def draw_incident(crew, fuel=None, **changes):
    """Return an incident with one `crew` and a fire at (20, 25) that spreads without noise."""
    fuel = create_grass_fuel(41, 51) if fuel is None else fuel
    return draw(create_map_scenario(fuel, team=(crew,), **{"pace": 0.3, "noise": 0} | changes))


def record_slow_cut(incident):
    """Record a crew that cuts south from its start cell for longer than the fire takes to come."""
    return record_episode(incident, create_waypoint_controller([(20, 36), (30, 36)], (20, 25)))


def test_crew_abandons_cut_when_fire_approaches():
    incident = draw_incident(SLOW_CREW)
    recording = record_slow_cut(incident)
    assert recording.outcome.crews_lost == recording.outcome.cut_cells == 0
    assert recording.events_of("fled")[0].minute < recording.ignited_min[20, 36]
    incident.rules.flees_when_trapped = False
    (caught,) = record_slow_cut(incident).events_of("caught")
    assert (caught.row, caught.col) == (20, 36)


def test_crew_retreats_from_cut_to_previous_cell_without_fuel():
    fuel = create_grass_fuel(41, 51)
    fuel[20, 36] = BARE
    recording = record_slow_cut(draw_incident(SLOW_CREW, fuel))
    forward, back = recording.events_of("moved")[:2]
    assert (back.row, back.col) == (20, 36)
    assert forward.minute + 1 < back.minute < recording.ignited_min[forward.row, forward.col]
    assert not (recording.events_of("fled").minute <= back.minute).any()
    assert recording.outcome.crews_lost == 0


def compute_safety_decisions(incident):
    """Return a crew's (cell, busy_until) after a safety check during a cut of each heated cell."""
    episode = Stepper(incident).episode
    fire, crew, now = episode.fire, episode.crews[0], episode.status.now
    decisions = {}
    for cell in fire.dirty_cells[: fire.counters.dirty_count]:
        if spread.is_heated(fire, cell):
            crew.cell = crew.previous_cell = cell
            crew.step_start_tick, crew.busy_until, crew.is_cutting_cell = now - 1, now + 99, True
            work.check_safety(episode, 0, 2)
            decisions[cell] = crew.cell, crew.busy_until
    return decisions


@pytest.mark.parametrize("perturb", [hidden_state.perturb_thresholds, hidden_state.perturb_embers])
def test_hidden_state_does_not_affect_safety_checks(perturb):
    incident = hidden_state.create_incident_with_airborne_embers("guided")
    decisions = compute_safety_decisions(incident)
    assert {cell == new_cell for cell, (new_cell, _) in decisions.items()} == {False, True}
    assert compute_safety_decisions(perturb(incident)) == decisions


def test_crew_abandons_timeout_penalty_wait_but_gets_no_earlier_action():
    incident = draw_incident(Crew(place=(20, 36)))
    stepper = Stepper(incident)
    episode, penalty_ticks = stepper.episode, 45 * incident.parameters.cut_ticks
    stepper.send_to(20, 25)
    start_tick = episode.status.now
    episode.status.last_cut_tick -= episode.parameters.idle_timeout_ticks + 8 * penalty_ticks
    stepper.send_to(20, 25)
    assert stepper.crew == 0
    assert episode.status.now >= start_tick + penalty_ticks
    assert stepper.view.ignited[20, 36]
    assert episode.status.lost_crew_count == 0


def create_channel_fuel():
    """Return grass with a channel of water walls at row 20, which is open only to the west."""
    fuel = create_grass_fuel(41, 51)
    fuel[[19, 21], 27:40] = fuel[20, 39] = WATER
    return fuel


def test_trapped_crew_cuts_its_own_cell():
    fuel = create_channel_fuel()
    fuel[20, 30] = WATER
    incident = draw_incident(
        Crew(place=(20, 29)), fuel, pace=0.05, ignition=(20, 23), dispatch_cells=1
    )
    recording = record_episode(incident, create_waypoint_controller([(20, 23)]))
    (cut,) = recording.events_of("cut")
    assert (cut.row, cut.col, recording.outcome.crews_lost) == (20, 29, 0)


@pytest.mark.parametrize("place", ["fire", (20, 32)])
def test_crew_arrives_outside_pocket_between_fire_and_water(place):
    scenario = create_map_scenario(create_channel_fuel(), team=(Crew(place=place),), pace=0.5)
    recording = record_episode(
        create_incident_with_start((20, 32), scenario), FunctionController(lambda _: (20, 25))
    )
    (arrival,) = recording.events_of("arrived")
    assert np.abs([arrival.row - 20, arrival.col - 32]).max() == 2
    assert arrival.row != 20
    assert recording.outcome.crews_lost == 0


@pytest.mark.parametrize(("place", "stays_on_island"), [("fire", False), ((4, 4), True)])
def test_crew_arrives_on_island_only_if_configured(place, stays_on_island):
    fuel = create_grass_fuel(41, 51)
    fuel[2:7, 2:7], fuel[4, 4] = WATER, BARE
    scenario = create_map_scenario(fuel, team=(Crew(place=place),))
    incident = create_incident_with_start((4, 4), scenario) if place == "fire" else draw(scenario)
    episode = Stepper(incident).episode
    position = grid.get_position(episode.crews[0].cell, incident.terrain.stride)
    assert (position == (4, 4)) == stays_on_island
