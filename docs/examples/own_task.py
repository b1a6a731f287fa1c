"""A task of your own: fireline scars the land, so a cut cell counts as five burnt ones.

esp-fire evolve --scenario pair --task docs/examples/own_task.py
"""

import math

import esp_fire
from fire_sim import OwnTask, View


def line_so_far(view: View) -> float:
    """The team's line, in laps of the fire. Inputs work best between about -1 and 1."""
    return view.cut_cells / (2 * math.pi * view.radius) - 1


def reward(view: View) -> float:
    """It is asked once, at the end. A lost fire keeps the built-in reward, which is lower."""
    if not view.contained:
        return view.reward
    return -math.log((view.burnt_cells + 5 * view.cut_cells) / 100) - view.crews_lost


TASK = OwnTask("direct", inputs={"line so far": line_so_far}, reward=reward)

if __name__ == "__main__":
    run = esp_fire.evolve("pair", task=__file__, controllers=1000, pictures=False)
    result = esp_fire.evaluate(run, fires=100, task=__file__)
    ring = esp_fire.evaluate("ring", "pair", fires=100, task=__file__)
    print(f"mean reward: evolved {result.mean_reward:.2f}, ring {ring.mean_reward:.2f}")
