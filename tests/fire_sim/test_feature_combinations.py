"""Tests of optional scenario features, in random combinations and with neutral settings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from esp_fire.control import Constant, Flank, NoCrews, Random
from fire_sim import Crew, Embers, ForecastError, Villages, Weather, draw, record_episode
from fire_sim.core import grid
from fire_sim.episode.workspace import Workspace
from tests.scenario_factories import (
    ROAD,
    WATER,
    create_grass_fuel,
    create_map_scenario,
    create_random_scenario,
)

pytestmark = pytest.mark.slow
controllers = st.sampled_from([Flank(), Constant("direct"), Random("direct"), Random("guided")])


@settings(max_examples=300)
@given(st.integers(0, 2**32), controllers)
def test_random_scenario_satisfies_invariants(seed, controller):
    incident = draw(create_random_scenario(np.random.default_rng(seed)))
    recording, fuel = record_episode(incident, controller), incident.landscape.fuel
    outcome, burnt = recording.outcome, np.isfinite(recording.ignited_min)
    cuts, moves = recording.events_of("cut"), recording.events_of("moved")
    assert outcome.burnt_cells == burnt.sum()
    assert outcome.cut_cells == len({(cut.row, cut.col) for cut in cuts}) == len(cuts)
    assert not burnt[cuts.row, cuts.col].any()
    assert outcome.crews_lost == len(set(recording.events_of("caught").crew))
    assert (np.diff(recording.events.minute) >= 0).all()
    if outcome.contained:
        assert burnt.sum() == burnt[1:-1, 1:-1].sum()

    values = np.ones(fuel.shape)
    if len(incident.excess_value):
        values += grid.view_as_map(incident.excess_value, incident.terrain.stride)
    assert outcome.loss == max(values[burnt].sum() + values[cuts.row, cuts.col].sum(), 1)

    assert not (fuel[moves.row, moves.col] == WATER).any()
    heights = incident.landscape.elevation_m
    slopes = np.hypot(*np.gradient(0.0 * fuel if heights is None else heights, 10)) * (fuel != ROAD)
    for index, crew in enumerate(incident.team):
        crew_events = recording.events[recording.events.crew == index]
        positions = crew_events[np.isin(crew_events.kind, ["arrived", "moved"])]
        assert (crew_events.minute > recording.dispatch_min + crew.arrives_min - 0.03).all()
        assert (slopes[positions.row, positions.col] < crew.max_slope + 0.011).all()
        steps = np.maximum(abs(np.diff(positions.row)), abs(np.diff(positions.col)))
        assert (steps[positions.kind[1:] == "moved"] == 1).all()
        assert "caught" not in crew_events.kind[:-1]


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_escaped_fire_is_never_reported_as_enclosed(seed):
    scenario = create_random_scenario(np.random.default_rng(seed)).replace(breaches=True, pace=0.05)
    episode = Workspace().load(draw(scenario))
    Flank().play(episode)
    escaped = episode.fire.cell_flags[episode.fire.cell_flags & grid.IGNITED != 0] & grid.BORDER
    # With assets, the episode continues after an escape, and the remaining fire may be enclosed.
    assert not (episode.status.is_enclosed and escaped.any()) or len(episode.assets)


@given(st.integers(0, 2**32))
def test_crews_arriving_after_burnout_match_no_crews(seed):
    scenario = create_random_scenario(np.random.default_rng(seed)).replace(
        team=(Crew(arrives_min=100_000),)
    )
    late_crews, no_crews = (
        record_episode(draw(scenario), each).outcome for each in (Flank(), NoCrews())
    )
    assert (late_crews.loss, late_crews.outcome) == (no_crews.loss, no_crews.outcome)


@pytest.mark.parametrize(
    "feature",
    [
        {"team": (Crew(),)},
        {"values": np.ones((61, 71))},
        {"villages": Villages(worth=1)},
        {"embers": Embers(chance=1, distance_m=0.01)},
        {"breaches": True, "team": (Crew(line_width_m=100),)},
        {"forecast_error": ForecastError(rate_sigma=0, bearing_deg=0)},
    ],
    ids=lambda feature: next(iter(feature)),
)
def test_inactive_feature_does_not_change_results(feature):
    defaults = {"crews": 2, "pace": 0.3, "weather": (Weather(wind_speed_kmh=10),)}
    baseline, with_feature = (
        create_map_scenario(create_grass_fuel(61, 71), **defaults | each) for each in ({}, feature)
    )
    for index in range(5):
        for controller in Flank(), Random("direct"):
            expected, actual = (
                record_episode(draw(each, index), controller) for each in (baseline, with_feature)
            )
            assert expected.outcome == actual.outcome
            assert expected.events.tolist() == actual.events.tolist()
