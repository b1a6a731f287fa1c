import csv

import pytest

from esp_fire.study import Study
from esp_fire.study.reporting import report


@pytest.fixture
def create_study():
    """Return a factory for a study of ESP and a script that runs in under a second."""

    def create(**overrides):
        study = {
            "seeds": 2,
            "fires": 6,
            "baseline": "flank",
            "grid": {"scenario": "pair"},
            "settings": {"controllers": 16, "fires": 2, "validation_fires": 3},
            "methods": {"ESP": {"esp": {"population": 8}}, "flank": {}},
        }
        return Study.parse(study | overrides)

    return create


@pytest.fixture
def no_figures(monkeypatch):
    """Skip the figures, which take most of a small study's time."""
    monkeypatch.setattr(report, "plot_figures", lambda _: {})
    monkeypatch.setattr(report, "plot_example_fires", lambda _: [])


@pytest.fixture
def read_csv():
    """Return a function that reads a study's CSV file without its timing columns."""

    def read_rows(directory, name="results.csv"):
        with (directory / name).open(newline="", encoding="utf-8") as file:
            return [
                {key: value for key, value in row.items() if "seconds" not in key}
                for row in csv.DictReader(file)
            ]

    return read_rows
