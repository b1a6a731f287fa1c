"""Fire spread, containment and forecasts."""
