"""CPU time of a custom task that copies one input and the reward of `direct`, relative to it."""

import tempfile
import time
from pathlib import Path

from esp_fire.runs.config import EvolveConfig, TrainConfig
from esp_fire.runs.training_loop import create_training_loop
from experiments.bench.costs import time_interleaved_runs

TASK_TEMPLATE = """
from numba import njit
from fire_sim import OwnTask
def pace(view): return view.inputs["pace"]
def reward(view): return view.reward
TASK = OwnTask("direct", inputs={{"pace": {wrap}(pace)}}, reward={wrap}(reward))
"""
WRAPPERS = {"plain": "", "compiled": "njit"}
CONFIGS = (
    EvolveConfig(scenario="pair", controllers=1536),
    TrainConfig(scenario="pair", episodes=2500),
)


def run_benchmark() -> dict[str, dict[str, float]]:
    metrics = {}
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory, f"{variant}.py") for variant in WRAPPERS]
        for file in files:
            file.write_text(TASK_TEMPLATE.format(wrap=WRAPPERS[file.stem]))
        for config in CONFIGS:
            tasks = "direct", *map(str, files)
            runs = [create_training_loop(config.replace(task=task), threads=1) for task in tasks]
            built_in_seconds, *custom_seconds = time_interleaved_runs(runs, time.process_time)
            metrics[config.command] = {
                variant: seconds / built_in_seconds
                for variant, seconds in zip(WRAPPERS, custom_seconds, strict=True)
            }
    return metrics
