import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import esp_fire
from esp_fire.control import ControllerSettings, EvolvedController
from esp_fire.control.evolved import team_shapes
from esp_fire.runs.archive import write_archive
from esp_fire.runs.controller_file import read_controller
from fire_sim import InputError
from fire_sim.core.files import open_atomic

SETTINGS = ControllerSettings(shared=True, forecast=False)


@pytest.fixture(scope="module")
def controller():
    placement, _ = team_shapes(SETTINGS, 1)
    weights = np.random.default_rng(0).normal(size=(2, 2, placement.width))
    return EvolvedController(weights, SETTINGS)


@pytest.fixture(scope="module")
def content(controller, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "team.npz"
    esp_fire.save_controller(controller, path, "pair", 3)
    return path.read_bytes()


@pytest.fixture
def file(content, tmp_path):
    (tmp_path / "team.npz").write_bytes(content)
    return tmp_path / "team.npz"


def rewrite_archive(file, modify):
    with np.load(file) as stored:
        arrays = dict(stored)
    header = json.loads(arrays["header"].item())
    modify(header, arrays)
    np.savez(file, **arrays | {"header": json.dumps(header)})


def test_controller_file_round_trips(controller, file):
    stored = read_controller(file)
    assert np.array_equal(stored.controller.weights, controller.weights)
    assert (stored.controller.settings, stored.scenario, stored.agents) == (SETTINGS, "pair", 3)


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda header, _: header.update(version=99), "version 99.*upgrade"),
        (lambda header, _: header.update(format="esp-fire checkpoint"), "checkpoint"),
        (lambda header, _: header["signals"]["crew inputs"].append("smoke"), "inputs.*smoke"),
        (lambda header, _: header["signals"]["cell inputs"].reverse(), "their order"),
        (lambda header, _: header["signals"].clear(), "expected the signal groups"),
        (lambda header, _: header.pop("networks"), "missing.*networks"),
        (lambda _, arrays: arrays.update(weights=arrays["weights"][..., 1:]), "must be an array"),
        (lambda _, arrays: arrays.update(weights=arrays["weights"] * np.nan), "finite"),
        (lambda _, arrays: arrays.update(weights=np.array([{}])), "damaged"),
    ],
)
def test_newer_or_mismatched_file_is_rejected(file, modify, message):
    rewrite_archive(file, modify)
    with pytest.raises(InputError, match=f"team.npz: .*{message}"):
        read_controller(file)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_text("weights = [1, 2]"),
        lambda file: np.savez(file, weights=np.zeros(3)),
        lambda file: np.savez(file, header=np.zeros(3)),
        lambda file: zipfile.ZipFile(file, "w").close(),
    ],
)
def test_non_controller_file_is_rejected(file, write):
    write(file)
    with pytest.raises(InputError, match="not an esp-fire controller"):
        read_controller(file)


@given(data=st.data())
def test_corrupted_file_is_rejected_or_reads_unchanged(controller, content, tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "damaged.npz"
    offset = data.draw(st.integers(0, len(content) - 1))
    file.write_bytes(content[:offset])
    with pytest.raises(InputError):
        read_controller(file)
    file.write_bytes(content[:offset] + bytes([content[offset] ^ 0xFF]) + content[offset + 1 :])
    try:
        loaded = read_controller(file).controller
    except InputError:
        return
    assert np.array_equal(loaded.weights, controller.weights)


def test_failed_write_preserves_existing_file(file, content):
    def interrupt_write():
        with open_atomic(file) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt_write()
    assert [path.read_bytes() for path in file.parent.iterdir()] == [content]


def test_write_archive_rejects_object_arrays(tmp_path):
    with pytest.raises(ValueError, match="pickle"):
        write_archive(tmp_path / "a.npz", "checkpoint", {}, {"state": np.array([{}])})
