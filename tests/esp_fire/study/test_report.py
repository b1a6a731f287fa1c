import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from esp_fire.cli import main
from esp_fire.study import Study, run_study
from esp_fire.study.planning.grid import plan_study
from esp_fire.study.reporting import formats
from esp_fire.study.reporting.figures import plot_figures
from tests.tiny_runs import HIDDEN_UNIT_COUNT

EXPERIMENTS = Path(__file__).parents[3] / "experiments"
STUDIES = sorted(file.stem for file in EXPERIMENTS.glob("quick/*.toml"))


class ParsedReport(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("name", STUDIES)
def test_quick_study_writes_complete_report(name, tmp_path, capsys, read_csv):
    file = EXPERIMENTS / "quick" / f"{name}.toml"
    assert main(["study", str(file), "--out", str(tmp_path), "--jobs", "1", "--json"]) == 0
    output, study = json.loads(capsys.readouterr().out), Study.load(file)
    assert len(read_csv(tmp_path)) == output["finished"] * study.fires
    page = ParsedReport(tmp_path / "report.html")
    assert {"Outcomes", "Learning curves", "Example fires"} <= set(page.texts)
    assert all(link.startswith("data:") for link in page.links)
    for figure in "outcomes", "learning":
        assert (tmp_path / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"{figure}.pdf").read_bytes().startswith(b"%PDF")
    full_study_methods = {
        group.method for group in plan_study(Study.load(EXPERIMENTS / f"{name}.toml"))
    }
    assert {row["method"] for row in read_csv(tmp_path)} == full_study_methods


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("initial_containment", "measure"), [(None, "loss"), (0.5, "contained"), (1.0, "reward")]
)
def test_learning_curve_shows_test_scores_of_method_and_baseline(
    create_study, tmp_path, initial_containment, measure
):
    findings = run_study(create_study(seeds=1), tmp_path, jobs=1)
    esp, flank = findings.rows
    if initial_containment:  # Runs of earlier versions did not log loss.
        del esp.results[0].metrics[0]["champion_loss"]
        esp.results[0].metrics[0]["champion_contained"] = initial_containment
    _, test_score_marker, baseline_line = plot_figures(findings)["learning"][0].axes[0].lines
    scale = 100 if measure == "contained" else 1
    assert test_score_marker.get_ydata()[0] == esp[measure].interval.estimate * scale
    assert baseline_line.get_ydata()[0] == flank[measure].interval.estimate * scale


def test_names_are_escaped_in_all_formats(create_study, tmp_path, read_csv):
    name = r'=1+<script>alert("x")</script> $\frac{$ 50% a_b & | [c](d)'
    methods = {name: {"method": "esp"}, "_script": {"controller": "flank"}}
    run_study(
        create_study(title=name, question=name, methods=methods, baseline=name), tmp_path, jobs=1
    )
    page = ParsedReport(tmp_path / "report.html")
    assert "script" not in page.tags
    assert page.texts.count(name) == 7
    assert str(Path.cwd()) not in "".join(page.texts)
    for file in "results.csv", "runs.csv", "summary.csv":
        assert read_csv(tmp_path, file)[0]["method"] == "'" + name
    format_latex = r"\$\textbackslash{}frac\{\$ 50\% a\_b \& \textbar{} {[}c{]}(d)"
    assert format_latex in (tmp_path / "tables.tex").read_text()
    assert (
        r"\</script\> \$\\frac{\$ 50% a\_b \& \| \[c\](d)" in (tmp_path / "tables.md").read_text()
    )


def test_latex_escapes_hyphens_quotes_and_greek_letters():
    table = formats.Table("title", "note", ["a"], [["--shared !` \N{GREEK SMALL LETTER OMEGA}"]])
    assert r"-{}-shared !\textasciigrave{} $\omega$ \\" in formats.format_latex(table)


@given(st.text('=+-@ \t\r\n",|&\\%a'))
def test_names_cannot_change_column_count(name):
    table = formats.Table("title", "note", ["a", "b"], [[name, "1"]])
    for line, separator in (
        (formats.format_markdown(table).splitlines()[4][1:-1], "|"),
        (formats.format_latex(table).splitlines()[7], "&"),
    ):
        assert re.sub(r"\\.", "", line).count(separator) == 1
    ((cell, number),) = csv.reader(
        formats.format_csv([[formats.escape_csv_formula(name), -1]]).splitlines()
    )
    assert number == "-1"
    assert not cell.startswith(tuple("=+-@\t\r"))


@pytest.mark.usefixtures("no_figures")
def test_published_z_score_uses_both_standard_errors(create_study, tmp_path):
    published = [{"method": "q", "mean": 100, "sd": 30, "runs": 9}]
    settings = {"episodes": 8, "hidden": HIDDEN_UNIT_COUNT, "validation_fires": 2}
    study = create_study(
        grid={"scenario": "thesis-10"},
        methods={"q": {}},
        settings=settings,
        baseline=None,
        published=published,
    )
    findings = run_study(study, tmp_path, jobs=1)
    a, b = (result.summary["final_reward"] for result in findings.results.values())
    (comparison,) = findings.compare_with_published()
    expected = ((a + b) / 2 - 100) / (10**2 + ((a - b) / 2) ** 2) ** 0.5
    assert comparison.z_score == pytest.approx(expected)
