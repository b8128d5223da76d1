"""What all results share: numbers with intervals, and a readable display."""

import html
from collections.abc import Iterable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from rocnb.errors import refusal
from rocnb.notes import Note, Phrase

Seed = int | np.random.Generator | None

T = TypeVar("T")


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that a user's seed stands for, or refuse the seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise refusal("bad_seed", rng=rng) from None


def one_seed(rng: Seed) -> int:
    """Return a whole number, from which several analyses can each make the same draws."""
    return int(generator(rng).integers(2**63))


def _attribute(source: Any, path: str) -> Any:
    """Follow a dotted path. None on the way gives None."""
    for name in path.split("."):
        source = None if source is None else getattr(source, name)
    return source


class Forwarded(Generic[T]):
    """An attribute that is read from a part of its owner, along a dotted path."""

    def __init__(self, path: str) -> None:
        self._path, self.__doc__ = path, f"The same as ``{path}``."

    def __get__(self, owner: Any, kind: type) -> T:
        return cast(T, self if owner is None else _attribute(owner, self._path))


class Interval(NamedTuple):
    """A confidence interval."""

    low: float
    high: float


class Precision(NamedTuple):
    """A proportion's standard error, and the effective sample size of its interval."""

    se: float
    size: float


class Estimate(float):
    """A float that also has ``low``, ``high``, ``ci`` and, where one is known, ``se``.

    Examples
    --------
    >>> rate = Estimate(0.8, (0.6, 0.9))
    >>> rate + 0.2, rate.low
    (1.0, 0.6)
    """

    ci: Interval
    se: float

    def __new__(cls, value: float, ci: Any = (np.nan, np.nan), se: float = np.nan) -> "Estimate":
        estimate = super().__new__(cls, value)
        estimate.se = float(se)
        estimate.ci = Interval(float(ci[0]), float(ci[1]))
        return estimate

    low = Forwarded[float]("ci.low")
    high = Forwarded[float]("ci.high")

    def complement(self) -> "Estimate":
        """Return 1 less a share, with its limits."""
        return Estimate(1 - self, (1 - self.high, 1 - self.low), self.se)


def with_limits(name: str, estimate: Estimate) -> dict[str, float]:
    """Return an estimate under ``name``, and its limits under that name with _low and _high."""
    return {name: float(estimate), f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def estimates_frame(**values: Any) -> pd.DataFrame:
    """Tabulate named numbers, leaving out those that are None, with limits if any has them."""
    rows = {
        name: (float(value), *getattr(value, "ci", (np.nan, np.nan)))
        for name, value in values.items()
        if value is not None
    }
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "low", "high"])
    return frame if any(hasattr(value, "ci") for value in values.values()) else frame[["estimate"]]


def keyed_frame(rows: Mapping[Any, Mapping[str, Any]], key: str | list[str]) -> pd.DataFrame:
    """Tabulate rows by their keys, in an index of this name."""
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows)).set_names(key))


def attributes(source: Any, names: str) -> dict[str, Any]:
    """Return the attributes in a list of names. One written ``key=path`` goes under that key.

    Examples
    --------
    >>> attributes(Estimate(0.8, (0.6, 0.9)), "low upper=ci.high")
    {'low': 0.6, 'upper': 0.9}
    """
    entries = (entry.split("=") for entry in names.split())
    return {entry[0]: _attribute(source, entry[-1]) for entry in entries}


def record_of(source: Any, names: str) -> dict[str, Any]:
    """Return `attributes` as results.json holds them. A table is a list, unless it has an index."""

    def stored(value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            numbered = isinstance(value.index, pd.RangeIndex) and value.index.name is None
            return value.to_dict("records" if numbered else "index")
        if isinstance(value, Estimate):
            return float(value)
        return value.record() if hasattr(value, "record") else value

    return {key: stored(value) for key, value in attributes(source, names).items()}


def frame_of(rows: Iterable[Mapping[str, Any]], index: Any = None) -> pd.DataFrame:
    """Tabulate rows. Phrases keep their parts, which pandas' own type for text would lose."""
    rows = list(rows)
    frame = pd.DataFrame(rows, index)
    for name in frame.columns:
        if any(isinstance(row.get(name), Phrase) for row in rows):
            frame[name] = pd.Series([row.get(name) for row in rows], frame.index, object)
    return frame


def flattened(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return a record's single figures as one row: ``x_ci`` becomes ``x_low`` and ``x_high``."""
    row: dict[str, Any] = {}
    for key, value in record.items():
        name = prefix + key
        if isinstance(value, Mapping):
            row |= flattened(value, f"{name}_")
        elif key == "ci" or key.endswith("_ci"):
            row[name[:-2] + "low"], row[name[:-2] + "high"] = value
        elif not isinstance(value, list | tuple):
            row[name] = value
    return row


class Result:
    """Shows a title, the table from ``to_frame`` and the notes, as text or in a notebook.

    A subclass declares its title as a format of ``self``, and lists in the manner of `attributes`
    what its table shows (figures, or one frame) and what its record holds.
    """

    notes: tuple[Note, ...] = ()
    _heading = _shown = _recorded = ""

    def _title(self) -> str:
        return self._heading.format(self=self)

    def to_frame(self) -> pd.DataFrame:
        """Return the main figures as a table."""
        figures = attributes(self, self._shown)
        first = next(iter(figures.values()))
        return first.copy() if isinstance(first, pd.DataFrame) else estimates_frame(**figures)

    def record(self) -> dict[str, Any]:
        """Return the figures as results.json holds them; by default, the rows of the table."""
        if not self._recorded:
            return self.to_frame().to_dict("index")
        return record_of(self, self._recorded)

    def _in_brief(self) -> pd.DataFrame:
        return self.to_frame()

    def __repr__(self) -> str:
        table = self._in_brief().to_string(float_format="{:.4g}".format, na_rep="", max_rows=40)
        return "\n".join([self._title(), table, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        table = self._in_brief().to_html(
            float_format="{:.4g}".format, na_rep="", max_rows=40, border=0
        )
        notes = "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)
        title = f"<p><b>{html.escape(self._title())}</b></p>"
        return f'<div class="mathjax_ignore">{title}{table}{notes}</div>'


class Plottable:
    """A result that has a picture."""

    def plot(self, ax: Any = None) -> Any:
        """Draw the result on the given matplotlib axes, or on new ones, and return them."""
        # The one place where the statistics reach up to the drawing, and only when asked to.
        from rocnb.show.plots.results import plot

        return plot(self, ax)
