"""The manual's links resolve, its commands parse, and its tutorials run."""

import re
import shlex
from pathlib import Path

import pytest

from esp_fire.cli import app, main
from tests.tiny_runs import EVOLVE_FLAGS, TRAIN_SETTINGS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL_BUDGET_FLAGS = {
    "evolve": EVOLVE_FLAGS,
    "train": [
        "--episodes",
        "20",
        "--validation-fires",
        "4",
        "--hidden",
        str(TRAIN_SETTINGS["hidden"]),
    ],
    "evaluate": ["--fires", "5"],
    "explain": ["--fires", "12"],
    "benchmark": ["--fires", "1", "--jobs", "1"],
}
for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def extract_commands(text):
    lines = re.findall(r"^esp-fire (.*)", "".join(extract_code_blocks(text, "sh")), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def extract_code_blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@for_each_page
def test_links_resolve(page):
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in extract_anchors(target), f"{file}#{anchor}"
    for file in re.findall(r"\b(?:docs|experiments|tests|esp_fire|fire_sim)/[a-z_/-]+\.\w+", text):
        assert (ROOT / file).exists(), file


@for_each_page
def test_documented_commands_parse(page):
    for command in extract_commands(page.read_text(encoding="utf-8")):
        app.parse_args(command, exit_on_error=False, print_error=False)


def run_tutorial(page):
    """Run the commands of `page` on a small budget, and check that the files it names exist."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for name, code in re.findall(r"Save this as `(.*?)`:\s+```python\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(code)
    expected_paths = re.findall(r"`(runs/[\w/.-]+)`", text)
    figure_directories = {
        Path(path).parent.as_posix() for path in expected_paths if path.endswith(("png", "gif"))
    }
    assert extract_commands(text)
    for command, *arguments in extract_commands(text):
        budget_flags = SMALL_BUDGET_FLAGS.get(command, [])
        for flag in {*budget_flags[:1], "--episodes"} if budget_flags else ():
            if flag in arguments:
                del arguments[(index := arguments.index(flag)) : index + 2]
        if command in ("evolve", "train") and figure_directories.isdisjoint(arguments):
            arguments.append("--no-pictures")
        if command != "study":  # The study tests run its quick version.
            assert main([command, *arguments, *budget_flags]) == 0
    assert [path for path in expected_paths if not Path(path).exists()] == []


@pytest.fixture
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fire_sim.render.animation.FRAMES", 3)


@pytest.mark.slow
@pytest.mark.usefixtures("_use_empty_directory")
@pytest.mark.parametrize(
    "name", ["evolve", "teams", "curriculum", "esp-vs-rl", "own-task", "benchmark"]
)
def test_tutorial_runs_on_small_budget(name):
    run_tutorial(f"tutorials/{name}.md")


@pytest.mark.slow
@pytest.mark.usefixtures("_use_empty_directory")
def test_landscape_tutorial_runs(landscapes):
    Path("dogrib").symlink_to(landscapes / "dogrib")
    run_tutorial("tutorials/landscape.md")


def test_regression_tests_named_in_docs_exist():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    tests = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("tests/**/test_*.py"))
    test_names = re.findall(r"`(test_\w+)`", text)
    assert test_names
    assert [name for name in test_names if f"def {name}(" not in tests] == []
