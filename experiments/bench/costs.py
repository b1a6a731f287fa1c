"""Functions that measure time and memory."""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Protocol


class SteppableRun(Protocol):
    """A training loop that advances one step at a time."""

    @property
    def done(self) -> bool: ...

    def step(self) -> object: ...


def time_interleaved_runs(runs: Sequence[SteppableRun], clock: Callable[[], float]) -> list[float]:
    """Return the seconds on `clock` that each of `runs` takes. All must have equal step counts.

    Steps are interleaved, so that changes in machine load affect all runs equally. The first step
    of each run loads or compiles the kernels, and is not timed.
    """
    seconds = [0.0] * len(runs)
    for run in runs:
        run.step()
    while not runs[0].done:
        for index, run in enumerate(runs):
            start_time = clock()
            run.step()
            seconds[index] += clock() - start_time
    return seconds


def measure_cpu_seconds(job: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the minimum CPU seconds of `repeat_count` calls to `job`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.process_time()
        job()
        durations.append(time.process_time() - start_time)
    return min(durations)


def get_peak_memory_mb(usage: resource.struct_rusage | None = None) -> float:
    """Return the peak resident memory in `usage`, or by default that of this process, in MB."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def run_in_new_process[R](function: Callable[..., R], *arguments: object) -> R:
    """Call `function` in a new process, which inherits no allocations or warm caches."""
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()
