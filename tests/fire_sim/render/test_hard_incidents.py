"""Tests of rendering values at risk, crew kinds and spot fires."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.control import Flank
from fire_sim import SCENARIOS, Crew, Embers, Villages, draw, record_episode
from fire_sim.episode.workspace import Workspace
from fire_sim.render import colours, episode_frame
from fire_sim.render.output import create_panels
from fire_sim.render.recording_layers import ValuesAtRisk, find_recorded_spot_fires
from tests import scenario_factories

pytestmark = pytest.mark.slow


def test_crew_history_starts_at_arrival_position_and_time():
    team = Crew(), Crew(kind="hand", place=(5, 9), arrives_min=3), Crew(arrives_min=99_999)
    scenario = scenario_factories.create_map_scenario(
        scenario_factories.create_grass_fuel(60, 70)
    ).replace(team=team)
    recording = record_episode(draw(scenario), Flank())
    figure, (panel,) = create_panels(recording)
    assert {"crew 1, dozer", "crew 2, hand"} <= {
        text.get_text() for text in figure.legends[0].texts
    }
    dozer, hand, late = panel.scene.crews
    assert hand.moves.minutes[0] - dozer.moves.minutes[0] == pytest.approx(3, abs=0.1)
    assert hand.moves.points[0].tolist() == [9, 5]
    assert not len(late.moves.points)


@pytest.mark.parametrize(
    ("embers", "breaches"), [(Embers(chance=0.008, distance_m=200), False), (None, True)]
)
def test_detected_spot_fire_count_matches_outcome(embers, breaches):
    scenario = SCENARIOS["embers"].replace(embers=embers, breaches=breaches, team=(Crew(),) * 4)
    recordings = [record_episode(draw(scenario, fire), Flank()) for fire in range(6)]
    detected = np.array([len(find_recorded_spot_fires(recording)) for recording in recordings])
    expected = np.array([recording.outcome.spot_fires for recording in recordings])
    assert expected.sum() > 10
    assert abs(detected - expected).sum() <= 0.2 * expected.sum()


def test_lost_values_appear_in_pictures_and_frames():
    incident = draw(SCENARIOS["solo"].replace(pace=3, villages=Villages(distance_cells=(25, 30))))
    episode = Workspace().load(incident)
    Flank().play(episode)
    assert (
        (episode_frame(incident, episode) == colours.to_rgb(colours.HOUSE_LOST)).all(axis=2).any()
    )
    recording = record_episode(incident, Flank())
    _, (panel,) = create_panels(recording)
    lost_fraction = recording.outcome.values_lost / incident.excess_value.sum()
    assert panel.status.get_text().endswith(f" {lost_fraction:.0%} of values lost")
    panel.set_time(0)
    assert panel.status.get_text().endswith(" 0% of values lost")


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_merged_blocks_preserve_total_value_and_use_median_loss_time(seed, block_size):
    rng = np.random.default_rng(seed)
    value_map, lost_min = rng.integers(1, 3, (9, 7)), rng.choice([1, 2, np.nan], (9, 7))
    values = ValuesAtRisk.from_maps(value_map, lost_min)
    blocks = values.merge_into_blocks(block_size)
    assert blocks.cell_values.sum() == values.cell_values.sum()
    for centre, _, minute in zip(*blocks, strict=True):
        block_lost_min = values.lost_min[
            (values.cells // block_size == centre // block_size).all(axis=1)
        ]
        assert np.mean(block_lost_min < minute) < 0.5 <= np.mean(block_lost_min <= minute)
