"""Export of episodes and per-cell maps as GeoJSON and GeoTIFF."""
