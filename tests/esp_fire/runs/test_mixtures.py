"""Runs on mixtures, and the inputs that a run stores or requires."""

import csv
import json
import shutil

import numpy as np
import pytest

import esp_fire
from esp_fire.cli import main
from esp_fire.evolution import Optimiser
from esp_fire.runs import controller_resolution, jobs
from esp_fire.runs.config import EvolveConfig
from esp_fire.runs.learning_curve import plot_learning_curve
from esp_fire.training.settings import RewardSettings
from esp_fire.training.validation import apply_reward_weights
from fire_sim import SCENARIOS, InputError, OwnTask, draw, load_scenario
from tests.scenario_factories import create_grass_fuel, create_map_scenario
from tests.tiny_runs import EVOLVE_FLAGS, evolve_tiny_run, read_outputs, train_tiny_run

pytestmark = pytest.mark.slow

MIXTURE = ["pair", {"scenario": "village", "crews": 3}]
OPTIMISER_SOURCE = """
from esp_fire.evolution import Optimiser

class Jitter(Optimiser):
    def _learn(self, fitness, random):
        noise = random.standard_normal(self.population.shape, "float32")
        self.population = self.population[fitness.argmax()] + noise * self.used() / 10
"""


class Shrink(Optimiser):
    def _learn(self, fitness, random):
        self.population = self.population / 2


@pytest.fixture(autouse=True)
def _prepare_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "MIN_SAVE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(jobs, "SAVE_INTERVAL_FACTOR", 0)


def interrupt(directory, loop, history):
    if len(history.rows) == 2:
        raise KeyboardInterrupt


@pytest.mark.parametrize("method", ["esp", "pgpe"])
def test_mixture_run_is_independent_of_threads_and_interruptions(method):
    mixture = [*MIXTURE, create_map_scenario(create_grass_fuel(60, 60))]
    settings = {"method": method, method: {"population": 8, "pairs_per_group": 1}, "task": "guided"}
    settings |= {"curriculum": {"adaptive": True}}
    expected = read_outputs(evolve_tiny_run("one", mixture, threads=1, **settings))
    assert read_outputs(evolve_tiny_run("two", mixture, threads=2, **settings)) == expected
    with pytest.raises(KeyboardInterrupt):
        evolve_tiny_run("stopped", mixture, watcher=interrupt, **settings)
    assert read_outputs(esp_fire.resume("stopped", pictures=False)) == expected


def test_recipe_paths_are_relative_and_run_resumes_without_its_sources(tmp_path):
    evolve_tiny_run("sources/first", "pair", task="guided", shared=True)
    (tmp_path / "sources/slow.toml").write_text('base = "solo"\npace = 0.05')
    (tmp_path / "sources/recipe.toml").write_text(
        'scenario = ["village", {scenario = "slow.toml", weight = 2}]\ninit_from = "first"\n'
        'curriculum.stages = [{scenario = ["slow.toml", "fast"]}, 1]'
    )
    expected = evolve_tiny_run("whole", config="sources/recipe.toml")
    with pytest.raises(KeyboardInterrupt):
        evolve_tiny_run("stopped", config="sources/recipe.toml", watcher=interrupt)
    shutil.rmtree("sources")
    resumed = esp_fire.resume(shutil.move("stopped", "moved"), pictures=False)
    assert read_outputs(resumed) == read_outputs(expected)
    assert list(esp_fire.evaluate(resumed, fires=3).components) == ["village", "slow"]


@pytest.mark.parametrize("start_run", [evolve_tiny_run, train_tiny_run])
def test_metrics_of_each_component_match_evaluate(start_run):
    run = start_run("run", MIXTURE, validation_fires=4)
    best_row = run.metrics["validation_reward"].argmax()
    result = esp_fire.evaluate(run, fires=4, stream="validation")
    assert (
        run.metrics["champion_loss"][-1] == run.metrics["validation_loss"][best_row] == result.loss
    )
    assert run.metrics["validation_crews_lost"][best_row] == result.crews_lost
    assert list(result.components) == ["pair", "village"]
    for name, component in result.components.items():
        assert len(component.outcomes) == 2
        assert run.metrics[f"validation_loss/{name}"][best_row] == component.loss
    titles = [axes.get_title() for axes in plot_learning_curve(run.metrics).axes]
    assert list(filter(None, titles)) == ["pair", "village"]


