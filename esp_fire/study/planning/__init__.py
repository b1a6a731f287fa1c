"""Expansion of a study file into named, validated runs."""
