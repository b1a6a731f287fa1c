"""A tolerant CSV reader that detects the encoding, the delimiter and the header line."""

import csv
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from fire_sim.core.validation import InputError
from fire_sim.gis.text_parsing import normalise_name, parse_number_candidates

MAX_BYTES = 50_000_000
MAX_LINES = 200_000
MAX_TITLE_LINES = 100

_DELIMITERS = ",;\t| "
_COMMENT_OR_BLANK = re.compile(r"#(?!\w)|\W*$")
_SUMMARY_LABEL = re.compile(r"totals?|sum|mean|average", re.IGNORECASE)

type HeadingMapper = Callable[[Sequence[str]], list[str]]
"""Maps each heading to its column name, or to "" if the column is ignored."""
type HeaderPredicate = Callable[[Collection[str]], bool]
"""Returns whether a line with these column names is the header."""


class Row(NamedTuple):
    """A data row of a table, with its location for error messages."""

    file: Path
    line_number: int
    cells: Mapping[str, str]
    """The text by column name, without the ignored columns."""

    def create_error(self, message: str) -> InputError:
        """Return an `InputError` that prefixes `message` with the file and line number."""
        return InputError(f"{self.file}, line {self.line_number}: {message}")

    def parse_number(
        self, column: str, minimum: float, maximum: float, integer: bool = False
    ) -> float:
        """Parse the number in `column`, which must lie between `minimum` and `maximum`.

        Ambiguous text such as `1,234` is accepted only if exactly one candidate is in range.
        """
        text = self.cells[column]
        candidates = {
            value
            for value in parse_number_candidates(text)
            if minimum <= value <= maximum and (value % 1 == 0 or not integer)
        }
        if len(candidates) > 1:
            raise self.create_error(
                f"{column} is {text!r}, which may be {min(candidates):g} or {max(candidates):g}; "
                "write it without a thousands separator, and not with exactly three decimals"
            )
        if not candidates:
            expected = "an integer" if integer else "a number"
            actual = repr(text) if text else "empty"
            raise self.create_error(
                f"{column} is {actual}; expected {expected} from {minimum:,.0f} to {maximum:,.0f}"
            )
        return candidates.pop()


def read_rows(
    file: Path,
    column_aliases: Mapping[str, Collection[str]],
    is_header: HeaderPredicate,
    expected_header: str,
) -> list[Row]:
    """Read the rows below the first line whose column names satisfy `is_header`.

    Args:
        file: The CSV file.
        column_aliases: The alternative headings of each column to read. Others are ignored.
        is_header: Recognises the header from its column names.
        expected_header: Describes the required columns, for the error if no line has them.
    """
    column_by_alias = {
        normalise_name(alias): column
        for column, aliases in column_aliases.items()
        for alias in (column, *aliases)
    }

    def map_headings(headings: Sequence[str]) -> list[str]:
        without_units = (re.split(r"[(\[]", heading)[0] for heading in headings)
        return [column_by_alias.get(normalise_name(name), "") for name in without_units]

    return parse_rows(file, read_lines(file), map_headings, is_header, expected_header)


def read_lines(file: Path) -> list[str]:
    """Read the lines of a UTF-8, UTF-16 or Windows-1252 text file."""
    try:
        if (size := file.stat().st_size) > MAX_BYTES:
            raise InputError(
                f"{file}: expected a table of at most {MAX_BYTES // 10**6} MB, got {size:,} bytes"
            )
        matches = charset_normalizer.from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"])
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    # In a table of numbers, the best score can go to the Windows-1252 misreading of valid UTF-8.
    text = next((match for match in matches if match.encoding == "utf_8"), matches.best())
    if text is None:
        raise InputError(f"{file}: cannot be decoded as text; save it as UTF-8 CSV")
    if len(lines := re.split(r"\r\n?|\n", str(text), maxsplit=MAX_LINES)) > MAX_LINES:
        raise InputError(f"{file}: expected at most {MAX_LINES:,} lines, got more")
    return lines


def parse_rows(
    file: Path,
    lines: list[str],
    map_headings: HeadingMapper,
    is_header: HeaderPredicate,
    expected_header: str,
) -> list[Row]:
    """Parse `lines` as `read_rows` does, with column names from `map_headings`."""
    try:
        for header_index, line in enumerate(lines[:MAX_TITLE_LINES]):
            for delimiter in _DELIMITERS:
                if is_header(map_headings(_split_records([line], delimiter)[0][1])):
                    records = _split_records(lines[header_index:], delimiter)
                    return _build_rows(file, header_index, records, map_headings)
    except csv.Error as error:
        raise InputError(f"{file}: not a CSV table ({error}); save it as UTF-8 CSV") from None
    candidate = max(lines[:MAX_TITLE_LINES], key=lambda line: len(re.findall(r"[^\W\d]+", line)))
    raise InputError(
        f"{file}: found no header with {expected_header}. "
        f"The most likely header is {candidate[:400]!r}"
    )


def _split_records(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Return the 1-based line number and the stripped fields of each CSV record."""
    terminated = (f"{line.strip(' ')}\n" for line in lines)
    reader = csv.reader(terminated, delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num, [field.strip() for field in record]) for record in reader]


def _build_rows(
    file: Path, header_index: int, records: list[tuple[int, list[str]]], map_headings: HeadingMapper
) -> list[Row]:
    """Build rows from `records`, which start with the header.

    Comments, repeated headers and trailing summary rows are dropped. A row of units directly
    below the header is merged into the headings.
    """
    headings = records[0][1]
    body = [
        (line_number, fields)
        for line_number, fields in records
        if fields != headings and not _COMMENT_OR_BLANK.match(" ".join(fields))
    ]
    if body and _is_unit_row(*body[0]):
        units = body.pop(0)[1] + [""] * len(headings)
        headings = [
            f"{heading} ({unit})" if heading and unit else heading
            for heading, unit in zip(headings, units, strict=False)
        ]
    if not body:
        raise InputError(f"{file}: has a header but no rows; add at least one")
    while _is_summary_row(body[-1][1], body[0][1]):
        body.pop()
    names, rows = map_headings(headings), []
    for duplicate in (name for name in names if name and names.count(name) > 1):
        raise InputError(
            f"{file}, line {header_index + 1}: column {duplicate} is duplicated; remove one"
        )
    for line_number, fields in body:
        cells = zip(names, fields + [""] * len(names), strict=False)
        row = Row(file, header_index + line_number, {name: text for name, text in cells if name})
        if any(fields[len(names) :]):
            raise row.create_error(
                f"expected at most {len(names)} values, one per heading, got {len(fields)}; "
                "quote any value that contains the delimiter, or use another delimiter"
            )
        rows.append(row)
    return rows


def _is_unit_row(line_number: int, fields: list[str]) -> bool:
    """Return whether a record directly follows the header, with several fields and no digits."""
    return line_number == 2 and len(fields) > 1 and not re.search(r"\d", "".join(fields))


def _is_summary_row(last_row: list[str], first_row: list[str]) -> bool:
    """Return whether `last_row` is a total or a mean, and not data.

    A row labelled `Mean` is data if the first column holds names and the row has at least as many
    values as `first_row`.
    """
    differs = first_row[0][:1].isdigit() or sum(map(bool, last_row)) < sum(map(bool, first_row))
    return differs and last_row[0] != first_row[0] and bool(_SUMMARY_LABEL.fullmatch(last_row[0]))
