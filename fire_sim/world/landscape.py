"""Landscapes: maps of fuel and elevation, supplied or randomly generated."""

import reprlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PositiveInt

from fire_sim.core.validation import InputError, Settings
from fire_sim.world.fuels import FUELS, LITTER, MAX_FUELS, Fuel, group_by_class
from fire_sim.world.optional_fields import create_optional_field

NO_DATA = 255
MAX_SIDE = 10_000
_HILL_WIDTH_IN_PATCHES = 4
"""The ratio of the width of a hill to that of a patch of trees."""
_ROAD_OFFSETS, _RIVER_OFFSETS = (0.08, 0.16), (0.1, 0.3)
"""The range of the mean distance from the map's centre, as fractions of the map's size."""
_ROAD_AMPLITUDE, _RIVER_AMPLITUDE = 0.025, 0.05
"""The amplitude of the bends, as a fraction of the map's size."""


class Georeference(Settings):
    """The location of a grid of cells on the Earth."""

    shape: tuple[PositiveInt, PositiveInt]
    transform: tuple[float, float, float, float, float, float]
    """The affine map from (col, row) to (x, y), in rasterio's order."""
    crs: str | None = None
    """The coordinate reference system as WKT, if the source gave one."""


@dataclass(frozen=True, eq=False)
class Landscape:
    """A map, indexed by (row, col) with row 0 in the north.

    It takes arrays or nested lists, and keeps read-only copies. To change a map, make a new one:
    `dataclasses.replace(landscape, fuel=edited)`.
    """

    fuel: NDArray[np.uint8]
    """Each cell's index in `fuels`, or `NO_DATA`, which a masked cell becomes."""
    fuels: Mapping[str, Fuel] = field(default_factory=lambda: FUELS)
    cell_size_m: float = 10.0
    elevation_m: NDArray[np.floating[Any]] | None = None
    """It may be masked or NaN only where `fuel` has no data. Without it the map is flat."""
    north_deg: float = 0.0
    """Where true north lies, clockwise from the top of the map."""
    georeference: Georeference | None = None
    source_grid: Georeference | None = None
    """The grid of the source raster, if it was reprojected. Exports go back onto it."""
    values: NDArray[np.float32] | None = None
    """The value of each cell, where ordinary ground has value 1."""

    def __post_init__(self) -> None:
        if not isinstance(self.fuels, Mapping) or not all(
            isinstance(name, str) and isinstance(fuel, Fuel) for name, fuel in self.fuels.items()
        ):
            raise InputError(
                f"fuels must map each class name to its Fuel, as FUELS does, not {self.fuels!r:.80}"
            )
        if not 1 <= len(self.fuels) <= MAX_FUELS:
            raise InputError(f"fuels must have 1 to {MAX_FUELS} classes, not {len(self.fuels)}")
        if not (isinstance(self.cell_size_m, Real) and 0.1 <= self.cell_size_m <= 10_000):
            raise InputError(f"cell_size_m must be from 0.1 to 10,000, not {self.cell_size_m!r}")
        if not (isinstance(self.north_deg, Real) and -360 <= self.north_deg <= 360):
            raise InputError(f"north_deg must be from -360 to 360, not {self.north_deg!r}")
        for name, value in ("georeference", self.georeference), ("source_grid", self.source_grid):
            if not isinstance(value, Georeference | None):
                raise InputError(f"{name} must be a Georeference or None, not {value!r:.80}")
        fuel = _validate_fuel(self.fuel, len(self.fuels))
        if self.georeference and self.georeference.shape != fuel.shape:
            raise InputError(
                f"georeference must have fuel's shape {fuel.shape}, not {self.georeference.shape}"
            )
        # Derived data is cached by landscape, so a later mutation would be ignored.
        object.__setattr__(self, "fuel", fuel)
        object.__setattr__(self, "fuels", MappingProxyType(dict(self.fuels)))
        if self.elevation_m is not None:
            object.__setattr__(self, "elevation_m", _validate_elevation(self.elevation_m, fuel))
        if self.values is not None:
            object.__setattr__(self, "values", _validate_values(self.values, fuel.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the constructor arguments, so that the copy is also read-only."""
        return Landscape, tuple((vars(self) | {"fuels": dict(self.fuels)}).values())

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self.fuel.shape
        return rows, cols

    @property
    def has_roads(self) -> bool:
        roads = [index for index, fuel in enumerate(self.fuels.values()) if fuel.road]
        return any((self.fuel == road).any() for road in roads)

    def compute_burnable_mask(self) -> NDArray[np.bool_]:
        """Return a mask of the cells whose fuel can burn."""
        is_burnable = np.zeros(256, bool)
        is_burnable[: len(self.fuels)] = [fuel.spread > 0 for fuel in self.fuels.values()]
        return is_burnable[self.fuel]

    def compute_exterior_mask(self) -> NDArray[np.bool_]:
        """Return a mask of the no-data cells that are connected to the map's edge."""
        missing = np.asarray(self.fuel == NO_DATA)
        if not missing.any():
            return missing
        from scipy import ndimage

        regions, _ = ndimage.label(np.pad(missing, 1, constant_values=True))
        return np.asarray(regions[1:-1, 1:-1] == regions[0, 0])

    def count_cells_by_class(self) -> dict[str, int]:
        """Return the cell count of each fuel class, including its fuel types."""
        return {
            name: int(np.isin(self.fuel, members, kind="table").sum())
            for name, members in group_by_class(self.fuels).items()
        }

    def count_cells_by_type(self, class_name: str | None = None) -> dict[str, int]:
        """Return the cell count of each fuel type, largest first, optionally for one class."""
        counts: Counter[str] = Counter()
        members = (
            group_by_class(self.fuels).get(class_name, []) if class_name else range(len(self.fuels))
        )
        for index, fuel in enumerate(self.fuels.values()):
            if fuel.fuel_type and index in members:
                counts[fuel.fuel_type.name] += int(np.count_nonzero(self.fuel == index))
        return dict((+counts).most_common())


def _convert_to_matrix(data: ArrayLike, dtype_kinds: str, name: str) -> NDArray[Any]:
    """Return the argument `name` as a two-dimensional array with one of `dtype_kinds`."""
    elements = "numbers" if "f" in dtype_kinds else "integers"
    requirement = f"{name} must be a two-dimensional array of {elements}"
    try:
        array = np.asarray(data)
    except TypeError, ValueError:
        raise InputError(f"{requirement}, not {reprlib.repr(data)}") from None
    if array.ndim != 2 or array.dtype.kind not in dtype_kinds:
        raise InputError(f"{requirement}, not {array.dtype} with shape {array.shape}")
    return array


def _validate_fuel(data: ArrayLike, class_count: int) -> NDArray[np.uint8]:
    """Validate a fuel map and return a read-only copy, with masked cells set to `NO_DATA`."""
    codes = _convert_to_matrix(data, "iu", "fuel")
    if not 1 <= min(codes.shape) <= max(codes.shape) <= MAX_SIDE:
        raise InputError(f"fuel must have 1 to {MAX_SIDE:,} rows and columns, not {codes.shape}")
    if np.ma.is_masked(data):
        codes = np.where(np.ma.getmask(data), np.uint8(NO_DATA), codes)
    if (invalid := (codes < 0) | ((codes >= class_count) & (codes != NO_DATA))).any():
        raise InputError(
            f"fuel cells must be 0 to {class_count - 1}, or {NO_DATA} for no data, "
            f"not {codes[invalid][0]}"
        )
    fuel = codes.astype(np.uint8, order="C")
    fuel.flags.writeable = False
    return fuel


def _validate_elevation(data: ArrayLike, fuel: NDArray[np.uint8]) -> NDArray[np.floating[Any]]:
    """Validate an elevation map and return a read-only copy, with gaps set to the nearest value."""
    heights = _convert_to_matrix(data, "iuf", "elevation_m")
    if heights.shape != fuel.shape:
        raise InputError(f"elevation_m must have fuel's shape {fuel.shape}, not {heights.shape}")
    heights = heights.astype(np.result_type(heights, np.float32), order="C")
    gaps = np.isnan(heights) | np.ma.getmask(data)
    if gaps.any():
        from scipy import ndimage

        if len(invalid := np.argwhere(gaps & (fuel != NO_DATA))):
            row, col = invalid[0]
            raise InputError(
                f"elevation_m is masked or NaN at row {row}, col {col}, where fuel has data; "
                "fill its gaps, as `esp-fire import` does"
            )
        nearest = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
        heights = heights[tuple(nearest)]
    if not -1e5 < heights.min() <= heights.max() < 1e5:
        raise InputError(
            "elevation_m must be finite and within 100 km of 0 in every cell, "
            f"but ranges from {heights.min():g} to {heights.max():g}"
        )
    heights.flags.writeable = False
    return heights


def _validate_values(data: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Validate a value map and return a read-only copy, with masked cells set to 1."""
    values = _convert_to_matrix(data, "iuf", "values")
    if values.shape != shape:
        raise InputError(f"values must have fuel's shape {shape}, not {values.shape}")
    values = np.where(np.ma.getmask(data), 1, values)
    if len(invalid := np.argwhere(~((values >= 0) & (values <= 1e9)))):
        row, col = invalid[0]
        raise InputError(
            f"values has {values[row, col]:g} at row {row}, col {col}; expected 0 to 1e9"
        )
    values = values.astype(np.float32, order="C")
    values.flags.writeable = False
    return values


class RandomLandscape(Settings):
    """A square of grass with patches of trees and lakes, sampled for each incident."""

    size: int = Field(128, ge=1, le=MAX_SIDE)
    cell_size_m: float = Field(10.0, ge=0.1, le=10_000)
    trees: float = Field(0.45, ge=0, le=1)
    """The fraction of the map covered by trees."""
    water: float = Field(0.04, ge=0, le=1)
    """The fraction of the map covered by water."""
    patch_cells: float = Field(10.0, ge=1, le=1000)
    """The typical width of a patch of trees."""
    steep_slope: float = Field(0.0, ge=0, le=2)
    """The slope, in rise over run, that the steepest fifth of its hills exceeds. 0 is flat."""
    road: bool = False
    """Whether a curved road crosses the map, about a tenth of `size` from its centre."""
    river_width_cells: int = create_optional_field(0, ge=0, le=100)
    """The width of a curved river that crosses the map, or 0 for none. Only a road bridges it."""
    bare: float = create_optional_field(0.0, ge=0, le=1)
    """The fraction of the vegetation that patches of bare ground replace."""
    litter: float = create_optional_field(0.0, ge=0, le=1)
    """The fraction of the grass and trees that patches of slow-burning leaf litter replace."""
    fuels: tuple[tuple[str, Fuel], ...] = ()
    """Fuel classes, by name, that replace the built-in ones."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size

    @property
    def has_roads(self) -> bool:
        return self.road

    def sample_landscape(self, rng: np.random.Generator) -> Landscape:
        """Return a landscape sampled with `rng`."""
        fuels = FUELS | ({"litter": LITTER} if self.litter else {}) | dict(self.fuels)
        names = list(fuels)
        fuel = np.full(self.shape, names.index("grass"), np.uint8, order="F")  # like the fields
        # Water overwrites trees and grass equally, so increase the tree fraction to compensate.
        tree_fraction = self.trees / max(1 - self.water, 1e-9)
        for name, fraction in ("trees", tree_fraction), ("water", self.water):
            if fraction > 0:
                # Arithmetic is much faster than assigning through the mask.
                fuel += self._sample_patches(rng, fraction).view(np.uint8) * (
                    names.index(name) - fuel
                )
        if self.road:
            fuel[self._sample_curve(rng, _ROAD_OFFSETS, _ROAD_AMPLITUDE, 1)] = names.index("road")
        heights = self._sample_elevation(rng) if self.steep_slope and self.size > 2 else None
        # These are sampled last, so that enabling one leaves the rest of a seed's map unchanged.
        for name, fraction in ("litter", self.litter), ("bare", self.bare):
            if fraction > 0:
                is_vegetation = (fuel != names.index("water")) & (fuel != names.index("road"))
                fuel[self._sample_patches(rng, fraction) & is_vegetation] = names.index(name)
        if self.river_width_cells:
            river = self._sample_curve(
                rng, _RIVER_OFFSETS, _RIVER_AMPLITUDE, self.river_width_cells
            )
            is_bridge = fuel[river] == names.index("road")
            fuel[river] = np.where(is_bridge, fuel[river], names.index("water"))
        return Landscape(fuel, fuels, self.cell_size_m, heights)

    def _sample_field(self, rng: np.random.Generator, width_cells: float) -> NDArray[np.float32]:
        from fire_sim.world.smooth_fields import (
            sample_smooth_field,  # deferred, as it imports numba
        )

        return sample_smooth_field(rng, self.size, width_cells)

    def _sample_elevation(self, rng: np.random.Generator) -> NDArray[np.float32]:
        """Return random elevations in metres, whose 80th percentile of slope is `steep_slope`."""
        field = self._sample_field(rng, _HILL_WIDTH_IN_PATCHES * self.patch_cells)
        east = field[1:-1:3, 2::3] - field[1:-1:3, :-2:3]
        south = field[2::3, 1:-1:3] - field[:-2:3, 1:-1:3]
        reference_slope = np.quantile(np.hypot(east, south), 0.8) / 2
        return np.asarray(field * np.float32(self.steep_slope * self.cell_size_m / reference_slope))

    def _sample_curve(
        self,
        rng: np.random.Generator,
        offset_range: tuple[float, float],
        amplitude: float,
        width_cells: int,
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return the rows and columns of a sinusoid that crosses the map at a random bearing.

        Its distance from the centre is sampled from `offset_range`. That range and `amplitude` are
        fractions of `size`. It widens away from the centre, to `width_cells`.
        """
        bearing, phase = rng.uniform(0, 2 * np.pi, 2)
        along = np.arange(-self.size, self.size, 0.7)
        bends = amplitude * np.sin(phase + along * 4 * np.pi / self.size)
        across = self.size * (rng.uniform(*offset_range) + bends)
        across = across + np.linspace(0, width_cells - 1, 2 * width_cells - 1)[:, None]
        points = (along + 1j * across) * np.exp(1j * bearing) + (1 + 1j) * self.size / 2
        cells = np.floor([points.real, points.imag]).astype(np.intp)
        rows, cols = cells[:, ((cells >= 0) & (cells < self.size)).all(axis=0)]
        return rows, cols

    def _sample_patches(self, rng: np.random.Generator, fraction: float) -> NDArray[np.bool_]:
        """Return a mask of the lowest `fraction` of a smooth random field."""
        field = self._sample_field(rng, self.patch_cells)
        sample = field[::3, ::3].ravel("K")
        rank = int(fraction * sample.size)
        threshold = np.partition(sample, rank)[rank] if rank < sample.size else np.inf
        return np.asarray(field < threshold)
