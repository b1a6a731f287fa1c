"""The inputs of a fire: fuels, terrain and weather."""
