"""Outputs are written atomically, and never overwrite an input or a file of another type."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import esp_fire
from esp_fire.cli import main
from esp_fire.runs.run_directory import lock_directory
from fire_sim import InputError, render, simulate
from fire_sim.core.files import write_text

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[2]
SIMULATE = "simulate --size 21 --minutes 5"
OUTPUTS_BY_COMMAND = {
    "evaluate none --fires 1 --threads 1 --csv a.csv": ["a.csv"],
    "replay none --out a.svg": ["a.svg"],
    f"{SIMULATE} --out a.gif": ["a.gif"],
    f"{SIMULATE} --out a.pdf": ["a.pdf"],
    f"{SIMULATE} --arrival a.npy": ["a.npy"],
    f"{SIMULATE} --arrival a.tif": ["a.tif"],
    f"{SIMULATE} --runs 2 --probability a.npy": ["a.npy", "a.png"],
    "export flank --out .": ["firelines.geojson", "subgoals.geojson", "final_state.tif"],
}


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def forbid_sampling(monkeypatch):
    monkeypatch.setattr(
        "fire_sim.RandomLandscape.sample_landscape",
        lambda *_: pytest.fail("a landscape was sampled"),
    )


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def simulate_full_disk(monkeypatch, successful_writes):
    remaining_writes = iter(range(successful_writes))

    def fsync(_):
        if next(remaining_writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


def write_unrelated_file(path):
    """Write a file in the format of `path` that is not an output of esp-fire."""
    if path.suffix == ".npy":
        np.save(path, np.full((3, 3), 120, np.float32))
    elif path.suffix in (".gif", ".png", ".pdf", ".tif"):
        Image.new("L", (3, 3)).save(path)
    elif path.suffix == ".geojson":
        path.write_text('{"features": [{"properties": {"name": "ignition"}}]}')
    else:
        path.write_text("WS,WD\n5,90\n")


@pytest.mark.usefixtures("forbid_sampling")
@pytest.mark.parametrize(
    ("command", "name"),
    [(command, name) for command in OUTPUTS_BY_COMMAND for name in OUTPUTS_BY_COMMAND[command]],
)
def test_unrelated_file_is_preserved_and_command_fails_early(command, name, capsys):
    write_unrelated_file(Path(name))
    before = read_all_files()
    assert main(command.split()) == 2
    assert f"{name} exists and is not" in capsys.readouterr().err
    assert read_all_files() == before


@pytest.mark.parametrize("command", OUTPUTS_BY_COMMAND)
def test_previous_output_is_replaced_atomically(command, monkeypatch, capsys):
    assert main(command.split()) == 0
    before = read_all_files()
    simulate_full_disk(monkeypatch, successful_writes=3 if command.startswith("export") else 0)
    assert main([*command.split(), "--seed", "1"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert read_all_files() == before


def test_input_file_is_preserved_even_if_it_has_the_output_type(capsys):
    assert main(["export", "flank", "--out", "."]) == 0
    Path("s.toml").write_text('[landscape]\nfuel = "final_state.tif"\nelevation = "link.tif"')
    Path("link.tif").symlink_to("arrival_min.tif")
    before = read_all_files()
    for command in "export none --out .", "simulate --arrival arrival_min.tif":
        assert main([*command.split(), "--scenario", "s.toml"]) == 2
        assert "is an input" in capsys.readouterr().err
    assert read_all_files() == before


def test_run_files_are_not_overwritten_by_other_outputs():
    shutil.copytree(TESTS / "samples/1/evolve", "run")
    before, controller = read_all_files(), esp_fire.load_controller("run")
    for name in "controller.npz", "metrics.csv", "config.toml", ".", "config.toml/a.csv":
        assert main(["evaluate", "run", "--fires", "1", "--csv", f"run/{name}"]) == 2
    for name in "checkpoint.npz", "scenario.npz", "metrics.csv":
        with pytest.raises(InputError, match="not a controller file"):
            esp_fire.save_controller(controller, f"run/{name}")
    assert read_all_files() == before


def test_save_picture_preserves_unrelated_image():
    write_unrelated_file(Path("a.png"))
    with pytest.raises(InputError, match="not a PNG picture"):
        render.save_picture(simulate(minutes=1), "a.png")


def test_symlink_and_pipe_are_written_through():
    Path("link").symlink_to("target")
    write_text(Path("link"), "text")
    assert (Path("link").is_symlink(), Path("target").read_text()) == (True, "text")
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert main(["evaluate", "none", "--fires", "1", "--csv", "pipe"]) == 0
        assert pipe.read().startswith(b"fire,outcome")


@pytest.mark.parametrize("error_code", [errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP])
def test_missing_lock_support_is_reported(error_code, monkeypatch):
    def flock(*_):
        raise OSError(error_code, os.strerror(error_code))

    monkeypatch.setattr("fcntl.flock", flock)
    with (
        pytest.raises(InputError, match=r"cannot be locked.*network file systems"),
        lock_directory(Path()),
    ):
        pass
