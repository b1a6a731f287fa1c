"""Crew simulation between decisions: route planning, cutting, safety checks and escape."""
