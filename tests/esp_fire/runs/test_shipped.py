import pytest

import esp_fire
from esp_fire.study.reporting.scoreboard import SUITES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "fires", "min_contained"),
    [
        ("solo", 100, 0.97),
        ("pair", 100, 0.97),
        ("fast", 100, 0.85),
        ("shifting", 100, 0.95),
        ("large", 3, 1),
    ],
)
def test_shipped_controller_contains_fires_of_its_scenario(name, fires, min_contained):
    assert esp_fire.evaluate(name, fires=fires).contained >= min_contained


@pytest.mark.parametrize("name", SUITES["hard"])
def test_shipped_controller_beats_constant_on_its_hard_scenario(name):
    shipped, constant = (esp_fire.evaluate(source, name, 100) for source in (name, "constant"))
    assert shipped.loss < 0.9 * constant.loss


def test_general_controller_beats_flank_on_gale():
    general, flank = (esp_fire.evaluate(source, "gale", 100) for source in ("general", "flank"))
    assert general.loss < 0.8 * flank.loss
