"""Serialisation of users' code for worker processes."""

import io
import marshal
import pickle
from collections.abc import Sequence
from types import CodeType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from fire_sim.core.sibling_imports import add_directories_to_pickle
from fire_sim.core.validation import InputError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Marshal code objects, since cloudpickle drops the file names that tracebacks need."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def pickle_with_code(value: Any, remedy: str, modules: Sequence[ModuleType] = ()) -> bytes:
    """Pickle `value` with the code of `modules` and of all functions that cannot be imported.

    If `value` cannot be pickled, the message of the `InputError` ends with `remedy`.
    """
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(buffer := io.BytesIO()).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{error}, so it cannot be sent to a worker; {remedy}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return add_directories_to_pickle(buffer.getvalue())
