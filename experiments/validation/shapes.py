"""Fires on uniform flat fuel, compared with the fuel's nominal rates and shapes."""

import math

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.optimize import brentq

from fire_sim import FUELS, Fuel, Landscape, Scenario, Weather, simulate
from fire_sim.fire.responses import compute_fuel_response
from fire_sim.jit import Array
from fire_sim.scenarios.built_in import create_open_scenario
from fire_sim.world.fbp_equations import compute_forest_length_to_breadth

CELL_SIZE_M, MAP_SIZE = 30.0, 221
WINDS = (0, 0), (15, 200), (40, 77)
"""The wind speeds in km/h and bearings at which every fuel's head rate is measured."""
FLANK_CASES = (
    ("grass", 19.3, 30),
    ("trees", 30, 85),
    ("C-2", 25, 30),
    ("GR2", 30, 30),
    ("TL3", 20, 30),
)
"""The fuel, wind in km/h and humidity in percent of each back and flank measurement."""


def compute_nominal_spread(fuel: Fuel, weather: Weather) -> list[float]:
    """Return the nominal head and back rates in m/min, and the length-to-breadth ratio."""
    response = compute_fuel_response(fuel, weather)
    columns = response.head_m_per_min, response.back_m_per_min, response.length_to_breadth
    return [
        float(np.interp(response.wind_forcing, response.forcings, column)) for column in columns
    ]


def find_wind_speed(length_to_breadth: float) -> float:
    """Return the wind speed in km/h at which the built-in fuel classes give `length_to_breadth`."""
    return float(
        brentq(lambda wind: compute_forest_length_to_breadth(wind) - length_to_breadth, 0, 100)
    )


def compute_burn_and_ellipse(length_to_breadth: float, wind_from_deg: float) -> tuple[Array, Array]:
    """Return the burnt mask after the head has advanced 100 cells, and the exact ellipse's mask."""
    weather = Weather(
        wind_speed_kmh=find_wind_speed(length_to_breadth), wind_from_deg=wind_from_deg
    )
    head, back, _ = compute_nominal_spread(FUELS["grass"], weather)
    minutes = 100 * CELL_SIZE_M / head
    along, across = _compute_wind_coordinates(weather) / minutes
    ellipse = np.hypot(along - (head - back) / 2, across * length_to_breadth) <= (head + back) / 2
    return np.isfinite(_simulate_arrival(FUELS["grass"], weather, minutes)), ellipse


def measure_ellipse_overlaps(length_to_breadth: float, bearing_count: int) -> Array:
    """Return the intersection over union with the exact ellipse at `bearing_count` bearings."""
    pairs = (
        compute_burn_and_ellipse(length_to_breadth, 360 * index / bearing_count)
        for index in range(bearing_count)
    )
    return np.array([(burnt & ellipse).sum() / (burnt | ellipse).sum() for burnt, ellipse in pairs])


def measure_anisotropy() -> float:
    """Return the slowest bearing's arrival time divided by the fastest's, minus 1.

    Arrival times are averaged over 20 fires without wind.
    """
    mean = np.mean(
        [simulate(create_open_scenario(), seed).arrival_min for seed in range(20)], axis=0
    )
    minutes = _interpolate_arrival(mean, np.arange(0, 360, 7.5), 50)
    return float(minutes.max() / minutes.min() - 1)


def measure_head_ratio(fuel: Fuel, weather: Weather) -> float:
    """Return the simulated head rate divided by the nominal one, over 80 cells."""
    burnt = np.isfinite(
        _simulate_arrival(
            fuel, weather, 80 * CELL_SIZE_M / compute_nominal_spread(fuel, weather)[0]
        )
    )
    return float(_compute_wind_coordinates(weather)[0][burnt].max() / (80 * CELL_SIZE_M))


def measure_head_ratios_by_wind(fuel: Fuel) -> list[float]:
    """Return the head ratio in each of `WINDS`, at a buildup index at which green aspen burns."""
    return [
        measure_head_ratio(fuel, Weather(wind_speed_kmh=speed, wind_from_deg=bearing, bui=90))
        for speed, bearing in WINDS
    ]


def measure_grass_head_ratios(wind_kmh: float) -> list[float]:
    """Return the head ratio of grass at 16 bearings, in a wind of `wind_kmh`."""
    return [
        measure_head_ratio(FUELS["grass"], Weather(wind_speed_kmh=wind_kmh, wind_from_deg=bearing))
        for bearing in np.arange(0, 360, 22.5)
    ]


def measure_back_and_breadth_ratios(fuel: Fuel, wind_kmh: float, humidity: float) -> list[float]:
    """Return the simulated back rate and breadth, each divided by its nominal value.

    The back rate is measured over 80 cells, and the breadth after the head has advanced 100.
    """
    weather = Weather(wind_speed_kmh=wind_kmh, humidity_percent=humidity)
    head, back, length_to_breadth = compute_nominal_spread(fuel, weather)
    near_minutes, far_minutes = _interpolate_arrival(
        _simulate_arrival(fuel, weather, None), 270, np.array([20, 100])
    )
    minutes = 100 * CELL_SIZE_M / head
    breadth_m = (
        np.isfinite(_simulate_arrival(fuel, weather, minutes)).any(axis=1).sum() * CELL_SIZE_M
    )
    return [
        80 * CELL_SIZE_M / (far_minutes - near_minutes) / back,
        breadth_m / minutes * length_to_breadth / (head + back),
    ]


def _simulate_arrival(fuel: Fuel, weather: Weather, minutes: float | None) -> Array:
    """Return the arrival time in minutes of each cell of a uniform map of `fuel`."""
    landscape = Landscape(np.zeros((MAP_SIZE, MAP_SIZE), np.uint8), {"only": fuel}, CELL_SIZE_M)
    return simulate(Scenario(landscape=landscape, weather=(weather,)), 0, minutes).arrival_min


def _interpolate_arrival(
    arrival: Array, bearing_deg: Array | float, distance_cells: Array | float
) -> Array:
    """Return the arrival time at `distance_cells` from the map's centre, along `bearing_deg`."""
    bearing, centre = np.radians(bearing_deg), len(arrival) // 2
    position = centre - distance_cells * np.cos(bearing), centre + distance_cells * np.sin(bearing)
    return np.asarray(map_coordinates(arrival, np.reshape(position, (2, -1)), order=1))


def _compute_wind_coordinates(weather: Weather) -> Array:
    """Return each cell's downwind and crosswind offset from the ignition, in metres."""
    south, east = (np.indices((MAP_SIZE, MAP_SIZE)) - MAP_SIZE // 2) * CELL_SIZE_M
    sin, cos = math.sin(weather.downwind), math.cos(weather.downwind)
    return np.array([east * sin - south * cos, east * cos + south * sin])
