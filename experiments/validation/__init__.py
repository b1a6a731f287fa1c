"""Comparisons of the fire model with ellipses, published rates, simulators and a real burn."""
