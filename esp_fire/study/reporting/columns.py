"""The columns of tables: those that identify a group, and the format of each measure."""

import math
from typing import NamedTuple

from esp_fire.study.reporting.formats import escape_csv_formula
from esp_fire.study.reporting.statistics import Interval
from esp_fire.study.settings import TEST_SCENARIO_AXIS, GridPoint

type CsvRow = list[object]


def get_key_header(axes: list[str]) -> list[str]:
    """Return the names of the CSV columns that identify a group on a grid with `axes`."""
    unprefixed = "scenario", TEST_SCENARIO_AXIS
    return ["method", *(axis if axis in unprefixed else f"grid_{axis}" for axis in axes)]


def get_key_cells(axes: list[str], method: str, point: GridPoint) -> CsvRow:
    """Return the cells under `get_key_header(axes)` for `method` at `point`."""
    return [escape_csv_formula(value) for value in (method, *map(point.get, axes))]


class Column(NamedTuple):
    """The display format of one measure."""

    heading: str
    format_spec: str
    scale: float = 1

    def format_number(self, value: float) -> str:
        """Return `value * scale` as text, or an empty string if `value` is not finite."""
        return f"{value * self.scale:{self.format_spec}}" if math.isfinite(value) else ""

    def format_interval(self, interval: Interval) -> str:
        """Return `ESTIMATE (LOW, HIGH)`, without the bounds if they are unknown or equal."""
        estimate, low, high = map(self.format_number, interval)
        return f"{estimate} ({low}, {high})" if low and low != high else estimate


COLUMNS = {
    "contained": Column("Contained, %", ".1f", 100),
    "burnt_ha": Column("Burnt, ha", ".2f"),
    "line_m": Column("Line, m", ".0f"),
    "crews_lost": Column("Crews lost per fire", ".3f"),
    "reward": Column("Reward", "z.3f"),
    "final_reward": Column("Final training reward", "z.3f"),
    "episodes": Column("Episodes", ".0f"),
    "cpu_seconds": Column("CPU, s", ".1f"),
    "contained_difference": Column("Contained, points", "+z.1f", 100),
    "damage_ratio": Column("Damage ratio", ".3f"),
    "burnt_ha_difference": Column("Burnt, ha", "+z.2f"),
    "line_m_difference": Column("Line, m", "+z.0f"),
    "crews_lost_difference": Column("Crews lost per fire", "+z.3f"),
    "reward_difference": Column("Reward", "+z.3f"),
    "loss": Column("Loss", ".0f"),
    "loss_ratio": Column("Loss ratio", ".3f"),
    "values_lost": Column("Values lost", ".0f"),
    "spot_fires": Column("Spot fires", ".2f"),
}
