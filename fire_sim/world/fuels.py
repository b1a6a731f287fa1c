"""Fuel classes: the fire behaviour and cutting speed of each type of ground."""

from collections.abc import Mapping

from pydantic import Field

from fire_sim.core.validation import Settings
from fire_sim.world.fuel_types import FuelType
from fire_sim.world.optional_fields import create_optional_field

MAX_FUELS = 250
SURFACE_SPOTTING_KW_PER_M = 1730.0
"""500 Btu/ft/s, or flames of about 8 ft, from which US suppression guidance expects spotting."""


class Fuel(Settings):
    """A fuel class. Rates are relative to grass."""

    spread: float = Field(1.0, ge=0, le=10)
    """Speed of a fire through this fuel. At 0 it does not burn, and is a barrier to fire."""
    threshold: float = Field(1.0, ge=0.05, le=20)
    """Heat needed to ignite a cell."""
    burn_time: float = Field(1.0, ge=0.05, le=50)
    """How long a cell burns."""
    cutting: float = Field(1.0, ge=0.02, le=4)
    """Speed at which a crew cuts fireline."""
    drivable: bool = True
    """Whether crews can enter it."""
    road: bool = False
    """Whether crews drive on it at their speed for roads, however steep it is."""
    embers: float = Field(0.0, ge=0, le=10)
    """The rate at which it emits embers, relative to trees."""
    ember_threshold_kw_per_m: float = create_optional_field(0.0, ge=0, le=1e6)
    """The head intensity below which it emits no embers."""
    colour: str = Field("#b9a98c", pattern="^#[0-9a-fA-F]{6}$")
    """The colour of the fuel in figures."""
    fuel_type: FuelType | None = None
    """A real type, which sets its rates and shape. `spread` then only says whether it burns."""


FUELS = {
    "grass": Fuel(embers=0.1, ember_threshold_kw_per_m=SURFACE_SPOTTING_KW_PER_M, colour="#dbe3a5"),
    "shrub": Fuel(
        spread=0.75,
        threshold=1.5,
        burn_time=1.6,
        cutting=0.7,
        embers=0.5,
        ember_threshold_kw_per_m=SURFACE_SPOTTING_KW_PER_M,
        colour="#a8c287",
    ),
    "trees": Fuel(
        spread=0.5, threshold=2.0, burn_time=2.5, cutting=0.5, embers=1, colour="#6b9e78"
    ),
    "water": Fuel(spread=0, drivable=False, colour="#8fc3e8"),
    "bare": Fuel(spread=0, colour="#d5d0c8"),
    "road": Fuel(spread=0, road=True, colour="#c29560"),
}
LITTER = Fuel(spread=0.15, cutting=0.8, colour="#c4b27a")
"""The slow fuel of generated maps."""


def group_by_class(fuels: Mapping[str, Fuel]) -> dict[str, list[int]]:
    """Return the indices of `fuels` by class name. A fuel type joins the class of its colour."""
    class_by_colour = {fuel.colour: name for name, fuel in FUELS.items()}
    indices: dict[str, list[int]] = {}
    for index, (name, fuel) in enumerate(fuels.items()):
        class_name = class_by_colour.get(fuel.colour, name) if fuel.fuel_type else name
        indices.setdefault(class_name, []).append(index)
    return indices
