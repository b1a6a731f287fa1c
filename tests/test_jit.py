import errno
import pickle
import re
import shutil
import subprocess
import sys
from typing import Annotated

import networkx as nx
import numba
import numpy as np
import pytest
from numba.core import event

from fire_sim.jit import Array, Record, inline, jitable, kernel
from fire_sim.jit.cache import list_key_sources
from fire_sim.jit.records import Int32, clear_fields, copy_fields
from tests.import_graph import ROOT, SOURCES, build_import_graph


def find_modules(pattern):
    texts = {module: file.read_text("utf-8") for module, file in SOURCES.items()}
    return {module for module, text in texts.items() if re.search(pattern, text, re.MULTILINE)}


def test_cache_key_covers_every_module_that_a_kernel_can_compile():
    graph, compiled = build_import_graph(), find_modules(r"^@(kernel|jitable|inline)")
    tasks = find_modules(r"^register_module_argument\(")
    assert len(tasks) >= 3
    for module in find_modules(r"^@kernel"):
        callees = {module} | tasks
        callees |= compiled & set().union(*(nx.descendants(graph, name) for name in callees))
        # Compiled functions also embed the constants that their modules import.
        dependencies = callees.union(*(graph[name] for name in callees)) & SOURCES.keys()
        dependencies -= find_modules("lazy_loader")
        missing = {SOURCES[name] for name in dependencies} - {*list_key_sources(SOURCES[module])}
        # Environments call these two packages from Python only.
        assert [file for file in missing if not {"scenario_io", "render"} & {*file.parts}] == []


def test_cache_key_changes_when_a_task_is_edited_but_not_a_renderer(tmp_path):
    package = shutil.copytree(ROOT / "fire_sim", tmp_path / "fire_sim")
    program = (
        "from pathlib import Path; from fire_sim.jit.cache import compute_cache_key;"
        "print(compute_cache_key(Path('fire_sim/episode/loop.py').resolve()))"
    )

    def compute_key_after_editing(name):
        with (package / name).open("a") as file:
            file.write("# edited\n")
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)

    original = compute_key_after_editing("render/colours.py")
    assert compute_key_after_editing("render/colours.py") == original
    assert compute_key_after_editing("tasks/direct/task.py") != original


def test_only_the_jit_package_uses_private_numba_api():
    users = find_modules(r"^\s*(from|import) (llvmlite|numba\.(core|cpython))\b(?! import event$)")
    assert {module.rpartition(".")[0] for module in users} == {"fire_sim.jit"}


class Point(Record):
    row: Int32
    weight: float = 1.5
    history: Annotated[Array, np.int64, 3]


def test_record_has_declared_fields_and_survives_pickling():
    point = pickle.loads(pickle.dumps(Point(row=7)))
    point.history[1] = 4
    assert (point.row, point.weight, point.history.tolist()) == (7, 1.5, [0, 4, 0])
    assert Point.DTYPE["row"] == np.int32
    with pytest.raises(ValueError, match="rwo"):
        Point(rwo=7)


def test_record_field_cannot_hide_a_numpy_attribute():
    with pytest.raises(TypeError, match=r"Block\.size hides"):

        class Block(Record):
            size: int


def test_kernels_copy_and_clear_whole_records(cache):
    def move_fields(target, source):
        copy_fields(target, source)
        clear_fields(source)

    target, source = Point.create_zeroed(), Point(row=3, history=[1, 2, 3])
    kernel(move_fields)(target, source)
    assert (target.row, target.weight, target.history.tolist()) == (3, 1.5, [1, 2, 3])
    assert source == Point.create_zeroed()


def test_mypy_rejects_a_misspelt_record_field():
    program = (
        "from fire_sim.episode.task_state import TaskState\n"
        "TaskState.create_zeroed().clusters[1].raduis = 2.0"
    )
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent", "-c", program],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert '"FireCluster" has no attribute "raduis"' in result.stdout


def double_number(number):
    return 2 * number


def is_loaded_from_cache():
    compiled = kernel(double_number)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    if numba.config.DISABLE_JIT:
        pytest.skip("nothing is compiled")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def flip_middle_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("files", "corrupt"),
    [("*.nbi", lambda _: b""), ("*.nbc", lambda code: code[:99]), ("*.nbc", flip_middle_bit)],
)
def test_corrupt_cache_is_recompiled_once(cache, files, corrupt):
    assert not is_loaded_from_cache()
    (file,) = cache.rglob(files)
    file.write_bytes(corrupt(file.read_bytes()))
    assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, True]


def test_unwritable_cache_has_no_fallback_directory(cache):
    cache.write_text("a file, where the directory should be")
    assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, False]


def test_full_cache_is_recompiled(cache, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile._save_data", raise_disk_full)
    assert [is_loaded_from_cache(), is_loaded_from_cache()] == [False, False]


@jitable
def subtract_numbers(number, other):
    return number - other


@inline
def subtract_inline(number, other):
    return subtract_numbers(number, other)


def test_jitable_is_compiled_once_with_widened_integers(cache):
    def subtract_twice(small, large):
        return subtract_numbers(small, large), subtract_inline(
            np.int32(small), other=np.int8(large)
        )

    with event.install_recorder("numba:compile") as recorder:
        assert kernel(subtract_twice)(np.uint32(1), np.uint32(3)) == (-2, -2)
    compiled = [entry.data["dispatcher"].py_func for _, entry in recorder.buffer if entry.is_start]
    assert compiled.count(subtract_numbers) == 1
