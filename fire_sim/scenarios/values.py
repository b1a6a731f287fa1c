"""Values at risk: the landscape's value layer, and villages sampled downwind of the ignition."""

from functools import lru_cache

import numpy as np

from fire_sim.core import grid
from fire_sim.jit import Array
from fire_sim.scenarios.incident_settings import Villages
from fire_sim.scenarios.initial_conditions import InitialConditions
from fire_sim.world.landscape import Landscape

MAX_ASSETS = 128
"""The maximum number of assets: the cells with the highest ratio of value to distance."""
MAX_EXPOSURE_DISTANCE_CELLS = 2
"""The value of an unburnable cell is added to the nearest fuel cell within this distance."""
_EMPTY_VALUES = np.zeros(0, np.float32), np.zeros(0, np.int32)


def build_values_at_risk(
    conditions: InitialConditions, villages: Villages | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return each cell's value minus 1, and the asset cells. Both are empty without values."""
    if conditions.landscape.values is None and not villages:
        return _EMPTY_VALUES
    excess_value, asset_cells = _compute_landscape_values(conditions.landscape)
    if villages:
        houses = _sample_house_cells(conditions, villages, rng)
        excess_value = excess_value.copy()
        excess_value[houses] = villages.worth - 1
        asset_cells = np.union1d(asset_cells, houses)
    asset_cells = asset_cells[excess_value[asset_cells] > 0]
    rows, cols = np.subtract(
        np.divmod(asset_cells, conditions.terrain.stride), np.c_[list(conditions.ignition)] + 1
    )
    ranking = np.argsort((1 + np.hypot(rows, cols)) / excess_value[asset_cells], kind="stable")
    return excess_value, asset_cells[ranking[:MAX_ASSETS]].astype(np.int32)


@lru_cache(2)
def _compute_landscape_values(landscape: Landscape) -> tuple[Array, Array]:
    """Return each cell's value minus 1 from `landscape.values`, and the cells where it is > 0."""
    rows, cols = landscape.shape
    excess_value = np.zeros((rows + 2) * (cols + 2), np.float32)
    if landscape.values is None:
        return excess_value, _EMPTY_VALUES[1]
    from scipy import ndimage

    burnable = landscape.compute_burnable_mask()
    excess_value_map = grid.view_as_map(excess_value, cols + 2)
    excess_value_map[burnable] = landscape.values[burnable] - 1
    fuel_distances, (nearest_rows, nearest_cols) = ndimage.distance_transform_edt(
        ~burnable, return_indices=True
    )
    exposed = ~burnable & (fuel_distances <= MAX_EXPOSURE_DISTANCE_CELLS) & (landscape.values > 1)
    np.add.at(
        excess_value_map,
        (nearest_rows[exposed], nearest_cols[exposed]),
        landscape.values[exposed] - 1,
    )
    return excess_value, np.flatnonzero(excess_value > 0)


def _sample_house_cells(
    conditions: InitialConditions, villages: Villages, rng: np.random.Generator
) -> Array:
    """Sample the house cells. Each cluster is the fuel nearest to its centre, by noisy distance."""
    terrain = conditions.terrain
    cluster_count = rng.integers(villages.clusters[0], villages.clusters[1] + 1)
    shape, houses = np.c_[list(conditions.landscape.shape)], _EMPTY_VALUES[1]
    fractions = rng.dirichlet([4.0] * cluster_count)
    for cell_count in 1 + rng.multinomial(villages.cells - cluster_count, fractions):
        bearing = conditions.weather[0].downwind + np.radians(rng.normal(0, villages.scatter_deg))
        offset = rng.uniform(*villages.distance_cells) * np.array(
            [-np.cos(bearing), np.sin(bearing)]
        )
        centre = np.c_[np.rint(offset + conditions.ignition).astype(int)].clip(0, shape - 1)
        radius = 6 + int(np.sqrt(cell_count))
        offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
        offsets = offsets[:, ((centre + offsets >= 0) & (centre + offsets < shape)).all(axis=0)]
        noisy_distances = np.hypot(*offsets) + rng.uniform(0, 1.5, offsets.shape[1])
        rows, cols = centre + offsets[:, noisy_distances.argsort()]
        candidates = grid.get_cell_index(rows, cols, terrain.stride)
        is_available = (terrain.cell_flags[candidates] & grid.FUEL > 0) & ~np.isin(
            candidates, houses
        )
        houses = np.append(houses, np.asarray(candidates)[is_available][:cell_count])
    return houses
