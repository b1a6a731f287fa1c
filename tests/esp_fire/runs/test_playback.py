import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import esp_fire
from esp_fire.runs import controller_resolution
from esp_fire.runs.learning_curve import plot_learning_curve
from fire_sim import SCENARIOS, InputError
from tests import scenario_factories
from tests.tiny_runs import evolve_tiny_run, train_tiny_run

pytestmark = pytest.mark.slow

CUSTOM_CONTROLLER = """
from fire_sim import Order
from custom_constants import TURN

def choose(view):
    return Order(0 if view.choosing_anchor else TURN, 0.1)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return evolve_tiny_run(tmp_path_factory.mktemp("pair"), "pair", agents=3, pictures=True)


def test_run_writes_animation_and_learning_curve(run):
    with Image.open(run.folder / "animation.gif") as animation:
        assert animation.n_frames > 20
    assert (run.folder / "animation.gif").stat().st_size < 2e6
    assert (run.folder / "learning-curve.png").read_bytes().startswith(b"\x89PNG")


def test_every_controller_source_defaults_to_training_scenario(run, tmp_path, monkeypatch):
    shutil.copy(run.folder / "controller.npz", tmp_path / "trio.npz")
    monkeypatch.setattr(controller_resolution, "SHIPPED_DIRECTORY", tmp_path)
    expected = esp_fire.evaluate(run.controller, "pair", 3, agents=3).outcomes
    for source in run, str(run.folder), tmp_path / "trio.npz", "trio":
        assert esp_fire.evaluate(source, fires=3).outcomes == expected


def test_run_takes_precedence_over_built_in_name(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run.folder, "flank")
    assert np.array_equal(esp_fire.load_controller("flank").weights, run.controller.weights)


def test_team_controller_rejects_different_crew_count(run):
    with pytest.raises(InputError, match="3 crews"):
        esp_fire.evaluate(run, "solo", 1, agents=1)


def test_run_keeps_crew_count_on_named_scenario(run, tmp_path):
    custom_scenario = scenario_factories.create_map_scenario(
        scenario_factories.create_grass_fuel(40, 60), crews=4
    )
    four_crew_run = evolve_tiny_run(tmp_path / "four", custom_scenario, networks={"shared": True})
    for source, scenario, agents, crews in (
        (run, "solo", None, 3),
        (four_crew_run, "pair", None, 4),
        (four_crew_run, "pair", 2, 2),
        (four_crew_run, SCENARIOS["pair"], None, 2),
        ("solo", "pair", None, 2),
    ):
        assert (
            controller_resolution.resolve_controller(source, scenario, agents).scenario.crews
            == crews
        )
    assert esp_fire.evaluate(four_crew_run, "pair", 2) == esp_fire.evaluate(
        four_crew_run, "pair", 2, agents=4
    )


def test_function_in_file_is_accepted_as_controller(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "custom.py").write_text(CUSTOM_CONTROLLER)
    (tmp_path / "custom_constants.py").write_text("TURN = 0.25")
    result = esp_fire.evaluate(f"{tmp_path}/custom.py:choose", "pair", 3)
    assert all(outcome.cut_cells > 10 for outcome in result.outcomes)
    with pytest.raises(InputError, match="did you mean 'choose'"):
        esp_fire.evaluate(f"{tmp_path}/custom.py:chose")


def test_copied_controller_from_custom_landscape_requires_scenario(tmp_path):
    run = evolve_tiny_run(
        tmp_path / "run",
        scenario_factories.create_map_scenario(scenario_factories.create_grass_fuel(40, 60)),
    )
    copy = shutil.copy(run.folder / "controller.npz", tmp_path)
    assert np.array_equal(esp_fire.load_controller(copy).weights, run.controller.weights)
    with pytest.raises(InputError, match="--scenario"):
        esp_fire.evaluate(copy)


def test_replay_records_same_fires_as_evaluate(run):
    result = esp_fire.evaluate(run, fires=8)
    worst = min(range(8), key=lambda fire: result.outcomes[fire].reward)
    replay = esp_fire.replay(run, fire="worst", fires=8)
    assert replay.fires == [worst]
    assert [recording.outcome for recording in replay.recordings.values()] == [
        result.outcomes[worst]
    ]
    assert esp_fire.replay(run, worst=3, fires=8).fires == result.worst(3)


def test_replayed_controllers_share_fire_from_training_scenario(run):
    first, second, third = esp_fire.replay("none", run, run, fire=2).recordings.values()
    assert first.incident is second.incident is third.incident
    assert (first.incident.parameters["crew_count"], first.outcome.cut_cells) == (3, 0)


def test_imported_landscape_replays_and_labels_fixed_ignition(tmp_path):
    scenario = scenario_factories.create_map_scenario(
        scenario_factories.create_grass_fuel(50, 70), ignition=(20, 40), many_ignitions=True
    )
    replays = [
        esp_fire.replay("none", scenario=scenario, fire=fire, out=tmp_path / f"{fire}.svg")
        for fire in (None, 0)
    ]
    (fixed_fire,), (test_fire,) = (replay.recordings.values() for replay in replays)
    assert [replay.fires for replay in replays] == [[None], [0]]
    assert "test fire 0" in (tmp_path / "0.svg").read_text(encoding="utf-8")
    assert "its own fire" in (tmp_path / "None.svg").read_text(encoding="utf-8")
    assert fixed_fire.ignited_min[20, 40] == 0 != test_fire.ignited_min[20, 40]


def test_explain_writes_applicable_figures(tmp_path):
    evolved = evolve_tiny_run(tmp_path / "evolved")
    assert [path.stem for path in esp_fire.explain(evolved, fires=2)] == [
        *("learning-curve", "diversity", "placement", "refinement", "score-map", "worst-fires")
    ]
    learnt = esp_fire.explain(train_tiny_run(tmp_path / "learnt"), tmp_path / "out", fires=1)
    assert sorted(learnt) == sorted((tmp_path / "out").iterdir())
    assert [path.stem for path in learnt] == ["learning-curve", "worst-fires"]


def test_learning_curve_shades_each_stage(run):
    metrics = run.metrics | {"pace_scale": np.array([0.4, 0.6, 0.6, 1.0])}
    upper = plot_learning_curve(metrics).axes[0]
    spans = [(span.get_x(), span.get_x() + span.get_width()) for span in upper.patches]
    assert spans == [(0, 8), (8, 24), (24, 32)]
    labels = upper.child_axes[0].get_xticklabels()
    assert [label.get_text() for label in labels] == ["40%", "60%", "100%"]
