"""The programs in docs/examples run, and do what the manual says."""

import re
import runpy
from pathlib import Path

import pytest

import esp_fire
from tests.optional_packages import require_pettingzoo

pytestmark = pytest.mark.slow
DOCS = Path(__file__).parent.parent / "docs"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """Return a function that runs an example in an empty directory and returns its globals."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fire_sim.render.animation.FRAMES", 3)
    return lambda name: runpy.run_path(f"{DOCS}/examples/{name}.py", run_name="__main__")


def test_python_page_examples_train_and_render(run_example):
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    main_job, *other_blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert main_job in (DOCS / "examples/main_job.py").read_text()
    namespace = run_example("main_job")
    assert namespace["evolved"].contained > 0.8
    for block in other_blocks:
        exec(block, namespace)
    assert sorted(path.name for path in Path().glob("*.gif")) == ["open.gif", "pair.gif"]


def test_esp_solves_cartpole(run_example):
    namespace = run_example("cartpole")
    assert namespace["score"] >= namespace["env"].spec.reward_threshold


def test_improved_recipe_learns_without_demonstrations(run_example):
    assert run_example("learner")["result"].mean_reward > 1500


def test_custom_controller_contains_fires(run_example):
    assert esp_fire.evaluate(run_example("own_controller")["hug"], "pair", fires=20).contained > 0.9


def test_custom_optimiser_learns(run_example):
    namespace = run_example("own_optimiser")
    assert type(namespace["run"].optimiser).__name__ == "MeanOfBest"
    assert namespace["result"].contained > 0.8


def test_fire_on_custom_landscape_stops_at_river(run_example):
    namespace = run_example("own_landscape")
    assert namespace["fire"].burnt_cells > 30_000
    assert namespace["beyond"] == 0


def test_team_contains_fires_in_environment(run_example):
    require_pettingzoo()
    assert run_example("team_environment")["contained"] >= 5


def test_custom_task_is_learnt(run_example):
    namespace = run_example("own_task")
    assert namespace["run"].controller.custom_task.get_input_names(False)[-1] == "line so far"
    assert namespace["result"].mean_reward > namespace["ring"].mean_reward


def test_recurrent_policy_learns_with_external_optimiser(run_example):
    namespace = run_example("own_recurrent")
    assert namespace["after"] > namespace["before"] + 0.2


def test_stable_baselines_trains_cnn_policy_on_maps(run_example):
    ppo = pytest.importorskip("stable_baselines3").PPO
    namespace = run_example("stable_baselines_maps")
    models = namespace["model"], ppo("CnnPolicy", namespace["env"], seed=0)
    trained, untrained = (model.policy.features_extractor.cnn[0].weight for model in models)
    assert 0 < (trained - untrained).abs().max() < 0.1
