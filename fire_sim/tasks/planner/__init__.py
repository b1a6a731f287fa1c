"""Subgoals found by search. An action steers the search, and anchors are chosen by estimate."""
