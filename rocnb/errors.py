"""The exceptions that rocnb raises on purpose."""

from collections.abc import Collection, Sequence


class InputError(ValueError):
    """Data or an option cannot be used. The message names the cause and the fix."""


class EmptyGroupError(InputError):
    """No case, or no control, is left."""


class ReportError(RuntimeError):
    """A notebook failed while a report was being built."""


def first_few(items: Sequence[object], most: int = 6) -> str:
    """List items for a message, and mark it if there are more."""
    return ", ".join(map(str, items[:most])) + ", ..." * (len(items) > most)


def require_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} is {value!r}; it must be one of {', '.join(choices)}.")


def require_fraction(option: str, value: object, *, ends: bool = False) -> float:
    """Return ``value`` as a float between 0 and 1, which it may equal if ``ends`` is set."""
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        number = -1
    if not (0 <= number <= 1 if ends else 0 < number < 1):
        raise InputError(f"{option} is {value!r}; give a fraction between 0 and 1, such as 0.9.")
    return number
