"""Writing of a study's report: its CSV files, tables, figures and HTML page."""

import base64
import io
import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from esp_fire.study.migrations.legacy_files import extract_example_images
from esp_fire.study.reporting import comparison_tables, tables
from esp_fire.study.reporting.examples import MAX_EXAMPLE_FIGURES, plot_example_fires
from esp_fire.study.reporting.figure_style import RC_PARAMS
from esp_fire.study.reporting.figures import plot_figures
from esp_fire.study.reporting.formats import format_csv, format_latex, format_markdown
from esp_fire.study.reporting.summary import Findings
from fire_sim.core.files import open_atomic, write_files_atomically, write_text

REPORT_FILE = "report.html"
EXAMPLE_IMAGE_FILE = "example-fire-{number}.png"
EXAMPLE_CAPTIONS_FILE = "example-fires.json"
DPI = 110


class ReportImage(NamedTuple):
    """A rendered figure and its caption."""

    png: bytes
    caption: str

    @property
    def png_base64(self) -> str:
        """The PNG data, encoded for a data URL."""
        return base64.b64encode(self.png).decode()


def write_report(directory: Path, findings: Findings) -> None:
    """Write all files of the report on `findings` to `directory`."""
    for name, rows in (
        ("results.csv", tables.iterate_fire_rows(findings)),
        ("runs.csv", tables.iterate_run_rows(findings, include_means=True)),
        ("summary.csv", tables.iterate_summary_rows(findings)),
        ("pairs.csv", comparison_tables.iterate_superiority_rows(findings)),
        ("equal-time.csv", comparison_tables.iterate_equal_time_rows(findings)),
    ):
        write_text(directory / name, format_csv(rows))
    result_tables = tables.build_result_tables(findings)
    all_tables = [*tables.build_warning_tables(findings), *result_tables]
    write_text(directory / "tables.md", "\n".join(map(format_markdown, all_tables)))
    write_text(directory / "tables.tex", "\n".join(map(format_latex, all_tables)))

    with matplotlib.rc_context(RC_PARAMS):
        images = {}
        for name, (figure, caption) in plot_figures(findings).items():
            images[name] = _render_image(figure, caption)
            with open_atomic(directory / f"{name}.png") as file:
                file.write(images[name].png)
            figure.set_layout_engine("none")  # Reuse the layout, which is most of the cost.
            with open_atomic(directory / f"{name}.pdf") as file:
                figure.savefig(file, format="pdf", metadata={"CreationDate": None})
        if findings.replayable_groups:
            examples = [_render_image(*example) for example in plot_example_fires(findings)]
        else:
            examples = _load_example_images(directory)
    _save_example_images(directory, examples)

    loader = jinja2.PackageLoader("esp_fire.study.reporting", ".")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html.jinja")
    html = template.render(
        study=findings.study,
        fire_counts=findings.study.format_fire_counts(),
        counts=findings.counts,
        warnings=findings.warnings,
        tables=result_tables,
        outcomes=images.pop("outcomes", None),
        trade_offs=[images.pop("trade-offs")] if "trade-offs" in images else [],
        curves=list(images.values()),
        examples=examples,
        source=findings.study.to_toml(exclude={"directory"}),
        versions=sorted({run.version for run in findings.results.values() if run.finished}),
    )
    write_text(directory / REPORT_FILE, html)


def _render_image(figure: Figure, caption: str) -> ReportImage:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=DPI)
    return ReportImage(buffer.getvalue(), caption)


def _save_example_images(directory: Path, images: list[ReportImage]) -> None:
    """Replace the stored example fires with `images`, for reports that cannot replay them."""
    captions_file = directory / EXAMPLE_CAPTIONS_FILE
    if images:
        contents = {_get_example_path(directory, i): image.png for i, image in enumerate(images)}
        contents[captions_file] = json.dumps([image.caption for image in images]).encode()
        write_files_atomically(contents)
    else:
        captions_file.unlink(missing_ok=True)
    for index in range(len(images), MAX_EXAMPLE_FIGURES):
        _get_example_path(directory, index).unlink(missing_ok=True)


def _load_example_images(directory: Path) -> list[ReportImage]:
    """Return the example fires of the previous report in `directory`."""
    with suppress(FileNotFoundError, ValueError):
        captions = json.loads((directory / EXAMPLE_CAPTIONS_FILE).read_bytes())
        return [
            ReportImage(_get_example_path(directory, index).read_bytes(), caption)
            for index, caption in enumerate(captions)
        ]
    return [ReportImage(*image) for image in extract_example_images(directory / REPORT_FILE)]


def _get_example_path(directory: Path, index: int) -> Path:
    return directory / EXAMPLE_IMAGE_FILE.format(number=index + 1)
