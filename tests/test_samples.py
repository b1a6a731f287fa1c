"""Stored files of each format version still load. A failure means that users' files are broken.

Samples are never regenerated. A new format needs a migration, a higher `FORMAT_VERSION`, and
new samples from `python -m tests.test_samples runs study`.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import esp_fire
from esp_fire.runs.archive import FORMAT_VERSION
from esp_fire.runs.config import get_package_version, read_run_config
from esp_fire.runs.controller_file import get_signal_names, read_controller
from esp_fire.study import Study, run_study
from esp_fire.training.evaluator import evaluate
from fire_sim import FUELS, SCENARIOS, Crew, InputError, Landscape
from fire_sim.gis import real_fuel
from tests import scenario_factories
from tests.tiny_runs import EVOLVE_SETTINGS, evolve_tiny_run, train_tiny_run

SAMPLES = Path(__file__).with_name("samples")
BUDGETS = {"evolve": {"controllers": 40}, "train": {"episodes": 15}}
SMALL_NETWORKS = {"placement_neurons": 2, "refinement_neurons": 1}

pytestmark = pytest.mark.slow


def create_sample_fixture(*patterns):
    """Return a fixture that copies each sample directory matching `patterns`, of every version."""
    names = [
        path.relative_to(SAMPLES) for pattern in patterns for path in SAMPLES.glob(f"*/{pattern}")
    ]

    @pytest.fixture(params=sorted(names), ids=Path.as_posix)
    def copy_sample(request, tmp_path):
        shutil.copytree(SAMPLES / request.param.parent, tmp_path / request.param.parent)
        return tmp_path / request.param

    return copy_sample


run = create_sample_fixture("evolve*", "train*")
study_directory = create_sample_fixture("study")


def get_command(run):
    return run.name.partition("-")[0]


def test_stored_controller_runs(run):
    assert all(outcome.cut_cells for outcome in esp_fire.evaluate(run, fires=2).outcomes)


def test_stored_run_resumes(run):
    before = (run / "metrics.csv").read_text()
    extended = esp_fire.resume(run, pictures=False, **BUDGETS[get_command(run)])
    assert extended.summary.items() >= BUDGETS[get_command(run)].items()
    assert (run / "metrics.csv").read_text().startswith(before)


@pytest.mark.parametrize("name", ["evolve", "evolve-pair", "train-pair"])
def test_version_1_run_keeps_guided_task(name, tmp_path):
    run = shutil.copytree(SAMPLES / "1" / name, tmp_path / name)
    for _ in range(2):
        assert read_run_config(run / "config.toml").task == "guided"
        stored = get_signal_names(read_controller(run / "controller.npz").controller)
        assert any("choosing anchor" in names for names in stored.values())
        esp_fire.resume(run, pictures=False, **BUDGETS[get_command(run)])


@pytest.mark.parametrize("version", ["1", "2"])
def test_earlier_esp_run_resumes_with_classic_credit(version, tmp_path):
    run, loops = shutil.copytree(SAMPLES / version / "evolve-pair", tmp_path / "run"), []
    for budget in 40, 48:
        esp_fire.resume(
            run, controllers=budget, pictures=False, watcher=lambda _, loop, __: loops.append(loop)
        )
    assert {(type(loop.optimiser).__name__, loop.settings.fires) for loop in loops} == {("Esp", 2)}


@pytest.mark.parametrize("name", ["evolve-pair", "train-pair"])
def test_resume_of_older_version_rescores_champion(name, tmp_path):
    run, scores = shutil.copytree(SAMPLES / "1" / name, tmp_path / name), []
    resumed = esp_fire.resume(
        run, pictures=False, watcher=lambda _, loop, __: scores.append(loop.champion_reward)
    )
    fires = read_run_config(run / "config.toml").validation_fires
    current_reward = evaluate(resumed.controller, "pair", fires, stream="validation").mean_reward
    assert scores == [pytest.approx(current_reward)]
    assert resumed.metrics["champion_reward"][-1] != pytest.approx(current_reward)


def test_truncated_or_mismatched_checkpoint_is_rejected_and_controller_preserved(run):
    (other,) = BUDGETS.keys() - {get_command(run)}
    checkpoint, controller = run / "checkpoint.npz", (run / "controller.npz").read_bytes()
    for content, message in (
        (checkpoint.read_bytes()[:-100], "truncated"),
        (controller, "expected a checkpoint file"),
        ((run.parent / other / "checkpoint.npz").read_bytes(), "the checkpoint has command="),
    ):
        checkpoint.write_bytes(content)
        with pytest.raises(InputError, match=message):
            esp_fire.resume(run)
    assert (run / "controller.npz").read_bytes() == controller


@pytest.fixture
def later_version(monkeypatch):
    monkeypatch.setattr("esp_fire.runs.config.version", lambda _: "99.0")
    get_package_version.cache_clear()
    yield
    get_package_version.cache_clear()


@pytest.mark.usefixtures("later_version")
def test_later_version_reports_stored_study_but_adds_no_runs(study_directory):
    study, before = (
        Study.load(study_directory / "study.toml"),
        (study_directory / "results.csv").read_text(),
    )
    assert run_study(study, study_directory).count_runs("finished") == 2
    after = (study_directory / "results.csv").read_text().splitlines()
    blank_loss = "" if "loss" in before else ","
    assert after[1:] == [line + blank_loss for line in before.splitlines()[1:]]
    assert "esp-fire 99.0" not in (study_directory / "report.html").read_text(encoding="utf-8")
    for larger_study in study.replace(seeds=2), study.replace(fires=9):
        with pytest.raises(InputError, match=r"those of 99\.0 cannot be added"):
            run_study(larger_study, study_directory)
        assert Study.load(study_directory / "study.toml") == study
    assert run_study(larger_study, study_directory, report_only=True).count_runs("pending") == 2


def create_hard_scenario():
    """Return a scenario that uses every feature of the stored scenario format."""
    fuel, values = np.zeros((60, 80), np.uint8), np.ones((60, 80))
    fuel[:, 50:], fuel[5], values[20:22, 60:62] = 1, 2, 50
    fuels = {"GR2": real_fuel("GR2"), "C-2": real_fuel("C-2"), "road": FUELS["road"]}
    heights = np.indices(fuel.shape)[0]
    return SCENARIOS["embers"].replace(
        name="hard",
        landscape=Landscape(fuel, fuels, elevation_m=heights, values=values),
        team=(Crew(), Crew(kind="hand", place="road", arrives_min=2)),
        fires=2,
        fire_spacing_cells=(10, 20),
        pace=0.2,
    )


def write_run_samples(directory):
    small = SMALL_NETWORKS
    evolve_tiny_run(
        directory / "evolve",
        scenario_factories.create_map_scenario(scenario_factories.create_grass_fuel(40, 60)),
        networks=small,
    )
    train_tiny_run(directory / "train", hidden=2, replay_size=100)
    evolve_tiny_run(directory / "evolve-pair", "pair", networks=small)
    train_tiny_run(directory / "train-pair", "pair", replay_size=100)
    recurrent = small | {"recurrent": True}
    evolve_tiny_run(
        directory / "evolve-hard", create_hard_scenario(), task="guided", networks=recurrent
    )
    mixture = ["pair", {"scenario": create_hard_scenario(), "weight": 2}]
    curriculum = {"stages": [{"pace": 0.5, "scenario": "solo"}, 1], "adaptive": True}
    evolve_tiny_run(directory / "evolve-mixture", mixture, init_from="pair", curriculum=curriculum)
    for file in directory.glob("*/.lock"):
        file.unlink()


def write_study_sample(directory):
    methods = {"ESP": EVOLVE_SETTINGS | {"networks": SMALL_NETWORKS}, "flank": {}}
    study = Study.parse({"title": "Sample", "methods": methods, "seeds": 1, "fires": 3})
    run_study(study, directory / "study", jobs=1)
    (directory / "study/study.toml").write_text(study.to_toml())  # Omit the absolute path.
    for file in directory.glob("study/*.*"):
        if file.name not in ("study.toml", "listing.npz", "results.csv"):
            file.unlink(missing_ok=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        {"runs": write_run_samples, "study": write_study_sample}[name](
            SAMPLES / str(FORMAT_VERSION)
        )
