"""Shared foundations: the grid, data structures, file output, threads and input validation."""
