"""A landscape from arrays: a heath on a hillside, with a river and a fuel class of its own."""

import numpy as np

from fire_sim import FUELS, Landscape, Scenario, Weather, simulate

fuels = {"heath": FUELS["shrub"].replace(spread=0.9, cutting=0.4), "river": FUELS["water"]}
fuel = np.zeros((200, 300), np.uint8)  # each cell's position in `fuels`
fuel[:, 180] = 1
rows, _ = np.indices(fuel.shape)
hillside = Landscape(fuel, fuels, cell_size_m=20, elevation_m=3.0 * rows)

wind = Weather(wind_speed_kmh=15, wind_from_deg=270)
fire = simulate(Scenario(landscape=hillside, weather=(wind,), ignition=(60, 100)))
beyond = np.isfinite(fire.arrival_min[:, 181:]).sum()
print(f"{fire.burnt_cells:,} cells burnt, {beyond} of them beyond the river")
