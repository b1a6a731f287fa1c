"""Each Python file of a user imports the modules in its own directory."""

import builtins
import importlib
import subprocess
import sys

import cloudpickle
import pytest

from fire_sim.core.python_files import run_file
from fire_sim.core.sibling_imports import add_directories_to_pickle

LAYOUTS = {
    "module": {"main.py": "import tuning\ndef get(): return tuning.get()"},
    "function": {"main.py": "from tuning import get"},
    "importlib": {"main.py": "import importlib\nget = importlib.import_module('tuning').get"},
    "deferred": {"main.py": "def get():\n import tuning\n return tuning.get()"},
    "indirect": {
        "main.py": "from via_{name} import get",
        "via_{name}.py": "def get():\n import tuning\n return tuning.get()",
    },
    "package": {
        "main.py": "from tunings import get",
        "tunings/__init__.py": "def get():\n from .values import NAME\n return NAME",
        "tunings/values.py": "NAME = '{name}'",
    },
    "namespace package": {
        "main.py": "from tunings.values import get",
        "tunings/values.py": "def get(): return '{name}'",
    },
}


@pytest.fixture(autouse=True)
def _restore_import_state(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(builtins, "__import__", builtins.__import__)
    yield
    for name in [name for name in sys.modules if name.startswith(("tuning", "via_"))]:
        del sys.modules[name]


def create_project(directory, layout="module"):
    files = {"tuning.py": "def get(): return '{name}'"} | LAYOUTS[layout]
    for file_name, source in files.items():
        path = directory / file_name.format(name=directory.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source.format(name=directory.name))
    return str(directory / "main.py")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_equal_module_names_resolve_by_directory(tmp_path, layout):
    names = ["first", "second", "first"]
    functions = [run_file(create_project(tmp_path / name, layout))["get"] for name in names]
    assert [function() for function in functions * 2] == names * 2


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["module", "function", "deferred", "indirect", "package"])
def test_worker_process_resolves_modules_by_directory(tmp_path, layout):
    names = ["first", "second"]
    functions = [run_file(create_project(tmp_path / name, layout))["get"] for name in names]
    output = subprocess.check_output(
        [sys.executable, "-c", "import pickle; print(*[f() for f in pickle.load(open(0, 'rb'))])"],
        input=add_directories_to_pickle(cloudpickle.dumps(functions)),
    )
    assert output.decode().split() == names


def test_module_of_calling_program_is_neither_used_nor_replaced(tmp_path):
    program_file = create_project(tmp_path / "program")
    sys.path.insert(0, str(tmp_path / "program"))
    module = importlib.import_module("tuning")
    assert run_file(create_project(tmp_path / "other"))["get"]() == "other"
    assert run_file(program_file)["tuning"] is module is sys.modules["tuning"]


def test_installed_and_standard_modules_take_precedence(tmp_path):
    for name in "first", "second":
        file = create_project(tmp_path / name)
        for module_name in "cloudpickle", "subprocess":
            (tmp_path / name / f"{module_name}.py").write_text("raise AssertionError")
        (tmp_path / name / "main.py").write_text("import cloudpickle, subprocess")
        namespace = run_file(file)
        assert (namespace["cloudpickle"], namespace["subprocess"]) == (cloudpickle, subprocess)


def test_edited_module_is_reloaded(tmp_path):
    for name in "first", "second":
        run_file(file := create_project(tmp_path / name))
        (tmp_path / name / "tuning.py").write_text("def get(): return 'edited module'")
        assert run_file(file)["get"]() == "edited module"
