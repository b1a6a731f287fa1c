"""Settings and helpers for runs that take a fraction of a second."""

import esp_fire

EVOLVE_SETTINGS = {
    "controllers": 32,
    "fires": 2,
    "validation_fires": 3,
    "validate_every": 1,
    "esp": {"population": 8, "trials_per_neuron": 1},
}
HIDDEN_UNIT_COUNT = 7
"""The largest hidden layer that fits one SIMD vector, dueling or not. Other widths recompile."""
TRAIN_SETTINGS = {
    "episodes": 12,
    "hidden": HIDDEN_UNIT_COUNT,
    "report_every": 3,
    "validation_fires": 2,
}
EVOLVE_FLAGS = [
    *("--controllers", "32", "--fires", "2", "--validation-fires", "3"),
    *("--validate-every", "1", "--esp.population", "8", "--esp.trials-per-neuron", "1"),
]


def evolve_tiny_run(out, scenario=None, **overrides):
    return esp_fire.evolve(scenario, out=out, **EVOLVE_SETTINGS | {"pictures": False} | overrides)


def train_tiny_run(out, scenario=None, **overrides):
    return esp_fire.train(scenario, out=out, **TRAIN_SETTINGS | {"pictures": False} | overrides)


def run_to_completion(loop):
    """Step a training loop to its end, and return its rows of metrics."""
    return [loop.step() for _ in iter(lambda: loop.done, True)]


def read_outputs(run):
    """Return the bytes of the run's controller file and metrics."""
    return [(run.folder / name).read_bytes() for name in ("controller.npz", "metrics.csv")]
