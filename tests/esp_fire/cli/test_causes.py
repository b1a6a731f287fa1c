"""`evaluate` and `replay` report the same causes, and `replay` writes pages."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from esp_fire.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_evaluate_and_replay_agree_on_the_cause_of_each_lost_fire(capsys):
    def run_command(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    command = "evaluate flank --scenario gale embers --fires 24"
    result = json.loads(run_command(f"{command} --csv fires.csv --json"))
    rows = list(csv.DictReader(Path("fires.csv").read_text().splitlines()))
    assert [bool(row["cause"]) for row in rows] == [
        row["outcome"] in ("escaped", "timeout") for row in rows
    ]
    lost_rows = [row for row in rows if row["cause"]]
    assert Counter(result["causes"]) == Counter(row["cause"] for row in lost_rows)
    for name, component in result["components"].items():
        expected = Counter(row["cause"] for row in lost_rows if row["component"] == name)
        assert Counter(component["causes"]) == expected
    assert "  lost by  " in run_command(command)

    run_command("evaluate flank --scenario gale --fires 12 --csv fires.csv")
    rows = csv.DictReader(Path("fires.csv").read_text().splitlines())
    row = next(row for row in rows if row["cause"])
    command = f"replay flank --scenario gale --fire {row['fire']} --minute 5 --out a.html --json"
    cause = json.loads(run_command(command))["causes"]["flank"]
    assert list(map(str, cause.values())) == [
        row[name] for name in ("cause", "cause_minute", "cause_row", "cause_col")
    ]
    assert Path("a.html").read_text("utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize("arguments", ["none " * 5, "none --worst 5"])
def test_page_of_five_panels_is_rejected(arguments, capsys):
    assert main(["replay", *arguments.split(), "--out", "a.html"]) == 2
    assert "at most 4 panels, got 5" in capsys.readouterr().err
