"""Raster input: datasets, coordinate transforms, band selection, elevation and resampling."""
