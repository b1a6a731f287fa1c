"""The parameters of a custom fuel model for Rothermel's surface fire."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from fire_sim.core.validation import Settings

_Load = Annotated[float, Field(ge=0, le=100)]
_SurfaceAreaRatio = Annotated[float, Field(ge=0, le=50_000)]
_HeatContent = Annotated[float, Field(ge=5000, le=50_000)]


class FuelBed(Settings):
    """A fuel bed, in SI units."""

    loads_kg_per_m2: tuple[_Load, _Load, _Load, _Load, _Load]
    """The oven-dry loads of 1, 10 and 100 hour dead fuel, and of live herbaceous and woody fuel."""
    surface_area_ratios_per_m: tuple[_SurfaceAreaRatio, _SurfaceAreaRatio, _SurfaceAreaRatio]
    """The surface-area-to-volume ratios of 1 hour, live herbaceous and live woody fuel."""
    depth_m: float = Field(gt=0, le=10)
    extinction_moisture_percent: float = Field(ge=2, le=100)
    """The dead fuel moisture at which fire stops spreading."""
    heat_contents_kj_per_kg: tuple[_HeatContent, _HeatContent] = (18_622.0, 18_622.0)
    """The heat content of dead fuel and of live fuel."""
    is_dynamic: bool = False
    """Whether herbaceous load becomes dead load as its moisture falls from 120% to 30%."""

    @model_validator(mode="after")
    def _validate_surface_area_ratios(self) -> Self:
        loads = self.loads_kg_per_m2[0], *self.loads_kg_per_m2[3:]
        for index, load in enumerate(loads):
            if load and not self.surface_area_ratios_per_m[index]:
                raise ValueError(
                    f"surface_area_ratios_per_m[{index}] must be positive for a load of "
                    f"{load:g} kg/m2, got 0"
                )
        return self
