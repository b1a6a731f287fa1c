"""Import of landscapes and weather, and export of firelines. Rasters need the extra `gis`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
