"""The settings of one crew: its kind, its speeds, and its arrival position and time."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, model_validator

from fire_sim.core.validation import Settings, normalise_keys

_HAND_CREW_DEFAULTS = {
    "cutting": 1 / 3,
    "driving": 2.0,
    "road_driving": 16.0,
    "line_width_m": 1.0,
    "max_slope": 1.5,
    "slope_effect": 0.4,
}


class Crew(Settings):
    """The settings of one crew. Speeds are multiples of the scenario's `cutting_m_per_min`."""

    kind: Literal["dozer", "hand"] = "dozer"
    """Selects the defaults of the next six settings. The defaults shown are those of a dozer."""
    cutting: float = Field(1.0, ge=0.02, le=4)
    """The cutting speed in flat grass."""
    driving: float = Field(4.0, ge=0.02, le=20)
    """The off-road speed when not cutting."""
    road_driving: float = Field(8.0, ge=0.02, le=20)
    """The speed on a road."""
    line_width_m: float = Field(4.0, gt=0, le=100)
    """The width of the fireline in metres, which matters only if breaches are enabled."""
    max_slope: float = Field(0.75, gt=0, le=2.5)
    """The maximum off-road slope that the crew can enter, as rise over run."""
    slope_effect: float = Field(1.0, ge=0, le=1)
    """The factor applied to the slope before the dozer's cutting rate is looked up."""
    arrives_min: float = Field(0.0, ge=0, le=100_000)
    """The arrival time, in minutes after dispatch."""
    place: tuple[int, int] | Literal["fire", "road"] = "fire"
    """The arrival position: beside the fire, on a road that leads to it, or a (row, col)."""

    @model_validator(mode="before")
    @classmethod
    def _apply_kind_defaults(cls, values: Any) -> Any:
        is_hand_crew = isinstance(values, Mapping) and normalise_keys(values).get("kind") == "hand"
        return _HAND_CREW_DEFAULTS | normalise_keys(values) if is_hand_crew else values
