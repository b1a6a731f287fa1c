"""Benchmarks, studies and their current results. This package is not installed."""
