"""The command line. Commands import numba and matplotlib only when they run."""

import errno
import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from esp_fire.cli import (
    benchmark,
    evaluate,
    evolve,
    explain,
    export,
    import_,
    replay,
    resume,
    simulate,
    study,
    train,
)
from esp_fire.cli.console import print_status
from esp_fire.runs.config import get_package_version
from fire_sim.core.validation import InputError, format_validation_error

EXIT_FAILURE = 1
EXIT_INVALID_INPUT = 2
EXIT_INTERRUPTED = 130

_DISK_FULL_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_GC_THRESHOLD = 50_000  # Importing numba takes about 10% longer at a threshold of 700.

COMMANDS: tuple[Callable[..., None], ...] = (
    evolve.evolve,
    train.train,
    resume.resume,
    evaluate.evaluate,
    benchmark.benchmark,
    replay.replay,
    explain.explain,
    simulate.simulate,
    import_.import_,
    export.export,
    study.study,
)

app = App(
    "esp-fire",
    help="Learn to contain forest fires with bulldozer crews.",
    help_format="markdown",
    version=get_package_version,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for index, command in enumerate(COMMANDS):
    app.command(command, sort_key=index)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv`, and return its exit status."""
    if is_entry_point := arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(_GC_THRESHOLD)
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, InputError) as error:
        source = error.__cause__
        message = format_validation_error(source) if isinstance(source, ValidationError) else error
        return _report_error(error, f"error: {message}", EXIT_INVALID_INPUT)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        status = EXIT_FAILURE if error.errno in _DISK_FULL_ERRNOS else EXIT_INVALID_INPUT
        return _report_error(error, f"error: {cause}", status)
    except KeyboardInterrupt as error:
        _report_error(error, "Interrupted.", EXIT_INTERRUPTED)
        if is_entry_point and threading.active_count() > 1:
            os._exit(EXIT_INTERRUPTED)  # A normal exit would wait for a compiling thread.
        return EXIT_INTERRUPTED
    return 0


def _report_error(error: BaseException, message: str, status: int) -> int:
    """Print `message` and the notes attached to `error`, and return `status`."""
    for line in message, *getattr(error, "__notes__", ()):
        print_status(line)
    return status
