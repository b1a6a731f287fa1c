"""Normalisation of names, and parsing of numbers in any locale."""

import math
import re
from contextlib import suppress

_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,'\s])\d{3}(?:\1\d{3})*(?!\1)([.,]\d+)?")
"""Matches a number with thousands separators. Group 1 is the separator."""


def normalise_name(name: str) -> str:
    """Return `name` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def parse_number_candidates(text: str) -> set[float]:
    """Return every finite number that `text` can denote.

    A point or comma is either a decimal or a thousands separator, so `1,234` gives 1.234 and 1234.
    """
    text = text.replace("\N{MINUS SIGN}", "-").rstrip("%\N{DEGREE SIGN}").strip()
    grouped, candidates = _GROUPED_NUMBER.fullmatch(text), set()
    for variant in text, text.replace(grouped[1], "") if grouped else text:
        with suppress(ValueError):
            candidates.add(float(variant.replace(",", ".")))
    return set(filter(math.isfinite, candidates))
