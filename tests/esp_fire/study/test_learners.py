import runpy
import sys
from pathlib import Path

import pytest

import esp_fire
from esp_fire.cli import main
from esp_fire.control.baselines import Constant
from esp_fire.study import Study, run_study
from fire_sim import InputError

EXAMPLE = Path(__file__).parents[3] / "docs/examples/own_learner.py"
LEARNER_SOURCE = """
from pathlib import Path
from esp_fire.control.baselines import Constant
import own_steps

LOG_FILE = Path(__file__).with_name("calls.log")
with LOG_FILE.open("a") as _file: _file.write("loaded ")
calls = []

def learn(scenario, seed, budget, fails_at=None):
    with LOG_FILE.open("a") as file: file.write(f"{scenario.name},{seed},{budget} ")
    calls.append(seed)
    yield budget // 2, Constant()
    return Constant(later=own_steps.STEP * len(calls) * (1 + seed) + 0 / (seed != fails_at))
"""


@pytest.fixture
def create_learner_study(tmp_path, monkeypatch):
    """Yield a factory for a study of the learner in `LEARNER_SOURCE`."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own.py").write_text(LEARNER_SOURCE)
    (tmp_path / "own_steps.py").write_text("STEP = 0.1")
    yield lambda **method: Study(
        methods={"own": {"learner": "own.py:learn", **method}, "flank": {}},
        settings={"episodes": 50, "validation_fires": 3},
        seeds=2,
        fires=4,
        baseline="flank",
        directory=tmp_path,
    )
    sys.modules.pop("own_steps", None)


@pytest.fixture
def consume_log(tmp_path):
    """Return a function that reads and clears the learner's log."""

    def consume():
        text = (tmp_path / "calls.log").read_text()
        (tmp_path / "calls.log").write_text("")
        return text.split()

    return consume


@pytest.mark.usefixtures("no_figures")
def test_learner_receives_seed_and_budget_and_records_metrics(
    create_learner_study, tmp_path, consume_log, read_csv
):
    row, _ = run_study(create_learner_study(), tmp_path / "study", jobs=1).rows
    assert consume_log() == ["loaded", "solo,0,50", "solo,1,50"]
    for seed, result in enumerate(row.results):
        controller = Constant(later=0.1 * (1 + seed))
        tested = esp_fire.evaluate(controller, fires=4).outcomes
        assert result.outcomes["loss"].tolist() == [item.loss for item in tested]
        validated = esp_fire.evaluate(controller, fires=3, seed=seed, stream="validation")
        assert [metrics["episodes"] for metrics in result.metrics] == [25, 50]
        assert result.metrics[-1]["champion_reward"] == validated.mean_reward
        assert result.summary["cpu_seconds"] > 0
    assert read_csv(tmp_path / "study", "runs.csv")[0]["episodes"] == str(50 + 2 * 3)


@pytest.mark.usefixtures("no_figures")
def test_learner_code_executes_only_for_missing_runs(
    create_learner_study, tmp_path, consume_log, read_csv
):
    directory, study = tmp_path / "study", create_learner_study()
    run_study(study, directory, jobs=1)
    consume_log()
    run_study(study, directory, jobs=1)
    run_study(study.replace(seeds=3), directory, report_only=True)
    assert consume_log() == []
    (tmp_path / "own_steps.py").write_text("STEP = 0.125")
    run_study(study.replace(grid={"episodes": [50, 8]}, seeds=1), directory, jobs=1)
    assert [word for word in consume_log() if word != "loaded"] == ["solo,0,50", "solo,0,8"]
    rows = read_csv(directory)
    (tmp_path / "own.py").unlink()
    assert main(["resume", str(directory)]) == 0
    assert read_csv(directory) == rows


@pytest.mark.usefixtures("no_figures")
def test_learner_error_shows_traceback_and_other_runs_finish(
    create_learner_study, tmp_path, capsys
):
    findings = run_study(create_learner_study(fails_at=0), tmp_path / "study", jobs=1)
    assert findings.counts == {"finished": 2, "failed": 1, "pending": 0}
    (traceback_file,) = tmp_path.glob("study/runs/*/traceback.txt")
    assert 'own.py", line 14, in learn' in traceback_file.read_text()
    assert traceback_file.read_text() in capsys.readouterr().err


@pytest.mark.usefixtures("no_figures")
def test_python_function_is_always_retrained_and_not_needed_for_report(tmp_path, read_csv):
    losses = []
    for later in 0.1, 0.3:
        method = {"learner": lambda *_, later=later: Constant(later=later), "validation_fires": 1}
        findings = run_study(Study(methods={"own": method}, seeds=1, fires=2), tmp_path, jobs=1)
        losses.append(findings.rows[0]["loss"].interval.estimate)
        assert losses[-1] == pytest.approx(esp_fire.evaluate(Constant(later=later), fires=2).loss)
    assert losses[0] != losses[1]
    rows = read_csv(tmp_path)
    assert main(["resume", str(tmp_path)]) == 0
    assert read_csv(tmp_path) == rows
    with pytest.raises(InputError, match="from Python again"):
        run_study(Study.load(tmp_path / "study.toml").replace(seeds=2), tmp_path)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"learner": "own.py"}, "FILE.py:FUNCTION"),
        ({"learner": "none.py:learn"}, "No such file"),
        ({"learner": "own.py:lern"}, "did you mean 'learn'"),
        ({"learner": 5}, "a function"),
        ({"rate": 0.1}, "unexpected keyword argument 'rate'"),
        ({"episodes": 0}, "episodes"),
        ({"recipe": "own.toml"}, "no recipe"),
    ],
)
def test_invalid_learner_fails_before_training(create_learner_study, tmp_path, method, message):
    with pytest.raises(InputError, match=message):
        run_study(create_learner_study(**method), tmp_path / "study", jobs=1)
    assert not list(tmp_path.glob("study/runs/*"))


def test_learner_without_valid_controller_fails_with_message():
    def yield_without_count(scenario, seed, budget):
        yield Constant()

    methods = {
        "no_count": {"learner": yield_without_count},
        "returns_none": {"learner": lambda *_: None},
    }
    study = Study(methods=methods, seeds=1, settings={"validation_fires": 1})
    first, second = run_study(study, jobs=1).results.values()
    assert "must yield (cumulative episode count, controller)" in first.error
    assert "None is neither a function nor a controller" in second.error


@pytest.mark.slow
def test_example_learner_improves_and_has_learning_curve(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert len(EXAMPLE.read_text().splitlines()) < 60
    study = runpy.run_path(str(EXAMPLE))["study"].replace(seeds=1, fires=20)
    learner_row, _, random_row = run_study(study, tmp_path, jobs=1).rows
    assert learner_row["loss_ratio"].interval.estimate < random_row["loss_ratio"].interval.estimate
    curve = [metrics["champion_reward"] for metrics in learner_row.results[0].metrics]
    assert (len(curve), curve[-1] > curve[0]) == (10, True)
    assert (tmp_path / "learning.png").exists()
