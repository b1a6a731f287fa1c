import numpy as np
import pytest

from esp_fire.cli.flags import iterate_leaf_fields
from esp_fire.control import EvolvedController, team_shapes
from esp_fire.evolution import make_optimiser
from esp_fire.evolution.settings import METHOD_SETTINGS
from esp_fire.network import Shape
from esp_fire.runs.nested_settings import unflatten_keys
from esp_fire.training.curriculum import WINDOW_FIRES, Curriculum
from esp_fire.training.evaluator import evaluate
from esp_fire.training.evolve import Evolution
from esp_fire.training.settings import OPTIMISER_TABLES, EvolveSettings
from fire_sim import SCENARIOS, InputError, Weather, draw, load_scenario
from tests.scenario_factories import create_grass_fuel, create_map_scenario
from tests.tiny_runs import run_to_completion

pytestmark = pytest.mark.slow

SHORT_SETTINGS = EvolveSettings(controllers=600, fires=3, validation_fires=20, validate_every=2)
GUIDED_SETTINGS = SHORT_SETTINGS.replace(task="guided")


@pytest.mark.parametrize(
    "settings",
    [
        *(GUIDED_SETTINGS.replace(method=method) for method in METHOD_SETTINGS),
        SHORT_SETTINGS.replace(controllers=1500),
    ],
    ids=lambda settings: f"{settings.method}-{settings.task}",
)
def test_every_method_learns_to_contain_fires_with_two_crews(settings):
    run = Evolution(SCENARIOS["pair"], settings, threads=1)
    teams = [EvolvedController(team, run.settings.networks) for team in run.optimiser.ask()[:8]]
    untrained_loss = np.exp(np.mean([np.log(evaluate(team, "pair", 5).loss) for team in teams]))
    run_to_completion(run)
    trained = evaluate(run.controller(), "pair", 40)
    assert trained.contained > 0.7
    assert trained.loss < 0.5 * untrained_loss


@pytest.mark.parametrize("controllers", [1, 500])
def test_short_run_reaches_full_pace(controllers):
    settings = EvolveSettings(controllers=controllers, fires=1, validation_fires=2)
    assert (
        run_to_completion(Evolution(SCENARIOS["solo"], settings, threads=1))[-1]["pace_scale"] == 1
    )


@pytest.mark.parametrize(("changes", "expected"), [({}, False), ({"breaches": True}, True)])
def test_extra_inputs_are_enabled_when_scenario_needs_them(changes, expected):
    run = Evolution(SCENARIOS["solo"].replace(**changes), SHORT_SETTINGS)
    assert run.controller().settings.extra_inputs is expected


def test_champion_has_highest_validation_reward():
    run = Evolution(SCENARIOS["solo"], SHORT_SETTINGS, seed=3)
    best_reward = max(row["validation_reward"] for row in run_to_completion(run))
    replayed = evaluate(run.controller(), "solo", 20, seed=3, stream="validation")
    assert replayed.mean_reward == pytest.approx(best_reward)
    assert replayed.contained == run.get_summary()["contained"]


def test_thread_count_and_checkpoint_do_not_change_results():
    uninterrupted = Evolution(
        SCENARIOS["shifting"], SHORT_SETTINGS.replace(controllers=300), threads=1
    )
    first, second = (
        Evolution(uninterrupted.scenario, uninterrupted.settings, threads=2) for _ in range(2)
    )
    rows = [first.step()]
    second.restore_state(first.get_state())
    assert rows + run_to_completion(second) == run_to_completion(uninterrupted)
    np.testing.assert_array_equal(second.champion, uninterrupted.champion)


@pytest.mark.parametrize("name", ["thesis-10", "thesis-14"])
def test_esp_reaches_high_reward_on_thesis_scenarios(name):
    run = Evolution(SCENARIOS[name], GUIDED_SETTINGS.replace(controllers=2000, fires=6))
    assert {row["pace_scale"] for row in run_to_completion(run)} == {1}
    assert evaluate(run.controller(), name, 100).mean_reward > 1850


SETTING_CHANGES = {
    "method": "ga",
    "task": "direct",
    "controllers": 104,
    "episodes": 80,
    "fires": 2,
    "validation_fires": 3,
    "validate_every": 2,
    "networks.placement_neurons": 3,
    "networks.refinement_neurons": 3,
    "networks.refinement": False,
    "networks.assigner": False,
    "networks.assigner_neurons": 3,
    "networks.forecast": False,
    "networks.recurrent": True,
    "networks.extra_inputs": True,
    "networks.shared": True,
    "networks.teammates": False,
    "curriculum.enabled": False,
    "curriculum.stages": [0.5, 1],
    "curriculum.promote_at": 0.6,
    "curriculum.demote_at": 0,
    "curriculum.last_stage_by": 0.1,
    "curriculum.adaptive": True,
    "reward.line_weight": 3,
}


