"""The `Scenario` model, which defines a distribution of incidents."""

import reprlib
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, InstanceOf, model_validator

from fire_sim.core.validation import InputError, Settings, normalise_keys
from fire_sim.crews.kinds import Crew
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.scenarios.incident_settings import Embers, ForecastError, PositiveRange, Villages
from fire_sim.world.landscape import Landscape, RandomLandscape
from fire_sim.world.weather import RandomWeather, Weather

MAX_FIRES = 16
MAX_BURNING_CELLS = 250_000
MIN_PACE_SCALE, MAX_PACE_SCALE = 0.05, 4
"""The bounds of the factor that a curriculum may apply to the speed of fires."""
_DEFAULT_PACE_SPREAD = 0.2
_DEFAULT_CUTTING_M_PER_MIN = 24.0
_DEFAULT_FIRE_SPACING_CELLS = (25, 60)
DOZER = Crew()
_OPTIONAL_FEATURE_DEFAULTS = {
    "villages": None,
    "fires": 1,
    "embers": None,
    "breaches": False,
    "team": (),
    "forecast_error": None,
}
_THESIS_FIXED_SETTINGS = {
    "weather": (Weather(),),
    "wind_shift_deg": None,
    "burning": (),
    "pace": None,
    "dispatch_min": None,
    **_OPTIONAL_FEATURE_DEFAULTS,
    "noise": 0,
    "cutting_m_per_min": _DEFAULT_CUTTING_M_PER_MIN,
}


