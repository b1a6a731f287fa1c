"""Simulate the fire that an `.npz` file describes. The interpreter must have pyretechnics."""

import sys
import time

import numpy as np
from pyretechnics import eulerian_level_set
from pyretechnics.space_time_cube import SpaceTimeCube

CANOPY_LAYERS = "canopy_cover", "canopy_height", "canopy_base_height", "canopy_bulk_density"
MOISTURE_CLASSES = "dead_1hr", "dead_10hr", "dead_100hr", "live_herbaceous", "live_woody"


def simulate_fire(file: str) -> None:
    """Read the inputs from `file`, and overwrite it with the burnt mask and the CPU seconds."""
    fire = dict(np.load(file))
    cell_m, codes = float(fire["cell_m"]), fire["codes"][::-1]  # its row 0 is in the south
    north, east = np.gradient(fire["elevation_m"][::-1], cell_m)
    layers = {
        "fuel_model": codes,
        "slope": np.hypot(east, north),
        "aspect": np.degrees(np.arctan2(-east, -north)) % 360,
        "wind_speed_10m": fire["wind_kmh"],
        "upwind_direction": fire["wind_from_deg"],
        "foliar_moisture": 1,
        **dict.fromkeys(CANOPY_LAYERS, 0),
    }
    for name, percent in zip(MOISTURE_CLASSES, fire["moisture"], strict=True):
        layers[f"fuel_moisture_{name}"] = percent / 100
    shape, (row, col) = (1, *codes.shape), fire["ignition"].tolist()
    inputs = {name: SpaceTimeCube(shape, np.float32(value)) for name, value in layers.items()}
    initial_state = eulerian_level_set.SpreadState(shape).ignite_cell((len(codes) - 1 - row, col))
    start_time = time.process_time()
    result = eulerian_level_set.spread_fire_with_phi_field(
        inputs, initial_state, (1e6, cell_m, cell_m), 0.0, float(fire["minutes"])
    )
    seconds = time.process_time() - start_time
    burnt = result["spread_state"].get_full_matrices(["fire_type"])["fire_type"] > 0
    np.savez(file, burnt=burnt[::-1], seconds=seconds)


if __name__ == "__main__":
    simulate_fire(sys.argv[1])
