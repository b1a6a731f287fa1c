"""Logging of a run's metrics for TensorBoard, through the optional package tensorboardX."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from fire_sim.core.validation import InputError

type Row = Mapping[str, float]


def require_tensorboard() -> None:
    """Raise `InputError` unless tensorboardX is installed."""
    if find_spec("tensorboardX") is None:
        raise InputError(
            "tensorboard requires the package tensorboardX; "
            "install it with: pip install 'esp-fire[tensorboard]'"
        )


@contextmanager
def open_event_log(directory: Path, earlier_rows: Iterable[Row]) -> Iterator[Callable[[Row], None]]:
    """Replace the event log in `directory` by `earlier_rows`, and yield a function to log a row.

    The log of a killed run may be ahead of its checkpoint, so it is rewritten and not appended to.
    """
    from tensorboardX import SummaryWriter  # type: ignore[import-untyped]

    for path in directory.glob("events.out.tfevents.*"):
        path.unlink()
    # tensorboardX treats a path that starts with a URL scheme as remote storage.
    with SummaryWriter(str(directory.absolute())) as writer:

        def log_row(row: Row) -> None:
            step = int(row.get("training_episodes", row["episodes"]))
            for name, value in row.items():
                writer.add_scalar(name, value, step)
            writer.flush()

        for row in earlier_rows:
            log_row(row)
        yield log_row
