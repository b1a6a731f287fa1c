"""Updates per CPU-second in whole training runs, compared with Stable-Baselines3's DQN."""

import subprocess
import time
from pathlib import Path

from esp_fire.rl.settings import Algorithm
from esp_fire.training.reinforcement import ReinforcementTrainer
from esp_fire.training.reinforcement_settings import TrainSettings
from fire_sim.scenarios.built_in import thesis


def measure_update_rate(size: int, algo: Algorithm, episodes: int = 600) -> float:
    """Return updates per CPU-second, including simulation, action selection and validation.

    The first step compiles the kernels, and is not timed.
    """
    run = ReinforcementTrainer(thesis(size), TrainSettings(algo=algo, episodes=episodes))
    warm_up_updates, start_time = run.step()["updates"], time.process_time()
    while not run.done:
        run.step()
    return (run.get_summary()["updates"] - warm_up_updates) / (time.process_time() - start_time)


def measure_sb3_update_rate(python: Path, size: int) -> float:
    """Return the updates per CPU-second of a DQN with the network and batch size of `q`."""
    defaults = TrainSettings()
    script = Path(__file__).with_name("sb3_dqn.py")
    command = [python, "-P", script, 3 * size * size, defaults.hidden, defaults.batch_size]
    return float(subprocess.check_output(list(map(str, command))))


def run_benchmark(peer_python: Path | None = None) -> dict[str, dict[str, float]]:
    """Return update rates by map size. `peer_python` is an interpreter with stable-baselines3."""
    results = {}
    for size in 10, 14:
        rates = {
            "q": measure_update_rate(size, "q"),
            "dueling-sarsa": measure_update_rate(size, "dueling-sarsa"),
        }
        if peer_python:
            rates["stable-baselines3"] = peer_rate = measure_sb3_update_rate(peer_python, size)
            rates["q over stable-baselines3"] = rates["q"] / peer_rate
        results[f"thesis-{size}"] = rates
    return results
