"""Execution of jobs in local processes or on a dask cluster."""

import importlib
import os
import pickle
import signal
import threading
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing

import joblib
import psutil

from esp_fire.study.execution.jobs import Job, RunResult, execute_job
from esp_fire.study.execution.pickling import pickle_with_code
from fire_sim.core.validation import InputError

type CompletedJobs = Generator[tuple[Job, RunResult]]
"""Jobs and their results, in order of completion."""

WORKER_FAILURE_MESSAGE = "the worker process died on every attempt; the run may need more memory"
MAX_ISOLATED_ATTEMPTS = 2
CONNECT_TIMEOUT_SECONDS = 10


def run_locally(jobs: Sequence[Job], process_count: int) -> CompletedJobs:
    """Execute `jobs` in `process_count` processes, and retry those lost to a worker failure."""
    if process_count == 1:
        yield from ((job, execute_job(job)) for job in jobs)
        return
    # joblib reuses workers that have equal initialiser arguments, and with them stale user
    # modules. A unique argument forces new workers.
    pending, pool_id = dict(enumerate(jobs)), uuid.uuid4().hex
    while pending:
        yield from _run_until_worker_failure(pending, process_count, pool_id)
        # Any job that was in progress may have caused the failure, so retry each in isolation.
        for index in list(pending)[:process_count]:
            isolated = {index: pending.pop(index)}
            for _ in range(MAX_ISOLATED_ATTEMPTS):
                yield from _run_until_worker_failure(isolated, process_count, pool_id)
            yield from ((job, RunResult(error=WORKER_FAILURE_MESSAGE)) for job in isolated.values())


def _run_until_worker_failure(
    pending: dict[int, Job], process_count: int, pool_id: str
) -> CompletedJobs:
    """Execute the jobs in `pending`, and remove each from it on completion."""
    pool = joblib.Parallel(
        process_count,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_exit_with_parent,
        initargs=(os.getpid(), pool_id),
    )
    remedy = "run this controller with jobs=1"
    calls = (
        joblib.delayed(_execute_pickled_job)(index, pickle_with_code(job, remedy))
        for index, job in list(pending.items())
    )
    try:
        with closing(pool(calls)) as results:
            for index, result in results:
                yield pending.pop(index), result
    except BrokenExecutor:
        return


def _execute_pickled_job(index: int, pickled_job: bytes) -> tuple[int, RunResult]:
    return index, execute_job(pickle.loads(pickled_job))


def _exit_with_parent(parent_pid: int, _pool_id: str) -> None:
    """Make this worker ignore SIGINT, and exit when process `parent_pid` exits or is killed."""

    def wait_for_parent() -> None:
        try:
            psutil.Process(parent_pid).wait()
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


def run_on_cluster(jobs: Sequence[Job], address: str) -> CompletedJobs:
    """Submit `jobs` to the dask scheduler at `address`, which retries after a worker failure."""
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise InputError("scheduler requires dask: pip install 'esp-fire[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot connect to a dask scheduler at {address}: {error}") from None
    with client:
        futures = {client.submit(execute_job, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = RunResult(error=WORKER_FAILURE_MESSAGE)
            except Exception as error:  # `execute_job` catches all errors of the run itself.
                raise InputError(
                    f"the cluster at {address} failed ({type(error).__name__}: {error}); check "
                    "that its scheduler is running, and that it and every worker have esp-fire"
                ) from None
            yield futures.pop(future), result
