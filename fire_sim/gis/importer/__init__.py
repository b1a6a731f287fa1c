"""Conversion of GIS data to scenario files, for `esp-fire import`."""
