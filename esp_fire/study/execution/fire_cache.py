"""A worker's cache of test fires, since sampling a fire costs more than running it."""

import gc
import sys
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from esp_fire.study.planning.groups import ScenarioVariant
from fire_sim.episode.incident import Incident
from fire_sim.scenarios.sampling import Stream, draw

MAX_CACHED_BYTES = 128 * 2**20
"""joblib restarts a worker whose memory has grown by 300 MB, so this is well below that."""


class FireSet(NamedTuple):
    """The first `fire_count` fires of one stream of a scenario variant."""

    variant: ScenarioVariant
    stream: Stream
    seed: int
    fire_count: int

    @property
    def cache_key(self) -> tuple[str, str, int]:
        """The values that determine the sequence of fires."""
        return self.variant.digest, self.stream, self.seed

    def sample_fire(self, index: int) -> Incident:
        """Sample fire number `index`."""
        return draw(self.variant.scenario, index, self.stream, self.seed)


@dataclass
class _CacheEntry:
    fires: dict[int, Incident] = field(default_factory=dict)
    byte_count: int = 0
    object_ids: set[int] = field(default_factory=set)
    """The objects that `byte_count` includes. Fires on one map share its arrays."""
    is_full: bool = False


class FireCache:
    """The leading fires of some fire sets, up to `max_bytes` in all."""

    def __init__(self, max_bytes: int = MAX_CACHED_BYTES) -> None:
        self._max_bytes, self._lock = max_bytes, threading.Lock()
        self._entries: dict[tuple[str, str, int], _CacheEntry] = {}

    @property
    def byte_count(self) -> int:
        """The size of the cached fires."""
        return sum(entry.byte_count for entry in self._entries.values())

    def retain(self, fire_sets: Iterable[FireSet]) -> None:
        """Evict all fires but those of `fire_sets`."""
        keys = {fires.cache_key for fires in fire_sets}
        with self._lock:
            self._entries = {key: entry for key, entry in self._entries.items() if key in keys}

    def iterate_fires(self, fires: FireSet) -> Iterator[Incident]:
        """Yield each of `fires`, and sample only those that are not cached."""
        with self._lock:
            entry = self._entries.setdefault(fires.cache_key, _CacheEntry())
        for index in range(fires.fire_count):
            yield (fire := entry.fires.get(index) or fires.sample_fire(index))
            # An episode fills the fire's cached properties, so the fire is measured afterwards.
            with self._lock:
                if not (entry.is_full or index in entry.fires):
                    byte_count = _measure_bytes(fire, entry.object_ids)
                    entry.is_full = self.byte_count + byte_count > self._max_bytes
                    if not entry.is_full:
                        entry.fires[index] = fire
                        entry.byte_count += byte_count


def _measure_bytes(root: object, counted_ids: set[int]) -> int:
    """Return the size of the objects reachable from `root` whose ids are not in `counted_ids`.

    Their ids are added to `counted_ids`, and the size includes that of those entries.
    """
    byte_count, stack = 0, [root]
    while stack:
        item = stack.pop()
        if id(item) in counted_ids or isinstance(item, type | ModuleType | FunctionType):
            continue
        counted_ids.add(id(item))
        byte_count += sys.getsizeof(item) + 2 * sys.getsizeof(id(item))
        if isinstance(item, np.ndarray | np.void):
            stack.append(item.base)
            # `getsizeof` omits a buffer that belongs to another allocator, such as numba's.
            if not (item.flags.owndata or isinstance(item.base, np.ndarray)):
                byte_count += item.nbytes
        else:
            stack += gc.get_referents(item)
    return byte_count


fire_cache = FireCache()
"""The cache of this process."""
