"""A Python function as the subgoal controller."""

import esp_fire
from esp_fire.control import View
from fire_sim import Order


def hug(view: View) -> Order:
    """Anchor at the head, then follow the edge, with more time in hand where it runs fast."""
    if view.choosing_anchor:
        return Order(turn=0, margin=0.2)
    return Order(turn=0.3, margin=0.3 * view.inputs["fire speed ahead"])


if __name__ == "__main__":
    for name, controller in ("hug", hug), ("flank", "flank"):
        result = esp_fire.evaluate(controller, "pair", fires=50)
        print(f"{name}: {result.contained:.0%} contained, {result.damage:.0f} cells of damage")
