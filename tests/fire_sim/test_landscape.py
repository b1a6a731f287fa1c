import pickle

import numpy as np
import pytest

from fire_sim import FUELS, InputError, Landscape, Scenario
from fire_sim.scenarios.arrays import from_arrays, to_arrays
from fire_sim.scenarios.ignitions import label_fuel_patches, split_ignition_candidates
from fire_sim.world.landscape import NO_DATA

WATER = list(FUELS).index("water")
FLAT = [[0, 0, 0], [0, 0, 0]]


def test_nested_lists_are_converted_to_arrays():
    landscape = Landscape([[0, 1], [2, NO_DATA]], elevation_m=[[1, 2], [3, 4]])
    assert (landscape.fuel.dtype, landscape.fuel.tolist()) == (np.uint8, [[0, 1], [2, NO_DATA]])
    assert landscape.elevation_m.tolist() == [[1, 2], [3, 4]]


def test_landscape_is_immutable():
    fuel, heights, fuels = np.zeros((2, 3), np.uint8), np.zeros((2, 3)), dict(FUELS)
    original = Landscape(fuel, fuels, 20, heights)
    fuel[:], heights[:], fuels["grass"] = WATER, 9, FUELS["water"]
    for landscape in original, pickle.loads(pickle.dumps(original)):
        assert landscape.compute_burnable_mask().all()
        assert (landscape.elevation_m.max(), landscape.cell_size_m) == (0, 20)
        for array in landscape.fuel, landscape.elevation_m:
            with pytest.raises(ValueError, match="read-only"):
                array[0, 0] = 1
        with pytest.raises(TypeError):
            landscape.fuels["grass"] = FUELS["water"]


@pytest.mark.parametrize("masked_value", [np.nan, -9999])
def test_masked_elevation_is_filled_only_in_no_data_cells(masked_value):
    mask = [[0, 0, 1], [0, 0, 1]]
    heights = np.ma.array([[10, 20, masked_value]] * 2, mask=mask)
    landscape = Landscape(np.ma.array(FLAT, np.int8, mask=mask), elevation_m=heights)
    assert landscape.fuel.tolist() == [[0, 0, NO_DATA]] * 2
    assert landscape.elevation_m.tolist() == [[10, 20, 20]] * 2
    with pytest.raises(InputError, match="masked or NaN at row 0, col 2"):
        Landscape(FLAT, elevation_m=heights)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fuel": "fuels.asc"}, "array of integers"),
        ({"fuel": None}, "array of integers"),
        ({"fuel": [[0, 0], [0]]}, "array of integers"),
        ({"fuel": [[0.5]]}, "array of integers"),
        ({"fuel": [[256]]}, "cells must be 0 to"),
        ({"fuels": ["grass"]}, "name to its Fuel"),
        ({"fuels": {"grass": 1}}, "name to its Fuel"),
        ({"cell_size_m": "30"}, "not '30'"),
        ({"north_deg": None}, "not None"),
        ({"elevation_m": 100}, "array of numbers"),
        ({"elevation_m": [[1, 2]]}, r"elevation_m must have fuel's shape \(2, 3\), not \(1, 2\)"),
        ({"georeference": "EPSG:4326"}, "a Georeference"),
    ],
)
def test_invalid_argument_raises_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        Landscape(**{"fuel": FLAT} | arguments)


def test_interior_no_data_is_not_a_border():
    fuel = np.pad(np.zeros((30, 30), np.uint8), 2, constant_values=WATER)
    all_positions = np.concatenate(split_ignition_candidates(Landscape(fuel), 100))
    fuel[16, 16] = NO_DATA
    with_hole = Landscape(fuel)
    assert not label_fuel_patches(with_hole)[1].any()
    assert len(np.concatenate(split_ignition_candidates(with_hole, 100))) >= len(all_positions) - 2
    fuel[16, :16] = NO_DATA
    assert label_fuel_patches(Landscape(fuel))[1].any()


def test_burning_cells_survive_serialisation():
    scenario = Scenario(landscape=Landscape(FLAT), ignition=(0, 0), burning=[[0, 1], [1, 1]])
    assert from_arrays(to_arrays(scenario)).burning == ((0, 1), (1, 1))
