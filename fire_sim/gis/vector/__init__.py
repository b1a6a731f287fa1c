"""Reading and rasterisation of vector files."""
