import gc
import tracemalloc

import pytest

from esp_fire.study.execution.fire_cache import FireCache, FireSet
from esp_fire.study.planning.groups import ScenarioVariant
from fire_sim import SCENARIOS

MAX_BYTES = 8_000_000


def create_fire_set(name, fire_count, stream="test"):
    return FireSet(ScenarioVariant({"scenario": name}, SCENARIOS[name]), stream, 0, fire_count)


@pytest.mark.parametrize(("name", "fire_count"), [("pair", 100), ("mixed", 20)])
def test_retained_memory_is_within_limit(name, fire_count):
    cache, fires = FireCache(MAX_BYTES), create_fire_set(name, fire_count)
    for index in range(fires.fire_count):
        fires.sample_fire(index)  # Compile, and fill the caches of other modules.
    tracemalloc.start()
    try:
        assert sum(1 for _ in cache.iterate_fires(fires)) == fires.fire_count
        gc.collect()
        retained_bytes, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert MAX_BYTES / 2 < retained_bytes < 1.1 * MAX_BYTES
    assert cache.byte_count <= MAX_BYTES


def test_fires_are_reused_until_evicted():
    cache, fires = FireCache(), create_fire_set("pair", 2)
    validation_fires = create_fire_set("pair", 2, "validation")
    first = list(cache.iterate_fires(fires))
    assert {*first}.isdisjoint(cache.iterate_fires(validation_fires))
    cache.retain([fires])
    assert list(cache.iterate_fires(fires)) == first
    cache.retain([validation_fires])
    assert cache.byte_count == 0