class Scenario(Settings):
    """A distribution of incidents. It contains all of its data and refers to no file."""

    name: str = "custom"
    landscape: InstanceOf[Landscape] | RandomLandscape = RandomLandscape()
    weather: tuple[Weather, ...] | RandomWeather = RandomWeather()
    """A timeline from ignition whose last entry persists, or ranges sampled for each fire."""
    wind_shift_deg: tuple[float, float] | None = None
    """The minimum and maximum angle of an unforecast wind shift after dispatch."""
    ignition: tuple[int, int] | Literal["centre", "random"] = "centre"
    """The ignition's (row, col). Random ignitions use separate regions for training and tests."""
    burning: tuple[tuple[int, int], ...] = Field((), max_length=MAX_BURNING_CELLS, repr=False)
    """Each additional (row, col) that ignites at minute 0. Random ignitions ignore these."""
    many_ignitions: bool = False
    """Whether training and tests use random ignitions, leaving `ignition` for single fires."""
    crews: int = Field(1, ge=0, le=MAX_CREWS)
    team: tuple[Crew, ...] = Field((), max_length=MAX_CREWS)
    """The crews, by default dozers that arrive together. It repeats if `crews` is larger."""
    dispatch_min: float | None = Field(None, gt=0, le=100_000)
    """The minutes from ignition to dispatch on the weather's clock. Overrides `dispatch_cells`."""
    dispatch_cells: int = Field(100, ge=1, le=1_000_000)
    """The number of ignited cells when crews arrive."""
    pace: float | None = Field(None, ge=0.005, le=20)
    """The ratio of head speed to cutting speed in grass. If unset, spread rates are physical."""
    pace_spread: float = Field(_DEFAULT_PACE_SPREAD, ge=0, le=0.9)
    """Each fire's pace is sampled uniformly within this fraction of `pace`."""
    noise: float = Field(0.3, ge=0, le=1)
    """The sigma of the log-normal noise on each cell's threshold."""
    cutting_m_per_min: float = Field(_DEFAULT_CUTTING_M_PER_MIN, ge=0.5, le=1000)
    """One crew's cutting speed in grass."""
    rules: Literal["standard", "thesis"] = "standard"
    villages: Villages | None = None
    fires: int = Field(1, ge=1, le=MAX_FIRES)
    """The number of simultaneous fires. The others ignite later, at random around the first."""
    fire_spacing_cells: PositiveRange = _DEFAULT_FIRE_SPACING_CELLS
    """The minimum distance between any two fires, and the maximum distance from the first."""
    embers: Embers | None = None
    breaches: bool = False
    """Whether fire crosses a line that is too narrow for its flames."""
    forecast_error: ForecastError | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_crews_to_team_size(cls, value: Any) -> Any:
        return _add_default_crew_count(value) if isinstance(value, Mapping) else value

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied. A new `team` also sets `crews`."""
        return super().replace(**_add_default_crew_count(changes))

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if isinstance(self.weather, tuple):
            start_minutes = [weather.start_min for weather in self.weather]
            if start_minutes[:1] != [0] or sorted(set(start_minutes)) != start_minutes:
                raise ValueError(
                    "weather must start at minute 0 with strictly increasing start_min, "
                    f"got {reprlib.repr(start_minutes)}"
                )
        rows, cols = self.landscape.shape
        fixed_ignitions = (self.ignition,) if isinstance(self.ignition, tuple) else ()
        crew_positions = [crew.place for crew in self.team if isinstance(crew.place, tuple)]
        for name, positions in (
            ("ignition", fixed_ignitions),
            ("burning cell", self.burning),
            ("place", crew_positions),
        ):
            for row, col in positions:
                if not (0 <= row < rows and 0 <= col < cols):
                    raise ValueError(f"{name} {row, col} is off the {rows} x {cols} map")
        min_shift, max_shift = self.wind_shift_deg or (0, 0)
        if not 0 <= min_shift <= max_shift <= 180:
            raise ValueError(
                "wind_shift_deg must be (minimum, maximum) with 0 <= minimum <= maximum <= 180, "
                f"got {self.wind_shift_deg}"
            )
        if self.pace is None and self.pace_spread not in (0, _DEFAULT_PACE_SPREAD):
            raise ValueError(f"pace_spread={self.pace_spread} has no effect unless pace is set")
        if self.fires == 1 and self.fire_spacing_cells != _DEFAULT_FIRE_SPACING_CELLS:
            raise ValueError(
                f"fire_spacing_cells={self.fire_spacing_cells} has no effect with fires=1"
            )
        return self

    @model_validator(mode="after")
    def _validate_crew_positions(self) -> Self:
        landscape = self.landscape
        for number, crew in enumerate(self.team, 1):
            if crew.place == "road" and not landscape.has_roads:
                raise ValueError(f"crew {number} of the team arrives by road, and the map has none")
            if isinstance(crew.place, tuple) and isinstance(landscape, Landscape):
                fuel_name = dict(enumerate(landscape.fuels)).get(landscape.fuel[crew.place])
                if fuel_name is None or not landscape.fuels[fuel_name].drivable:
                    raise ValueError(
                        f"crew {number} of the team arrives at {crew.place} in "
                        f"{fuel_name or 'a cell with no data'}, which crews cannot enter"
                    )
        return self

    @model_validator(mode="after")
    def _validate_thesis_settings(self) -> Self:
        if self.rules == "thesis":
            if self.crews != 1 or min(self.landscape.shape) < 7:
                raise ValueError(
                    "the thesis task requires crews=1 and a map of at least 7 x 7, "
                    f"got crews={self.crews} and shape {self.landscape.shape}"
                )
            for name, expected in _THESIS_FIXED_SETTINGS.items():
                if getattr(self, name) != expected:
                    raise ValueError(
                        f"the thesis's rules fix {name} at {expected!r}, got "
                        f"{reprlib.repr(getattr(self, name))}; start from the scenario thesis-10 "
                        f"and leave {name} unchanged"
                    )
        return self

    @property
    def has_random_ignitions(self) -> bool:
        """Whether ignitions are sampled instead of taken from `ignition` and `burning`."""
        return self.many_ignitions or self.ignition == "random"

    @property
    def needs_extra_inputs(self) -> bool:
        """Whether there are values at risk, several fires, embers, breaches or a custom team."""
        has_values = isinstance(self.landscape, Landscape) and self.landscape.values is not None
        names = _OPTIONAL_FEATURE_DEFAULTS.keys() - {"forecast_error"}
        return has_values or any(
            getattr(self, name) != _OPTIONAL_FEATURE_DEFAULTS[name] for name in names
        )

    @property
    def has_multiple_fires(self) -> bool:
        """Whether more than one fire can be uncontained at the same time."""
        return bool(self.fires > 1 or self.embers or self.breaches)

    def list_crews(self) -> list[Crew]:
        """Return the settings of each of the `crews` crews, repeating `team` as needed."""
        team = self.team or (DOZER,)
        return [team[index % len(team)] for index in range(self.crews)]

    def require_crews(self) -> None:
        """Raise `InputError` if the scenario has no crews."""
        if self.crews == 0:
            raise InputError(f"{self.name} has no crews to control; set crews to at least 1")

    def with_fixed_ignition(self) -> Self:
        """Return the scenario with `many_ignitions` disabled, so that fires use `ignition`."""
        return self.replace(many_ignitions=False) if self.many_ignitions else self


def _add_default_crew_count(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with `crews` defaulting to the length of `team`, if there is one."""
    team = (values := normalise_keys(settings)).get("team")
    return {"crews": len(team)} | values if team and isinstance(team, list | tuple) else values
