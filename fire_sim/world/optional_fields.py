"""Settings fields that are stored only if they differ from their defaults."""

from typing import Any

from pydantic import Field


def create_optional_field(default: float, *, ge: float, le: float) -> Any:
    """Return a field with bounds `ge` and `le` that is not serialised while it equals `default`.

    Studies find stored results by a digest of the serialised scenario. Adding such a field to a
    model leaves the digests of existing scenarios unchanged.
    """
    return Field(default, ge=ge, le=le, exclude_if=lambda value: value == default)
