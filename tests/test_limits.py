"""A job that exceeds a documented limit or the available memory is rejected before it starts."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import esp_fire
from esp_fire.control import Flank, Tactics
from esp_fire.study import Study, run_study
from fire_sim import SCENARIOS, InputError, Landscape, RandomLandscape, Scenario, draw, simulate
from fire_sim.core import memory
from fire_sim.scenarios.built_in import create_open_scenario
from tests.scenario_factories import create_grass_fuel

pytestmark = pytest.mark.slow


def run_esp_study(**settings):
    return run_study(Study.parse({"methods": {"ESP": {}}} | settings), "study")


JOBS_EXCEEDING_LIMITS = {
    "10000": lambda: RandomLandscape.parse({"size": 10_001}),
    "10,000 rows and columns": lambda: Landscape(create_grass_fuel(1, 10_001)),
    "crews.* 16": lambda: Scenario.parse({"crews": 17}),
    "^crews.* 16": lambda: Scenario(crews=17),
    "crews: .* 16": lambda: SCENARIOS["pair"].model_copy(update={"crews": 40}),
    "crews: .* to 16": lambda: Scenario.model_construct(crews=40),
    "^landscape.*size: .* 10000": lambda: Scenario(landscape={"size": 10_001}),
    "fires.* 16": lambda: Scenario(fires=17),
    "team.* 16": lambda: Scenario(team=[{}] * 17, crews=2),
    "agents.* 16": lambda: esp_fire.evolve(agents=17),
    "population.* 10000": lambda: esp_fire.evolve(esp={"population": 10_001}),
    "fires.* 1,000,000": lambda: esp_fire.evaluate("none", fires=1_000_001),
    "threads.* 256": lambda: esp_fire.evaluate("none", threads=257),
    "num_envs.* 65,536": lambda: gymnasium.make_vec("fire_sim/Thesis-v0", 65_537),
    "pace_scale.* 0.05 to 4": lambda: draw(SCENARIOS["solo"], pace_scale=np.nan),
    "tactics must be finite": lambda: Flank(Tactics(anchor_offset=np.nan)),
    "within 100 km": lambda: Landscape(create_grass_fuel(2, 3), elevation_m=np.eye(2, 3) * -3.4e38),
    "10,000 runs": lambda: run_esp_study(seeds=5001, grid={"pace": [0.1, 0.2]}),
}
HUGE_SCENARIO = SCENARIOS["pair"].replace(landscape=RandomLandscape(size=10_000))
JOBS_EXCEEDING_ONE_GIGABYTE = {
    "a simulation": lambda: simulate(create_open_scenario(10_000)),
    "a fire": lambda: draw(HUGE_SCENARIO),
    "an evaluation": lambda: esp_fire.evaluate("none", HUGE_SCENARIO),
    "validation fires": lambda: esp_fire.evolve("large", validation_fires=1000),
    "a population": lambda: esp_fire.evolve(
        agents=16, esp={"population": 10_000, "trials_per_neuron": 100}
    ),
    "a replay memory": lambda: esp_fire.train(replay_size=10**8),
    "environments": lambda: gymnasium.make_vec("fire_sim/Subgoal-v0", 1000),
    "a study": lambda: run_esp_study(seeds=1000, fires=20_000),
}


@pytest.fixture(autouse=True)
def _forbid_sampling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        RandomLandscape, "sample_landscape", lambda *_: pytest.fail("a landscape was sampled")
    )


@pytest.mark.parametrize("message", JOBS_EXCEEDING_LIMITS)
def test_job_exceeding_limit_is_rejected(message):
    with pytest.raises(InputError, match=message):
        JOBS_EXCEEDING_LIMITS[message]()


@pytest.mark.parametrize("job", JOBS_EXCEEDING_ONE_GIGABYTE)
def test_job_exceeding_physical_memory_is_rejected(job, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=10**9))
    with pytest.raises(InputError, match=r"GB of memory, and this machine has 1\.0 GB"):
        JOBS_EXCEEDING_ONE_GIGABYTE[job]()


@pytest.fixture
def cgroup_root(tmp_path, monkeypatch):
    if not memory.psutil.LINUX:
        pytest.skip("memory limits are read only on Linux")
    monkeypatch.setattr(memory, "_get_process_limits", memory._get_process_limits.__wrapped__)
    monkeypatch.setattr(memory, "_PROCESS_CGROUP_FILE", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_map_exceeding_cgroup_limit_is_rejected(cgroup_root, line, file):
    (cgroup_root / "cgroup").write_text(f"1:cpu:/\n{line}\n")
    (cgroup_root / file).parent.mkdir(parents=True)
    (cgroup_root / file).write_text("500000000\n")
    (cgroup_root / "memory.max").write_text("max\n")
    with pytest.raises(InputError, match=r"batch job is limited to 0\.5 GB"):
        draw(HUGE_SCENARIO)


@pytest.mark.usefixtures("cgroup_root")
def test_map_exceeding_address_space_limit_is_rejected(monkeypatch):
    limit = memory.psutil.Process().memory_info().vms + 500_000_000
    monkeypatch.setattr("psutil.Process.rlimit", lambda *_: (limit, limit))
    with pytest.raises(InputError, match=r"`ulimit -v` leaves 0\.5 GB"):
        draw(HUGE_SCENARIO)


def test_failed_allocation_raises_input_error(monkeypatch):
    monkeypatch.setattr(RandomLandscape, "sample_landscape", lambda *_: np.zeros(2**60, np.uint8))
    with pytest.raises(InputError, match="more memory than the process may have"):
        esp_fire.evaluate("none", fires=2, threads=2)
