"""Validation of user input, and its error messages."""

import difflib
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

_MAX_UNCHECKED_BYTES = 10**8  # querying the limits below this size would slow small incidents


class InputError(ValueError):
    """Invalid input. The message names the cause, and is shown without a traceback."""


class Settings(BaseModel):
    """A frozen model of finite values that rejects unknown keys and suggests the closest key."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(format_validation_error(error)) from None

    # Stop pydantic from calling this __init__ for nested models, which would drop the field path
    # from their errors.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        values = normalise_keys(data)
        for key in values:
            require_known("setting", key, cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: str | Path | None = None) -> Self:
        """Validate `values`, and raise an `InputError` that names `source` if they are invalid."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(
                f"{source}: {format_validation_error(error)}"
                if source
                else format_validation_error(error)
            ) from None

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return self.parse({name: getattr(self, name) for name in self.model_fields_set} | changes)

    # pydantic's own versions of these skip validation, on which kernels rely for their bounds.
    if not TYPE_CHECKING:

        def model_copy(self, *, update=None, deep=False):
            return super().model_copy(deep=deep).replace(**update or {})

        def copy(self, **options):
            return super().copy(**options).replace()

        @classmethod
        def model_construct(cls, _fields_set=None, **values):
            return cls.parse(values)


def format_validation_error(error: ValidationError) -> str:
    """Format the errors of `error` as one line of `setting: cause` entries."""
    causes = []
    for detail in error.errors():
        field_path = ".".join(map(str, detail["loc"]))
        cause = detail["msg"].removeprefix("Value error, ")
        causes.append(f"{field_path}: {cause}" if field_path else cause)
    return "; ".join(causes)


def normalise_key(name: object) -> str:
    """Return `name` in lower case, with underscores for hyphens."""
    return str(name).lower().replace("-", "_")


def normalise_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` with normalised keys. Raise `InputError` if two keys become equal."""
    values = {normalise_key(key): value for key, value in table.items()}
    if len(values) < len(table):
        raise InputError(f"a setting is given twice, in different spellings: {', '.join(table)}")
    return values


def require_known(kind: str, name: str, valid_names: Collection[str]) -> None:
    """Raise `InputError` if `name` is not in `valid_names`. `kind` is the noun in the message."""
    if name not in valid_names:
        raise InputError(format_unknown_name(kind, name, valid_names))


def format_unknown_name(kind: str, name: str, valid_names: Iterable[str]) -> str:
    """Return the error message for an unknown `name`, with the closest match or all choices."""
    choices = list(valid_names)
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {kind} {name!r}; {hint}"


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the TOML file at `path`. Raise `InputError` if it is unreadable or invalid."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def require_memory(size_bytes: float, purpose: str) -> None:
    """Raise an `InputError` that names `purpose` if `size_bytes` exceeds the memory limit."""
    if size_bytes <= _MAX_UNCHECKED_BYTES:
        return
    from fire_sim.core.memory import get_memory_limit

    limit_bytes, limit_source = get_memory_limit()
    if size_bytes > limit_bytes:
        raise InputError(
            f"{purpose} needs about {size_bytes / 1e9:.1f} GB of memory, "
            f"and {limit_source} {limit_bytes / 1e9:.1f} GB"
        )
