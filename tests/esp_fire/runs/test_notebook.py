"""Results have a short `repr` and a rich display in notebooks."""

import numpy as np
import pytest

import esp_fire
import fire_sim

pytestmark = pytest.mark.slow


def test_evaluation_has_short_repr_and_html_table():
    result = esp_fire.evaluate("flank", fires=5)
    assert len(repr(result)) < 100
    for text in repr(result), result._repr_html_():
        assert f"{result.loss:,.0f}" in text
        assert f"{result.contained:.1%}" in text


def test_fire_results_have_short_repr_and_png():
    replay = esp_fire.replay("flank", "none")
    for result in replay, replay.recordings["flank"], fire_sim.simulate(minutes=5):
        assert len(repr(result)) < 100
        assert result._repr_png_().startswith(b"\x89PNG")


def test_replay_of_up_to_four_panels_displays_as_a_sandboxed_page():
    assert 'sandbox="allow-scripts"' in esp_fire.replay("flank", "none")._repr_html_()
    assert esp_fire.replay("none", worst=5, fires=5)._repr_html_() is None


def test_events_are_selected_by_name():
    (recording,) = esp_fire.replay("flank", scenario="mixed").recordings.values()
    cuts = recording.events_of("cut")
    assert len(set(zip(cuts.row, cuts.col, strict=True))) == recording.outcome.cut_cells > 0
    assert len(recording.events_of("caught")) == recording.outcome.crews_lost
    assert {"arrived", "refined", "moved", "cut"} <= set(recording.events.kind)
    arrivals = recording.events_of("arrived")
    assert {0, 2} <= set(arrivals.crew)
    assert np.all(arrivals.minute >= recording.dispatch_min)
    with pytest.raises(fire_sim.InputError, match="did you mean 'moved'"):
        recording.events_of("move")
