"""The built-in scenarios, by name."""

from fire_sim.crews.kinds import Crew
from fire_sim.scenarios.incident_settings import Embers, ForecastError, Villages
from fire_sim.scenarios.model import Scenario
from fire_sim.world.landscape import RandomLandscape
from fire_sim.world.weather import RandomWeather, Weather


def create_open_scenario(size: int = 128) -> Scenario:
    """Return a scenario of `size` x `size` cells of uniform grass, with no wind and no crews."""
    grass = RandomLandscape(size=size, trees=0, water=0)
    return Scenario(name="open", landscape=grass, weather=(Weather(),), crews=0, dispatch_cells=1)


def thesis(size: int) -> Scenario:
    """Return the scenario of Hammond and Schaap's thesis on a map of `size` x `size` cells."""
    return create_open_scenario(size).replace(
        name=f"thesis-{size}", crews=1, noise=0, rules="thesis"
    )


_HARD_BASE = Scenario(landscape=RandomLandscape(size=192), forecast_error=ForecastError())
_GALE_BASE = _HARD_BASE.replace(
    crews=2, weather=RandomWeather(min_wind_speed_kmh=20, max_wind_speed_kmh=30)
)

SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario(name="solo", pace=0.12),
        Scenario(name="pair", crews=2, pace=0.30),
        Scenario(name="fast", crews=2, pace=0.45),
        Scenario(name="shifting", crews=2, pace=0.30, wind_shift_deg=(45, 135)),
        Scenario(
            name="large",
            landscape=RandomLandscape(size=1024),
            crews=8,
            dispatch_cells=10_000,
            pace=0.30,
        ),
        _GALE_BASE.replace(name="gale", pace=1.1),
        _GALE_BASE.replace(name="village", pace=1.1, villages=Villages()),
        _HARD_BASE.replace(name="lightning", crews=4, pace=0.44, fires=3),
        _HARD_BASE.replace(
            name="embers",
            pace=0.74,
            weather=RandomWeather(min_wind_speed_kmh=15, max_wind_speed_kmh=25),
            team=(Crew(line_width_m=10),),
            crews=4,
            embers=Embers(chance=0.003),
            breaches=True,
        ),
        _HARD_BASE.replace(
            name="mixed",
            pace=0.42,
            landscape=RandomLandscape(size=192, steep_slope=0.4, road=True),
            team=(
                Crew(max_slope=0.4, place="road"),
                Crew(kind="hand", place="road", arrives_min=6),
                Crew(kind="hand", place="road", arrives_min=12),
            ),
        ),
        create_open_scenario(),
        thesis(10),
        thesis(14),
    )
}
