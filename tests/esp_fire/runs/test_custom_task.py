"""Custom task files work with every command."""

import json
import traceback
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import esp_fire
from esp_fire.cli import main
from esp_fire.study import Study, run_study
from fire_sim import InputError, OwnTask, Place
from tests.tiny_runs import EVOLVE_FLAGS, EVOLVE_SETTINGS, evolve_tiny_run, train_tiny_run

pytestmark = pytest.mark.slow

EQUIVALENT_TASK = """
def pace(view): return view.inputs["pace"]
def reward(view): return view.reward
TASK = OwnTask("{base}", inputs={{"pace": {wrap}(pace)}}, reward={wrap}(reward))
"""
CUSTOM_TASK = """
Path("ran").touch()
TASK = OwnTask(
    inputs={"clock": lambda view: view.minutes / 60},
    without=["drift"],
    reward=lambda view: 100 + view.reward,
)
"""
FAILING_TASK = """
calls = []
def reward(view):
    calls.append(0)
    if len(calls) > {after}:
        {fault}
    return view.reward
TASK = OwnTask(reward=reward)
"""


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_task_file(text, name="task.py"):
    imports = "from pathlib import Path\nfrom numba import njit\nfrom fire_sim import OwnTask\n"
    Path(name).write_text(imports + text)
    return name


def assert_runs_equal(run, other):
    np.testing.assert_equal(run.metrics, other.metrics)
    np.testing.assert_array_equal(run.controller.weights, other.controller.weights)


@pytest.mark.parametrize("start_run", [evolve_tiny_run, train_tiny_run])
@pytest.mark.parametrize(("base", "wrap"), [("direct", ""), ("direct", "njit"), ("guided", "")])
def test_custom_task_equivalent_to_built_in_gives_identical_run(start_run, base, wrap):
    custom_run = start_run(
        "custom", "village", task=write_task_file(EQUIVALENT_TASK.format(base=base, wrap=wrap))
    )
    assert_runs_equal(custom_run, start_run("built-in", "village", task=base))


@pytest.mark.parametrize("start_run", [evolve_tiny_run, train_tiny_run])
def test_run_trains_on_custom_inputs_and_reward(start_run):
    run = start_run("run", "pair", task=write_task_file(CUSTOM_TASK))
    assert run.metrics["training_reward"].min() > 80
    assert run.metrics["champion_reward"].min() > 80
    assert esp_fire.evaluate(run, fires=2).mean_reward > 80
    other = write_task_file(
        'TASK = OwnTask(inputs={"other": lambda view: 0}, without=["drift"])', "other.py"
    )
    with pytest.raises(
        InputError, match=r"crew inputs differ from those of the task \(clock, other\)"
    ):
        esp_fire.evaluate("run", task=other)


def test_task_may_have_fewer_inputs_than_refinement_network():
    text = "from fire_sim.features import DIRECT_INPUTS\nTASK = OwnTask(without=DIRECT_INPUTS[1:])"
    run = evolve_tiny_run("run", task=write_task_file(text))
    weights, padded = run.controller.weights, run.controller.weights.copy()
    padded[0, :, 5:] = 9
    padded_controller = type(run.controller)(padded, run.controller.settings, run.custom_task)
    assert not weights[0, :, 5:].any()
    assert (
        esp_fire.evaluate(padded_controller, "solo", 3).outcomes
        == esp_fire.evaluate(run, fires=3).outcomes
    )


def test_stored_run_executes_no_code_without_task_flag(capsys):
    assert (
        main(
            [
                "evolve",
                "--task",
                write_task_file(CUSTOM_TASK),
                "--out",
                "run",
                "--no-pictures",
                *EVOLVE_FLAGS,
            ]
        )
        == 0
    )
    commands = [
        ["resume", "run", "--controllers", "40", "--no-pictures"],
        ["evaluate", "run", "--fires", "2"],
        ["evaluate", "run/controller.npz", "--fires", "2"],
        ["replay", "run", "flank", "--out", "fire.png"],
        ["explain", "run", "--fires", "12"],
        ["evolve", "--config", "run/config.toml", "--no-pictures"],
    ]
    for command in commands:
        Path("ran").unlink()
        assert main(command) == 2
        assert "task.py" in capsys.readouterr().err
        assert not Path("ran").exists()
        assert main([*command, "--task", "task.py"]) == 0
        capsys.readouterr()


def test_scripts_and_functions_are_scored_with_custom_reward(capsys):
    assert (
        main(
            ["evaluate", "flank", "--fires", "3", "--json", "--task", write_task_file(CUSTOM_TASK)]
        )
        == 0
    )
    baseline = esp_fire.evaluate("flank", fires=3).mean_reward
    assert json.loads(capsys.readouterr().out)["mean_reward"] == pytest.approx(100 + baseline)

    def choose(view):
        return Place(0, 0 * view.inputs["clock"])

    baseline = esp_fire.evaluate("constant", fires=3, task="direct").mean_reward
    assert esp_fire.evaluate(choose, fires=3, task="task.py").mean_reward == pytest.approx(
        100 + baseline
    )


