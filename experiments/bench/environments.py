"""Steps per CPU-second of the environments under random actions, compared with CartPole-v1.

`python -m experiments.bench.environments` measures only the speedup from two threads.
"""

import json
import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium

from experiments.bench.costs import get_peak_memory_mb, run_in_new_process
from fire_sim.envs import TeamEnv

ROUND_COUNT = 5
THESIS_ID, SUBGOAL_ID, DIRECT_ID = (
    f"fire_sim/{name}-v0" for name in ("Thesis", "Subgoal", "Direct")
)

type StepRunner = Callable[[], int]
"""A function that steps an environment, resets it as needed, and returns the step count."""


def create_single_runner(name: str, step_count: int, **arguments: Any) -> StepRunner:
    """Return a runner that takes `step_count` random actions in the environment `name`."""
    env = gymnasium.make(name, **arguments)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(step_count)]

    def run_steps() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return step_count

    return run_steps


def create_vector_runner(
    name: str, env_count: int, step_count: int, **arguments: Any
) -> StepRunner:
    """Return a runner that takes `step_count` random actions in `env_count` environments."""
    envs = gymnasium.make_vec(name, env_count, **arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(step_count)]

    def run_steps() -> int:
        for action in actions:
            envs.step(action)
        return env_count * step_count

    return run_steps


def create_team_runner(scenario: str, step_count: int) -> StepRunner:
    """Return a runner that takes `step_count` random actions in a `TeamEnv` of `scenario`."""
    env = TeamEnv(scenario)
    env.reset(seed=0)
    space = env.action_space(env.agents[0])
    space.seed(0)
    actions = [dict.fromkeys(env.agents, space.sample()) for _ in range(step_count)]

    def run_steps() -> int:
        for action in actions:
            env.step(action)
            if not env.agents:
                env.reset()
        return step_count

    return run_steps


RUNNER_FACTORIES: dict[str, Callable[[], StepRunner]] = {
    "CartPole-v1": partial(create_single_runner, "CartPole-v1", 10_000),
    "Thesis-v0": partial(create_single_runner, THESIS_ID, 10_000),
    "Thesis-v0, 128 episodes": partial(create_vector_runner, THESIS_ID, 128, 500),
    "Thesis-v0 of size 64": partial(create_single_runner, THESIS_ID, 10_000, size=64),
    "Thesis-v0 of size 64, 128 episodes": partial(
        create_vector_runner, THESIS_ID, 128, 100, size=64
    ),
    "Subgoal-v0": partial(create_single_runner, SUBGOAL_ID, 500),
    "Subgoal-v0, 16 episodes": partial(create_vector_runner, SUBGOAL_ID, 16, 40),
    "Subgoal-v0 on large": partial(create_single_runner, SUBGOAL_ID, 200, scenario="large"),
    "Subgoal-v0 on large, 4 episodes": partial(
        create_vector_runner, SUBGOAL_ID, 4, 50, scenario="large"
    ),
    "Direct-v0": partial(create_single_runner, DIRECT_ID, 500),
    "Direct-v0, 16 episodes": partial(create_vector_runner, DIRECT_ID, 16, 40),
    "Direct-v0 with maps": partial(create_single_runner, DIRECT_ID, 500, observation="maps"),
    "TeamEnv": partial(create_team_runner, "pair", 500),
    "TeamEnv on large": partial(create_team_runner, "large", 200),
}


THREAD_CASES: dict[str, tuple[str, int, int, dict[str, Any]]] = {
    "Subgoal-v0 on solo": (SUBGOAL_ID, 256, 20, {}),
    "Subgoal-v0 on gale": (SUBGOAL_ID, 128, 20, {"scenario": "gale"}),
    "Direct-v0 on solo": (DIRECT_ID, 128, 20, {}),
    "Direct-v0 on gale": (DIRECT_ID, 128, 20, {"scenario": "gale"}),
    "Direct-v0 with maps": (DIRECT_ID, 64, 20, {"observation": "maps"}),
}
"""The environment, episode count, steps per round and arguments of each thread benchmark."""


def measure_thread_speedups() -> dict[str, float]:
    """Return the wall time of vector environments on one thread, divided by that on two.

    Both run the same episodes in interleaved rounds. The first two rounds load the kernels and
    desynchronise the episodes, and are not timed. It needs two idle cores.
    """
    speedups = {}
    for label, (name, env_count, step_count, arguments) in THREAD_CASES.items():
        runners = [
            create_vector_runner(name, env_count, step_count, threads=count, **arguments)
            for count in (1, 2)
        ]
        seconds = [
            [timeit.timeit(run_steps, "gc.enable()", number=1) for run_steps in runners]
            for _ in range(2 + ROUND_COUNT)
        ]
        ratios = [serial / parallel for serial, parallel in seconds[2:]]
        speedups[f"{label}, {env_count} episodes"] = statistics.median(ratios)
    return speedups


def measure_peak_memory(name: str) -> float:
    """Create and call the runner `name`, and return the process's peak memory in MB."""
    RUNNER_FACTORIES[name]()()
    return get_peak_memory_mb()


def run_benchmark() -> dict[str, dict[str, float]]:
    """Return median rates over interleaved rounds, so that machine load affects all equally."""
    peak_memory_mb = {
        name: run_in_new_process(measure_peak_memory, name) for name in RUNNER_FACTORIES
    }
    runners = {name: create_runner() for name, create_runner in RUNNER_FACTORIES.items()}
    rates: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(ROUND_COUNT):
        for name, run_steps in runners.items():
            start_time = time.process_time()
            rates[name].append(run_steps() / (time.process_time() - start_time))
    median_rates = {name: statistics.median(samples) for name, samples in rates.items()}
    return {
        name: {
            "steps a second": rate,
            "over CartPole": rate / median_rates["CartPole-v1"],
            "peak MB": peak_memory_mb[name],
        }
        for name, rate in median_rates.items()
    } | {"two threads over one": measure_thread_speedups()}


if __name__ == "__main__":
    print(json.dumps(measure_thread_speedups(), indent=2))
