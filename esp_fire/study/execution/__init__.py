"""Execution of planned runs, and storage of their results."""
