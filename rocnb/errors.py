"""The exceptions that rocnb raises on purpose, their wording, and the checks that raise them."""

import errno
import json
import tomllib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from rocnb.interfaces import as_parameter, shell_line

Interface = Literal["python", "command", "study", "form"]
_INTERFACE: ContextVar[Interface] = ContextVar("interface", default="python")

# The form turns what stands between two of these into a choice. See form/questions.py.
MENTION = "\ue000"
MAX_BYTES = 2 * 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_RESAMPLES = 100_000
MAX_GROUPS = 20
MAX_MODEL_TERMS = 50


class InputError(ValueError):
    """Data or an option cannot be used. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the message alone. The cell fails all the same."""
        return [f"{type(self).__name__}: {self}"]


class EmptyGroupError(InputError):
    """No case, or no control, is left."""


class ReportError(RuntimeError):
    """A notebook failed while a report was being built."""


@contextmanager
def spelling(interface: Interface) -> Iterator[None]:
    """Within the block, have messages spell options as this interface does."""
    previous = _INTERFACE.set(interface)
    try:
        yield
    finally:
        _INTERFACE.reset(previous)


def interface_in_use() -> Interface:
    """Return the interface for which options are spelled, to pass it on to another process."""
    return _INTERFACE.get()


def spelled(option: str, *values: object) -> str:
    """Write an option, with any values, as the user would type it in the interface in use.

    Examples
    --------
    >>> spelled("header_row", 3), spelled("exclude", "ward", "bed no")
    ('header_row=3', "exclude=['ward', 'bed no']")
    >>> with spelling("command"):
    ...     print(spelled("exclude", "ward", "bed no"))
    --exclude ward 'bed no'
    """
    if _INTERFACE.get() == "command":
        return shell_line(["--" + option.replace("_", "-"), *map(str, values)])
    if _INTERFACE.get() == "form":
        return f"{MENTION}{json.dumps([option, *map(str, values)])}{MENTION}"
    value = values[0] if len(values) == 1 else list(values)
    if _INTERFACE.get() == "study":
        return f"{option}: {json.dumps(value, ensure_ascii=False)}" if values else f"{option}:"
    if parameter := as_parameter(option):
        return f"{parameter} = {value!r}" if values else f"`{parameter}`"
    return f"{option}={value!r}" if values else f"{option}="


@cache
def _refusals() -> tuple[Any, dict[str, str]]:
    import jinja2  # which --help should not wait for

    jinja = jinja2.Environment(undefined=jinja2.StrictUndefined)
    jinja.filters |= {"quoted": repr, "count": "{:,}".format, "number": format}
    jinja.globals |= {"spelled": spelled, "first_few": first_few}
    text = Path(__file__).with_name("refusals.toml").read_text(encoding="utf-8")
    return cache(jinja.from_string), tomllib.loads(text)


def refusal(code: str, /, **fields: Any) -> InputError:
    """Return the error that refusals.toml words under a code, as notes.toml words a `Note`."""
    template_of, wordings = _refusals()
    return InputError(template_of(wordings[code]).render(fields))


@contextmanager
def writing_in(folder: object) -> Iterator[None]:
    """Name the folder if the disk is full, which the error itself does not."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        named = OSError(f"Cannot write in {folder}: {error.strerror}.")
        named.errno = error.errno
        raise named from error


def printable(name: str) -> str:
    """Return a file's name with the bytes that are not UTF-8, as old systems leave, replaced."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def first_few(items: Sequence[object], most: int = 6) -> str:
    """List items for a message, and mark it if there are more."""
    listed = ", ".join(map(str, items[:most]))
    return f"{listed}, ..." if len(items) > most else listed


def require_choice(option: str, value: object, choices: Collection[str]) -> str:
    """Return a value that is one of ``choices``, or refuse it."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} is {value!r}; it must be one of {', '.join(choices)}.")
    return value


def require_fraction(option: str, value: object, *, ends: bool = False) -> float:
    """Return ``value`` as a float between 0 and 1, which it may equal if ``ends`` is set."""
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = -1
    if not (0 <= number <= 1 if ends else 0 < number < 1):
        raise InputError(f"{option} is {value!r}; give a fraction between 0 and 1, such as 0.9.")
    return number


def check_bytes(size: int, name: str) -> None:
    """Refuse a file that is too large once unpacked."""
    if size > MAX_BYTES:
        raise refusal("too_many_bytes", name=name, limit=MAX_BYTES / 2**30)


def check_shape(rows: int, columns: int, name: str) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for unit, count, limit in (
        ("rows", rows, MAX_ROWS),
        ("columns", columns, MAX_COLUMNS),
        ("cells", rows * columns, MAX_CELLS),
    ):
        if count > limit:
            raise InputError(f"{name} has {count:,} {unit}; the limit is {limit:,}.")


def check_count(option: str, count: object, least: int = 2, most: int = MAX_RESAMPLES) -> int:
    """Return a whole number within its limits, which default to those of resamples."""
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise refusal("count_out_of_range", option=option, value=count, least=least, most=most)
    return int(count)
