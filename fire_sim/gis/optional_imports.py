"""Imports of the libraries in the optional extra `gis`."""

from collections.abc import Iterator
from contextlib import contextmanager

from fire_sim.core.validation import InputError


@contextmanager
def import_optional(purpose: str) -> Iterator[None]:
    """Convert an `ImportError` in the block to an `InputError` that says what to install.

    `purpose` starts the message, and must end with the name of the library.
    """
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose}, which is not installed; run: pip install 'esp-fire[gis]'"
        ) from error


with import_optional("maps are read and written with rasterio"):
    import rasterio
    import rasterio.fill
    import rasterio.warp
    import rasterio.windows
    from affine import Affine

__all__ = ["Affine", "rasterio"]


def is_rasterio_error(error: Exception) -> bool:
    """Return whether rasterio or GDAL raised `error`. GDAL's errors have no public base class."""
    return type(error).__module__.partition(".")[0] == "rasterio"