def test_every_setting_changes_the_run(monkeypatch):
    base = {"controllers": 96, "fires": 1, "validation_fires": 2, "validate_every": 1}
    base |= {"esp.population": 4, "curriculum.stages": [0.5, 4], "curriculum.last_stage_by": 1}
    base |= {"task": "guided", "esp.initial_scale": 0.3, "curriculum.promote_at": 0.4}
    base |= {"networks.assigner": True}
    update = Curriculum.update_stages

    def update_with_fixed_fractions(self, _, budget_fraction):
        """Use fixed fractions, as a small run may never produce one between the thresholds."""
        results = [(0, (0.5, 0.1)[self.stage]), (1, 1)] * (WINDOW_FIRES // 2)
        return update(self, results, budget_fraction)

    monkeypatch.setattr(Curriculum, "update_stages", update_with_fixed_fractions)

    def compute_metrics(changes):
        budget = {"controllers": None} if "episodes" in changes else {}
        settings = EvolveSettings.parse(unflatten_keys(base | budget | changes))
        return run_to_completion(Evolution(load_scenario(["pair", "fast"]), settings, threads=1))

    baseline = compute_metrics({})
    assert [
        name
        for name, value in SETTING_CHANGES.items()
        if compute_metrics({name: value}) == baseline
    ] == []
    setting_names = {
        name
        for name, _ in iterate_leaf_fields(EvolveSettings)
        if name.split(".")[0] not in OPTIMISER_TABLES
    } - {"reward.crew_loss_weight"}  # These fires catch no crew. See test_reward_weights.
    assert (
        setting_names == SETTING_CHANGES.keys()
    )  # the optimisers' settings are covered by test_contract.py


def test_custom_optimiser_with_wrong_shapes_or_nan_weights_is_rejected():
    solo = SCENARIOS["solo"]
    with pytest.raises(InputError, match="team_shapes"):
        Evolution(solo, SHORT_SETTINGS, optimiser=make_optimiser("ga", [Shape(2, 2, 1)]))
    run = Evolution(
        solo,
        SHORT_SETTINGS,
        optimiser=make_optimiser("ga", team_shapes(SHORT_SETTINGS.networks, 1)),
    )
    run.optimiser.population[3, 0, 0, 0] = np.nan
    with pytest.raises(InputError, match="finite"):
        run.step()


def test_scenario_without_escaping_fire_or_crews_is_rejected():
    humid_scenario = create_map_scenario(
        create_grass_fuel(21, 21), weather=(Weather(humidity_percent=100),)
    )
    with pytest.raises(InputError, match="would escape"):
        Evolution(humid_scenario, SHORT_SETTINGS.replace(controllers=1, fires=1)).step()
    with pytest.raises(InputError, match="no crews"):
        Evolution(SCENARIOS["open"], SHORT_SETTINGS)


@pytest.mark.parametrize(
    ("budget", "credit"), [({"controllers": 1000}, "classic"), ({"episodes": 6000}, "paired")]
)
def test_short_run_trains_at_every_stage_that_it_masters(budget, credit):
    settings = EvolveSettings.parse(
        {**budget, "validation_fires": 2, "task": "guided"}
        | {"curriculum": {"stages": [0.25, 0.5, 0.75, 1]}}
    )
    assert settings.esp.credit == credit
    rows = run_to_completion(Evolution(SCENARIOS["solo"], settings, threads=1))
    assert list(dict.fromkeys(row["pace_scale"] for row in rows)) == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(("credit", "fire_count"), [("paired", 8), ("classic", 6)])
def test_each_group_meets_new_fires(credit, fire_count, monkeypatch):
    drawn = []

    def record_draw(scenario, index, *arguments):
        drawn.append((index, scenario.name))
        return draw(scenario, index, *arguments)

    monkeypatch.setattr("esp_fire.training.evolve.draw", record_draw)
    settings = EvolveSettings(
        controllers=128, validation_fires=2, task="guided", esp={"credit": credit}
    )
    run = Evolution(load_scenario(["pair", "fast"]), settings, threads=1)
    run_to_completion(run)
    assert drawn == list(enumerate(["pair", "fast"] * fire_count))
    assert run.training_episodes == (128 if credit == "paired" else 128 * 6)


def test_validation_is_a_small_fraction_of_episodes():
    settings = EvolveSettings(
        episodes=640, validation_fires=20, task="guided", curriculum={"enabled": False}
    )
    run = Evolution(SCENARIOS["solo"], settings, threads=1)
    rows = run_to_completion(run)
    assert [(row["training_episodes"], row["episodes"]) for row in rows] == [(320, 340), (640, 680)]


def test_custom_optimiser_gets_the_same_networks_as_esp():
    scenario, settings = SCENARIOS["lightning"], SHORT_SETTINGS
    optimiser = make_optimiser("ga", team_shapes(settings.networks, scenario.crews))
    custom, default = (
        Evolution(scenario, settings, optimiser=optimiser),
        Evolution(scenario, settings),
    )
    assert optimiser.shapes == default.optimiser.shapes
    assert custom.settings.networks == default.settings.networks
    assert custom.settings.networks.assigner
