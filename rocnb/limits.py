"""The largest input that rocnb accepts."""

from numbers import Integral

from rocnb.errors import InputError

MAX_BYTES = 2 * 2**30
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_RESAMPLES = 100_000
MAX_GROUPS = 20
MAX_MODEL_TERMS = 50


def check_bytes(size: int, name: str) -> None:
    """Refuse a file that is too large once unpacked."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {MAX_BYTES / 2**30:g} GiB, unpacked. "
            "Keep only the columns that you need."
        )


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
        raise InputError(
            f"{option} is {count!r}; give a whole number from {least} to the limit of {most:,}."
        )
    return int(count)