def test_commands_take_several_scenarios_and_crews(capsys, tmp_path):
    scenario_flags = ["--scenario", "pair", "fast", "--crews", "3"]
    evolve_flags = [*EVOLVE_FLAGS[2:], "--episodes", "32", "--task", "guided", "--no-pictures"]
    assert main(["evolve", *scenario_flags, *evolve_flags, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["run"], summary["training_episodes"]) == ("runs/mixture-1", 32)
    flags = ["--fires", "4", "--stream", "validation", "--csv", "fires.csv", "--json"]
    assert main(["evaluate", "flank", *scenario_flags, *flags]) == 0
    rows = json.loads(capsys.readouterr().out)["components"]
    for index, name in enumerate(["pair", "fast"]):
        alone = esp_fire.evaluate("flank", name, 4, stream="validation", crews=3).outcomes[index::2]
        assert rows[name]["mean_reward"] == np.mean([outcome.reward for outcome in alone])
    lines = (tmp_path / "fires.csv").read_text().splitlines()
    assert [row["component"] for row in csv.DictReader(lines)] == ["pair", "fast"] * 2
    replay = esp_fire.replay(summary["run"], "flank", fire=1)
    assert replay.scenario == SCENARIOS["fast"].replace(crews=3)


def test_separate_networks_cannot_serve_different_crew_counts(tmp_path):
    with pytest.raises(InputError, match=r"shared=False .*pair has 2, village has 3"):
        evolve_tiny_run("run", MIXTURE, shared=False)
    assert not (tmp_path / "run").exists()


def test_budget_of_a_flag_replaces_that_of_a_recipe(tmp_path):
    (tmp_path / "recipe.toml").write_text("controllers = 50\ncrews = 3")
    config = EvolveConfig.load("recipe.toml", episodes=70)
    assert (config.budget_key, config.budget, config.agents) == ("episodes", 70, 3)


def test_custom_optimiser_file_runs_only_if_named_and_resumes(tmp_path):
    (tmp_path / "jitter.py").write_text(OPTIMISER_SOURCE)
    settings = {"method": "jitter.py:Jitter", "custom": {"population": 8}, "task": "guided"}
    expected = evolve_tiny_run("whole", "lightning", **settings)
    networks = expected.controller.settings
    assert (networks.extra_inputs, networks.assigner) == (True, True)
    with pytest.raises(KeyboardInterrupt):
        evolve_tiny_run("stopped", "lightning", watcher=interrupt, **settings)
    for call in (
        lambda: esp_fire.resume("stopped"),
        lambda: esp_fire.evolve(config="whole/config.toml"),
    ):
        with pytest.raises(InputError, match="no code is run unless you name it with --method"):
            call()
    resumed = esp_fire.resume("stopped", method="jitter.py:Jitter", pictures=False)
    assert read_outputs(resumed) == read_outputs(expected)


def test_task_optimiser_and_initial_controller_can_be_objects():
    task = OwnTask("guided", reward=lambda view: 7.0)
    objects = {"task": task, "method": Shrink}
    initial = esp_fire.load_controller("pair")
    run = evolve_tiny_run("run", "pair", custom={"population": 8}, init_from=initial, **objects)
    extended = esp_fire.resume(run, controllers=40, pictures=False, **objects)
    assert extended.metrics["validation_reward"].tolist() == [7] * 5
    assert extended.custom_task is task


def test_reward_weights():
    weights = RewardSettings(crew_loss_weight=5, line_weight=0.5)
    parameters = apply_reward_weights(draw(SCENARIOS["solo"]), weights).parameters
    assert (parameters.crew_loss_weight, parameters.line_weight) == (5, 0.5)
    default, weighted = (
        evolve_tiny_run(str(weight), "pair", task="guided", reward={"line_weight": weight}).metrics
        for weight in (1, 4)
    )
    for name in "training_reward", "validation_reward":
        assert weighted[name][0] < default[name][0]


def test_tensorboard_logs_every_row_once(tmp_path):
    event_pb2 = pytest.importorskip("tensorboardX.proto.event_pb2")
    with pytest.raises(KeyboardInterrupt):
        evolve_tiny_run("run", task="guided", tensorboard=True, watcher=interrupt)
    run = esp_fire.resume("run", tensorboard=True, pictures=False)
    (file,) = (tmp_path / "run/tensorboard").iterdir()
    data, logged = file.read_bytes(), []
    while data:  # A record is a length of 8 bytes, a checksum of 4, the event and another checksum.
        end = 12 + int.from_bytes(data[:8], "little")
        event, data = event_pb2.Event.FromString(data[12:end]), data[end + 4 :]
        logged += [
            (event.step, value.simple_value)
            for value in event.summary.value
            if value.tag == "validation_loss"
        ]
    expected = np.column_stack([run.metrics["training_episodes"], run.metrics["validation_loss"]])
    np.testing.assert_allclose(logged, expected, rtol=1e-6)


def test_general_is_the_base_of_lookahead_unless_the_scenario_is_built_in(tmp_path, monkeypatch):
    for source, name in ("gale", "general"), ("pair", "pair"):
        shutil.copy(controller_resolution.SHIPPED_DIRECTORY / f"{source}.npz", f"{name}.npz")
    monkeypatch.setattr(controller_resolution, "SHIPPED_DIRECTORY", tmp_path)
    monkeypatch.setattr(controller_resolution, "Lookahead", lambda base, _: base)
    mixture = load_scenario(["pair", create_map_scenario(create_grass_fuel(40, 60))])
    bases = esp_fire.load_controller("lookahead", mixture).controllers.values()
    for base, name in zip(bases, ["pair", "general"], strict=True):
        np.testing.assert_array_equal(base.weights, esp_fire.load_controller(name).weights)
