"""Teach a learner the thesis task with no demonstrations, and play it greedily."""

from pathlib import Path

import esp_fire

recipe = Path(__file__).parents[2] / "experiments/recipes/thesis-improved.toml"
run = esp_fire.train("thesis-10", config=recipe, episodes=1500, pictures=False)
result = esp_fire.evaluate(run.controller, "thesis-10", fires=200)
print(f"mean reward {result.mean_reward:.0f}, with {result.contained:.0%} contained")
