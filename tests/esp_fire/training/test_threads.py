import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fire_sim.core.threads import MAX_THREADS, ThreadPool


@given(st.integers(1, 5), st.lists(st.integers()))
def test_map_runs_each_job_once_and_preserves_order(thread_count, items):
    completed = []
    assert ThreadPool(thread_count).map(lambda item: completed.append(item) or item, items) == items
    assert sorted(completed) == sorted(items)


def test_threads_run_concurrently_and_include_caller():
    barrier = threading.Barrier(3, timeout=60)

    def wait_at_barrier(_):
        barrier.wait()
        return threading.get_ident()

    assert threading.get_ident() in ThreadPool(3).map(wait_at_barrier, range(3))


@pytest.mark.parametrize("in_caller", [True, False])
def test_exception_in_any_thread_propagates_and_cancels_remaining_jobs(in_caller):
    threads, caller, started = ThreadPool(2), threading.get_ident(), []
    barrier = threading.Barrier(2, timeout=60)

    def run_job(item):
        started.append(item)
        if item < 2:
            barrier.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        threads.map(run_job, range(10**6))
    assert threads.map(abs, [-1, -2]) == [1, 2]
    assert len(started) < 10**6


def test_default_thread_count_is_capped(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1000)
    assert ThreadPool().count == MAX_THREADS
