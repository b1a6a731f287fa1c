"""HTML and PNG representations of results for Jupyter notebooks."""

import importlib
import io
from collections.abc import Iterable, Sequence

import jinja2

# The CSS classes stop Jupyter from typesetting text between dollar signs as a formula.
_TABLE_TEMPLATE: jinja2.Template = jinja2.Template(
    """\
{% macro table_row(tag, cells) -%}
  <tr>
  {%- for cell in cells -%}
    {% set alignment = "left" if loop.index <= text_column_count else "right" -%}
    <{{ tag }} style="text-align: {{ alignment }}">{{ cell }}</{{ tag }}>
  {%- endfor -%}
  </tr>
{%- endmacro -%}
<table class="tex2jax_ignore mathjax_ignore"><caption>{{ caption }}</caption>
  {%- if header %}{{ table_row("th", header) }}{% endif %}
  {%- for row in rows %}{{ table_row("td", row) }}{% endfor -%}
</table>""",
    autoescape=True,
)


def render_html_table(
    caption: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1
) -> str:
    """Return an HTML table in which all text is escaped.

    The first `text_column_count` columns are left-aligned, and the numeric rest right-aligned.
    """
    return _TABLE_TEMPLATE.render(
        caption=caption, header=header, rows=rows, text_column_count=text_column_count
    )


def render_html_notes(notes: Iterable[str]) -> str:
    """Return `notes` as a one-column HTML table, or an empty string if there are none."""
    rows = [[note] for note in notes]
    return render_html_table("Notes", (), rows) if rows else ""


def render_png(subjects: object) -> bytes:
    """Return the figure that `fire_sim.render.picture` draws of `subjects`, encoded as PNG."""
    # Imported by name, because `render` is in a higher layer than the results that call this.
    figure = importlib.import_module("fire_sim.render").picture(subjects)
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()
