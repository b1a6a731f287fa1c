"""The memory limits of this process."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_PROCESS_CGROUP_FILE, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
"""The limit file for each cgroup controller name: empty in version 2, "memory" in version 1."""


def get_memory_limit() -> tuple[int, str]:
    """Return the lowest memory limit in bytes, and a phrase that names its source."""
    return min([(psutil.virtual_memory().total, "this machine has"), *_get_process_limits()])


@cache
def _get_process_limits() -> list[tuple[int, str]]:
    """Return the cgroup and address-space limits, each with a phrase that names it.

    The result is cached, so that memory which a job allocates later is not counted twice.
    """
    if not psutil.LINUX:
        return []
    limits = [(size, "this container or batch job is limited to") for size in _read_cgroup_limits()]
    process = psutil.Process()
    address_space, _ = process.rlimit(psutil.RLIMIT_AS)
    if address_space != psutil.RLIM_INFINITY:
        limits.append((address_space - process.memory_info().vms, "`ulimit -v` leaves"))
    return limits


def _read_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's cgroup and its ancestors, in bytes."""
    for line in (
        _PROCESS_CGROUP_FILE.read_text().splitlines() if _PROCESS_CGROUP_FILE.exists() else ()
    ):
        _, controller, path = line.split(":", 2)
        if controller in _LIMIT_FILES:
            process_group = Path(path.lstrip("/"))
            for group in process_group, *process_group.parents:
                with suppress(OSError, ValueError):  # the file is missing, or holds "max"
                    limit_file = _CGROUP_ROOT / controller / group / _LIMIT_FILES[controller]
                    yield int(limit_file.read_text())
