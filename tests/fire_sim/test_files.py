"""Concurrent and interrupted atomic writes."""

import subprocess
import sys

from fire_sim.core.files import open_atomic, write_text


def test_concurrent_writers_do_not_share_temporary_file(tmp_path):
    path = tmp_path / "output"
    with open_atomic(path) as first:
        first.write(b"first")
        first.flush()
        write_text(path, "the second writer")
        assert path.read_text() == "the second writer"
    assert [file.read_text() for file in tmp_path.iterdir()] == ["first"]


def test_write_deletes_temporary_file_of_killed_writer(tmp_path):
    program = (
        "import os, pathlib, sys; from fire_sim.core.files import open_atomic\n"
        "with open_atomic(pathlib.Path(sys.argv[1])): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "output"], check=True)
    assert len(list(tmp_path.glob(".*.partial"))) == 1
    write_text(tmp_path / "output", "complete")
    assert [file.name for file in tmp_path.iterdir()] == ["output"]


def test_file_name_can_have_maximum_length(tmp_path):
    write_text(path := tmp_path / ("x" * 255), "content")
    assert path.read_text() == "content"
