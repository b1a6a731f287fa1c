"""Formatting of tables as Markdown, LaTeX and CSV, with escaping of user-supplied text."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_LATEX_ESCAPES = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    # A row that starts with one of these would be read as an option of the last line break.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_GREEK_COMMANDS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathrm{o} pi rho "
    "varsigma sigma tau upsilon varphi chi psi omega"
)
_LATEX_ESCAPES |= {
    chr(code): f"$\\{name}$" for code, name in enumerate(_GREEK_COMMANDS.split(), 0x3B1)
}


class Table(NamedTuple):
    """A titled table of formatted cells, with a note below it."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_column_count: int = 2
    """The number of leading columns that contain text. The others are numeric."""

    @property
    def alignments(self) -> str:
        """`l` (left) or `r` (right) for each column."""
        return ("l" * self.text_column_count).ljust(len(self.header), "r")


def format_markdown(table: Table) -> str:
    """Return `table` as a Markdown section."""

    def escape_cell(cell: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", _collapse_whitespace(cell))

    separator = [":--" if alignment == "l" else "--:" for alignment in table.alignments]
    lines = [
        list(map(escape_cell, table.header)),
        separator,
        *(list(map(escape_cell, row)) for row in table.rows),
    ]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"## {escape_cell(table.title)}\n\n{body}\n{escape_cell(table.note)}\n"


def format_latex(table: Table) -> str:
    """Return `table` as LaTeX, which requires the packages booktabs and adjustbox."""

    def escape_cell(cell: str) -> str:
        escaped = _collapse_whitespace(cell).translate(str.maketrans(_LATEX_ESCAPES))
        return re.sub("-(?=-)", "-{}", escaped)  # LaTeX would join two hyphens into a dash.

    header, *rows = (
        " & ".join(map(escape_cell, row)) + r" \\" for row in (table.header, *table.rows)
    )
    lines = [
        r"\begin{table}\centering",
        rf"\caption{{{escape_cell(table.title)}. {escape_cell(table.note)}}}\medskip",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{table.alignments}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as CSV. The caller must apply `escape_csv_formula` to user-supplied text."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_format_float, row) for row in rows)
    return buffer.getvalue()


def escape_csv_formula(value: object) -> object:
    """Prefix `value` with a quote if it is text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    text = _collapse_whitespace(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _format_float(value: object) -> object:
    """Format a float with 8 significant digits, and NaN as empty. Return other types as is."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.8g}"
    return value


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
