"""Settings of the optional incident features: villages, embers and forecast error."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from fire_sim.core.validation import Settings


def _validate_positive_range(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1] <= 10_000:
        raise ValueError(
            f"expected (minimum, maximum) with 0 < minimum <= maximum <= 10000, got {bounds}"
        )
    return bounds


PositiveRange = Annotated[tuple[float, float], AfterValidator(_validate_positive_range)]


class Villages(Settings):
    """Clusters of houses, sampled for each fire. A house is a fuel cell with a higher value."""

    clusters: tuple[int, int] = (1, 3)
    """The minimum and maximum number of clusters."""
    cells: int = Field(60, ge=1, le=10_000)
    """The total number of house cells in all clusters."""
    worth: float = Field(100.0, ge=0, le=1e9)
    """The value of each house cell. An ordinary cell has the value 1."""
    distance_cells: PositiveRange = (15, 50)
    """The minimum and maximum distance from the ignition to a cluster."""
    scatter_deg: float = Field(35.0, ge=0, le=360)
    """The standard deviation of a cluster's bearing from the downwind direction."""

    @model_validator(mode="after")
    def _validate_clusters(self) -> Self:
        if not 1 <= self.clusters[0] <= self.clusters[1] <= min(self.cells, 100):
            raise ValueError(
                "clusters must be (minimum, maximum) with 1 <= minimum <= maximum <= "
                f"min(cells, 100), got clusters={self.clusters} and cells={self.cells}"
            )
        return self


class Embers(Settings):
    """Embers that burning cells emit and that start spot fires."""

    chance: float = Field(0.002, gt=0, le=1)
    """The probability that a cell of trees emits an ember, per 1,000 kW/m of intensity."""
    distance_m: float = Field(100.0, gt=0, le=10_000)
    """The median flight distance downwind, in a wind of 20 km/h and at 10,000 kW/m."""


class ForecastError(Settings):
    """The error of forecasts. It is sampled once for each fire, and crews cannot observe it."""

    rate_sigma: float = Field(0.3, ge=0, le=1)
    """The sigma of the log-normal factor on the rate of spread."""
    bearing_deg: float = Field(15.0, ge=0, le=180)
    """The standard deviation of the error in the wind's bearing."""
