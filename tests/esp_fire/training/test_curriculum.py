from collections import Counter

import pytest

from esp_fire.training.curriculum import EARLY_WINDOW_FIRES, WINDOW_FIRES, Curriculum
from esp_fire.training.settings import CurriculumSettings
from fire_sim import InputError
from fire_sim.scenario_io.loading import load_mixture

MIXTURE = load_mixture(["pair", "gale"])
SETTINGS = CurriculumSettings(stages=(0.25, 0.5, 1.0))


def list_choices(curriculum, count=2):
    choices = map(curriculum.choose_fire, range(count))
    return [(choice.scenario.name, choice.pace_scale) for choice in choices]


def test_curriculum_promotes_demotes_and_ends_at_full_pace():
    curriculum, paces = Curriculum(SETTINGS, load_mixture("solo")), []
    for contained in 0.5, 0.9, 0.5, 0.1, 0:
        curriculum.update_stages([(0, contained)] * WINDOW_FIRES, 0.1)
        paces.append(curriculum.pace_scale)
    assert paces == [0.25, 0.5, 0.5, 0.25, 0.25]
    assert [curriculum.is_final_stage_overdue(fraction) for fraction in (0.4, 0.5)] == [False, True]
    curriculum.enter_final_stage()
    curriculum.update_stages([(0, 0)] * WINDOW_FIRES, 0.5)
    assert curriculum.pace_scale == 1
    assert Curriculum(CurriculumSettings(enabled=False), MIXTURE).pace_scale == 1


@pytest.mark.parametrize(
    ("contained", "expected"), [(0.98, EARLY_WINDOW_FIRES), (0.9, WINDOW_FIRES)]
)
def test_clear_mastery_needs_fewer_fires(contained, expected):
    curriculum = Curriculum(SETTINGS, load_mixture("solo"))
    changes = [curriculum.update_stages([(0, contained)], 0) for _ in range(2 * expected)]
    assert [index + 1 for index, change in enumerate(changes) if change] == [expected, 2 * expected]


def test_each_component_has_its_own_pace():
    curriculum = Curriculum(SETTINGS, MIXTURE)
    curriculum.update_stages([(0, 1), (1, 0.5)] * WINDOW_FIRES, 0)
    assert list_choices(curriculum) == [("pair", 0.5), ("gale", 0.25)]
    assert curriculum.get_pace_scales() == {"pair": 0.5, "gale": 0.25}


def test_stage_with_its_own_mixture_advances_on_the_weighted_mean():
    settings = CurriculumSettings(stages=[{"scenario": ["solo", "fast", "pair"]}, 0.5, 1])
    curriculum = Curriculum(settings, MIXTURE, {0: load_mixture(["solo", "fast", "pair"])})
    curriculum.update_stages([(0, 1), (1, 0.4), (2, 1)] * WINDOW_FIRES, 0)
    assert list_choices(curriculum, 3) == [("solo", 1), ("fast", 1), ("pair", 1)]
    curriculum.update_stages([(1, 0.7)] * WINDOW_FIRES, 0)
    assert list_choices(curriculum) == [("pair", 0.5), ("gale", 0.5)]
    curriculum.update_stages([(0, 1), (1, 1)] * EARLY_WINDOW_FIRES, 0)
    assert curriculum.pace_scale == 1


def test_adaptive_sampling_prefers_uncertain_components_and_survives_a_checkpoint():
    settings = CurriculumSettings(enabled=False, adaptive=True)
    mixture = load_mixture(["solo", "pair", "gale"])
    curriculum, restored = Curriculum(settings, mixture), Curriculum(settings, mixture)
    curriculum.update_stages([(0, 1), (1, 0.5), (2, 0)] * WINDOW_FIRES, 0)
    restored.restore_state(curriculum.get_state(), 0)
    counts = Counter(name for name, _ in list_choices(restored, 60))
    assert counts == {"solo": 10, "pair": 40, "gale": 10}


@pytest.mark.parametrize(
    "settings",
    [{"stages": []}, {"stages": [1, 0.5]}, {"demote_at": 0.9}, {"stages": [{"scenario": []}]}],
)
def test_invalid_curriculum_settings_are_rejected(settings):
    with pytest.raises(InputError):
        CurriculumSettings.parse(settings)
