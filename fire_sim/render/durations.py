"""Formatting and validation of times, which are minutes since ignition."""

from fire_sim.core.validation import InputError


def format_duration(minute: float) -> str:
    """Return `minute` as text such as "2.5 min", "42 min" or "3 h 05 min"."""
    hours, minutes = divmod(round(minute), 60)
    if hours:
        return f"{hours} h {minutes:02} min"
    return f"{minute:.1f} min" if minute < 10 else f"{minutes} min"


def format_time_scale(end_min: float, band_count: int) -> tuple[str, list[str]]:
    """Return a unit, and the start of each of `band_count` equal bands of `end_min` in that unit.

    The last band has no end, which its label shows by a plus sign.
    """
    band_min = end_min / band_count
    units = ("d", 1440), ("h", 60)
    unit, unit_min = next((item for item in units if band_min % item[1] == 0), ("min", 1))
    labels = [f"{index * band_min / unit_min:.6g}" for index in range(band_count)]
    return unit, [*labels[:-1], f"{labels[-1]}+"]


def validate_minute(minute: float | None) -> None:
    """Raise `InputError` if `minute` is negative or NaN."""
    if minute is not None and not minute >= 0:
        raise InputError(f"expected minute >= 0, got {minute}")
