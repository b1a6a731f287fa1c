import pytest

from esp_fire.study import Study
from esp_fire.study.planning.grid import plan_study
from esp_fire.study.planning.groups import schedule_runs
from fire_sim.core.validation import InputError


def plan_from_toml(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    return plan_study(Study.load(tmp_path / "study.toml"))


def test_axis_varies_only_applicable_methods(tmp_path):
    groups = plan_from_toml(
        tmp_path,
        """
        seeds = [4, 7]
        [grid]
        agents = [2, 3]
        scenario.landscape.trees = 0.1
        esp.population = [10, 20]
        demos = [0, 5]
        [methods.ESP]
        [methods.pinned]
        method = "esp"
        esp.population = 30
        only.crews = 3
        [methods."Dueling Q"]
        [methods.flank]
        """,
    )
    methods = [group.method for group in groups]
    assert [methods.count(name) for name in ("ESP", "pinned", "Dueling Q", "flank")] == [4, 1, 4, 2]
    for group in groups:
        scenario, config = group.variant.scenario, group.runs[-1].config
        assert (scenario.crews, scenario.landscape.trees) == (group.point["crews"], 0.1)
        assert len(group.runs) == (1 if group.method == "flank" else 2)
        if group.method == "Dueling Q":
            assert (config.algo, config.demos, config.seed) == (
                "dueling-q",
                group.point["demos"],
                7,
            )
        elif config:
            assert config.esp.population == group.point.get("esp.population", 30)


def test_method_settings_override_study_settings_and_recipe(tmp_path):
    for name, fires in ("solo", 3), ("pair", 4):
        (tmp_path / f"{name}.toml").write_text(
            f'scenario = "fast"\nseed = 9\nfires = {fires}\ncontrollers = 1\nvalidate-every = 1\n'
            "[curriculum]\npromote_at = 0.5"
        )
    solo, pair = plan_from_toml(
        tmp_path,
        """
        grid.scenario = ["solo", "pair"]
        settings = { controllers = 2, validate_every = 2 }
        [methods.mine]
        recipe = "{scenario}.toml"
        validate_every = 3
        curriculum = false
        on.pair.validate_every = 4
        """,
    )
    for group, expected in (solo, (3, 2, 3, 0)), (pair, (4, 2, 4, 0)):
        config = group.runs[0].config
        assert (config.fires, config.controllers, config.validate_every, config.seed) == expected
        assert (config.curriculum.enabled, config.curriculum.promote_at) == (False, 0.5)
    assert pair.variant.scenario.pace == 0.3


def test_runs_are_scheduled_by_seed_without_duplicates(create_study):
    study = create_study(methods={"ESP": {}, "again": {"method": "esp"}, "ga": {}, "flank": {}})
    schedule = [
        run.config and (run.config.method, run.config.seed)
        for run in schedule_runs(plan_study(study))
    ]
    assert schedule == [("esp", 0), ("ga", 0), None, ("esp", 1), ("ga", 1)]


def test_run_name_depends_on_scenario_and_settings(create_study):
    grid = {"pace": [0.2, 0.3], "networks": {"forecast": [True, False]}}
    assert len(schedule_runs(plan_study(create_study(grid=grid)))) == 2 * (2 * 2 + 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3\n[methods.ESP]", "did you mean 'seeds'"),
        ("seeds = [1, 1]\n[methods.ESP]", "listed twice"),
        ("seeds = 1000000000\n[methods.ESP]", "count from 1"),
        ("fires = 0\n[methods.ESP]", "fires"),
        ("title = 'x'", "methods"),
        ("baseline = 'flnk'\n[methods.flank]", "did you mean 'flank'"),
        ("[methods.flnak]", "did you mean 'flank'"),
        ("[methods.ESP]\ncontrolers = 5", "method 'ESP'.*did you mean 'controllers'"),
        ("[methods.ESP]\nseed = 5", "same for every method"),
        ("[methods.ESP]\nrecipe = 'missing.toml'", "missing.toml: No such file"),
        ("[methods.ESP]\non.pair.fires = 3", "no scenario 'pair'"),
        ("[methods.ESP]\nonly.pace = 3", "unknown axis"),
        ("[methods.mine]\ncontroller = 'missing.npz'", "missing.npz"),
        ("[methods.flank]\nfires = 3", "takes no recipe or settings"),
        ("grid.pase = [0.1]\n[methods.ESP]", "did you mean 'pace'"),
        ("grid.pace = [-1]\n[methods.ESP]", "pace"),
        ("grid.pace = []\n[methods.ESP]", "distinct values, got 0"),
        ("grid.scenario = 'pear'\n[methods.ESP]", "did you mean 'pair'"),
        ("grid.demos = [0, 1]\n[methods.ESP]", "demos has no effect"),
        ("grid.esp.population = [5, 6]\n[methods.ga]", "esp.population has no effect"),
        ("settings.episodes = 5\n[methods.flank]", "episodes has no effect"),
        ("test_scenarios = ['pair', 'pair']\n[methods.ESP]", "must be distinct"),
        ("test_scenarios = ['pear']\n[methods.ESP]", "did you mean 'pair'"),
        ("stream = 'training'\n[methods.ESP]", "stream"),
        (
            f"[grid]\nfires = {[*range(200)]}\npace = {[*range(200)]}\n[methods.ga]",
            "at most 10,000",
        ),
        ("published = [{method='ESP', at={pace=1}, mean=1, sd=1, runs=1}]\n[methods.ESP]", "pace"),
    ],
)
def test_invalid_study_fails_during_planning(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_from_toml(tmp_path, text)