def test_environment_accepts_task_file():
    env, baseline_env = (
        gymnasium.make("fire_sim/Direct-v0", task=task)
        for task in (write_task_file(CUSTOM_TASK), "direct")
    )
    observation, baseline = (environment.reset(seed=0)[0] for environment in (env, baseline_env))
    drift, minutes, done = baseline_env.unwrapped.input_names.index("drift"), 0, False
    while not done:
        assert observation == pytest.approx([*np.delete(baseline, drift), min(minutes / 60, 4)])
        observation, reward, done, _, info = env.step([0, 0])
        baseline, baseline_reward, *_ = baseline_env.step([0, 0])
        minutes += info["minutes"]
        assert reward == pytest.approx(baseline_reward + 100 * done)


@pytest.mark.parametrize(
    ("start_run", "after", "fault", "error_type"),
    [
        (evolve_tiny_run, 50, "1 / 0", ZeroDivisionError),
        (evolve_tiny_run, 0, "open('missing')", RuntimeError),
        (evolve_tiny_run, 50, "raise KeyboardInterrupt", KeyboardInterrupt),
        (train_tiny_run, 8, "{}['key']", KeyError),
    ],
)
def test_task_error_shows_user_traceback_and_run_resumes(start_run, after, fault, error_type):
    with pytest.raises(error_type) as raised:
        start_run(
            "run", "pair", task=write_task_file(FAILING_TASK.format(after=after, fault=fault))
        )
    assert 'task.py", line 9, in reward' in "".join(traceback.format_exception(raised.value))
    assert Path("run/checkpoint.npz").exists() == (after > 0)
    fixed_file = write_task_file(FAILING_TASK.format(after=0, fault="pass"), "fixed.py")
    assert_runs_equal(
        esp_fire.resume("run", task=fixed_file, pictures=False), start_run("uninterrupted", "pair")
    )


def test_compiled_task_error_shows_user_traceback():
    text = "@njit\ndef ratio(view): return 1 / view.cut_cells\nTASK = OwnTask(inputs={'a': ratio})"
    with pytest.raises(ZeroDivisionError) as raised:
        evolve_tiny_run("run", task=write_task_file(text))
    assert raised.traceback[-1].name == "ratio"


def test_resume_with_changed_reward_rescores_champion():
    evolve_tiny_run("run", task=write_task_file("TASK = OwnTask(reward=lambda view: 100.0)"))
    lower_reward_file = write_task_file("TASK = OwnTask(reward=lambda view: 1.0)")
    run = esp_fire.resume("run", controllers=40, task=lower_reward_file, pictures=False)
    assert run.metrics["champion_reward"][-1] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must set TASK"),
        ("def (", "line 4"),
        ("TASK = OwnTask('direkt')", "did you mean 'direct'"),
        ("TASK = OwnTask(without=['pase'])", "did you mean 'pace'"),
        ("TASK = OwnTask(inputs=[len])", "inputs maps"),
        ("TASK = OwnTask(reward=lambda view: None)", "'reward' of .*task.py must give a finite"),
        ("TASK = OwnTask(inputs={'x': lambda view: 1e999})", "'x' of .* not inf"),
    ],
)
def test_invalid_task_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        evolve_tiny_run("run", task=write_task_file(text))
    assert not Path("run").exists()


def test_task_is_rejected_where_it_has_no_effect():
    with pytest.raises(InputError, match="make moves"):
        train_tiny_run("thesis", task=write_task_file(CUSTOM_TASK))
    with pytest.raises(InputError, match=r"expected the run's task direct, got task\.py"):
        esp_fire.resume(evolve_tiny_run("run"), task="task.py")
    with pytest.raises(InputError, match="maps would not show"):
        gymnasium.make("fire_sim/Direct-v0", task=OwnTask(without=["bias"]), observation="maps")


def test_study_trains_on_custom_reward_and_tests_on_built_in_reward():
    methods = {"esp": EVOLVE_SETTINGS | {"task": write_task_file(CUSTOM_TASK)}, "flank": {}}
    study = Study(methods=methods, seeds=1, fires=3)
    (trained,) = (
        result for result in run_study(study, "study", jobs=1).results.values() if result.metrics
    )
    assert trained.outcomes["reward"].max() < 0 < trained.metrics[-1]["champion_reward"]
    Path("ran").unlink()
    assert main(["resume", "study"]) == 2
    assert run_study("study/study.toml", "study", report_only=True).count_runs("finished") == 2
    assert not Path("ran").exists()
    assert main(["resume", "study", "--task", "task.py"]) == 0
    write_task_file(CUSTOM_TASK.replace("100", "200"))
    assert run_study(study, "study", report_only=True).count_runs("finished") == 1
