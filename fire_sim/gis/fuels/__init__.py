"""Fuel input: code tables, the Canadian and US fuel types, fuel moisture and canopy shelter."""
