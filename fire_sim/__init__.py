"""A wildfire simulator with landscapes, weather, fire spread and crews."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _env_name in "Direct", "Subgoal", "Thesis":
    gymnasium.register(
        f"fire_sim/{_env_name}-v0",
        entry_point=f"fire_sim.envs:{_env_name}Env",
        vector_entry_point=f"fire_sim.envs:{_env_name}VectorEnv",
    )
