import numpy as np

from fire_sim import Weather, simulate
from fire_sim.render.scene import Scene
from tests.scenario_factories import create_grass_fuel, create_map_scenario


def test_scene_in_gale_has_burning_perimeter_and_burnt_interior():
    scenario = create_map_scenario(
        create_grass_fuel(61, 161),
        ignition=(30, 5),
        weather=(Weather(wind_speed_kmh=40),),
        pace=None,
    )
    fire = simulate(scenario, minutes=12)
    ignited = np.isfinite(fire.arrival_min)
    flames = Scene.from_subject(fire).burnt_out_min > 12
    assert (fire.burnt_out_min[ignited] > 12).all()
    assert flames[ignited & ~np.roll(ignited, 1, axis=0)].all()
    assert not flames[30, 30:70].any()
