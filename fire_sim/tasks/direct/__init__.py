"""The direct task: an action is a position relative to the fire, and is never corrected."""
