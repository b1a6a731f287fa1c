"""Options and output shared by the commands. Only results go to standard output."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from fire_sim.core.out_of_memory import translate_memory_error

if TYPE_CHECKING:
    from fire_sim.episode.outcomes import Outcome
    from fire_sim.scenarios.mixture import Mixture
    from fire_sim.scenarios.model import Scenario

JsonFlag = Annotated[
    bool, Parameter(help="Print one JSON object, and nothing else, on standard output.")
]
OpenFlag = Annotated[bool, Parameter(name="--open", help="Open the output, if there is a display.")]
PicturesFlag = Annotated[
    bool,
    Parameter(negative="--no-pictures", help="Write a learning curve and an animation at the end."),
]
ThreadsOption = Annotated[
    int | None,
    Parameter(help="The thread count, by default one per core. Results do not depend on it."),
]
TaskOption = Annotated[
    str | None,
    Parameter(help="A custom task's `FILE.py`, or a built-in task for a function controller."),
]
AgentsOption = Annotated[
    int | None,
    Parameter(
        name=["--agents", "--crews"],
        help="The number of crews. By default that of the run, or else the scenario's.",
    ),
]
TensorboardFlag = Annotated[
    bool, Parameter(help="Log every row of metrics to the run's `tensorboard` directory.")
]

# Markup is disabled because messages contain user-supplied paths and names.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_status(message: str) -> None:
    """Print `message` on standard error."""
    console.print(message)


def print_notes(notes: Iterable[str]) -> None:
    """Print each of `notes` on standard error, prefixed with "note:"."""
    for note in notes:
        print_status(f"note: {note}")


def print_result(data: Mapping[str, Any], as_json: bool, *lines: str) -> None:
    """Print `data` as JSON if `as_json` is true, and otherwise `lines`, on standard output."""
    print(json.dumps(data) if as_json else "\n".join(lines))


def serialise_outcome(outcome: Outcome) -> dict[str, Any]:
    """Return the fields of `outcome` and its loss, for JSON output."""
    return asdict(outcome) | {"loss": outcome.loss}


def format_outcome(title: str, outcome: Outcome) -> str:
    """Return a one-line summary of `outcome`."""
    return (
        f"{title}: {outcome.outcome}, "
        f"{outcome.burnt_cells:,} cells burnt, {outcome.cut_cells:,} cut"
    )


def format_scenario_title(scenario: Scenario | Mixture) -> str:
    """Return the name and crew count of `scenario`, such as "pair, with 2 crews"."""
    if components := getattr(scenario, "components", None):
        return f"{scenario.name}, with {len(components)} components"
    return f"{scenario.name}, with {scenario.crews} crew{'s' * (scenario.crews != 1)}"


def create_progress_bar() -> Progress:
    """Create a progress bar, which is disabled unless standard error is a terminal."""
    columns = BarColumn(bar_width=20), TextColumn("{task.description}"), TimeElapsedColumn()
    return Progress(*columns, console=console, disable=not console.is_interactive)


@contextmanager
def command_context() -> Iterator[None]:
    """Report compilation, redirect prints to standard error, and reject failed allocations."""
    from numba.core import event

    class CompilationListener(event.Listener):  # type: ignore[misc]
        has_reported = False

        def on_start(self, _: object) -> None:
            if not self.has_reported:
                self.has_reported = True
                print_status("Compiling kernels. This can take a minute, and is done only once.")

        def on_end(self, _: object) -> None:
            pass

    listener = event.install_listener("numba:compile", CompilationListener())
    with listener, redirect_stdout(sys.stderr), translate_memory_error():
        yield


def open_image(path: Path) -> None:
    """Open the image at `path` in a detached viewer, or do nothing if there is no display."""
    if sys.platform == "win32":
        os.startfile(path)
        return
    if sys.platform == "darwin":
        # Preview does not animate GIF files.
        viewer = ["open", "-a", "Safari"] if path.suffix == ".gif" else ["open"]
    elif os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        viewer = ["xdg-open"]
    else:
        return
    if shutil.which(viewer[0]):
        null = subprocess.DEVNULL
        command = [*viewer, str(path.absolute())]
        subprocess.Popen(command, stdin=null, stdout=null, stderr=null, start_new_session=True)
