"""What reading passes along: its options, a sheet of cells as written, and a typed column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rocnb.names import bare_name, find_name
from rocnb.notes import Note

SAMPLE_ROWS = 200
SAMPLE_COLUMNS = 60
NO_TEXT = pa.scalar(None, pa.string())
# Under this key, DataFrame.attrs keeps for each column what its numbers cannot say.
ATTRS_KEY = "rocnb"


@dataclass(frozen=True)
class ReadOptions:
    """The user's word on how to read a file; None leaves it to the reader."""

    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    missing: tuple[str, ...] = ()
    below: tuple[str, ...] = ()
    above: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    long: tuple[str, ...] = ()
    replicates: str | None = None
    groups: tuple[str, ...] = ()
    samples: Any = None
    text_columns: tuple[str, ...] = ()
    codes: str | None = None  # a column in which 01 and 1.0 differ, but NA is still missing
    wanted: str | None = None  # a name that the table should have

    def is_text(self, header: str) -> bool:
        """Tell whether a column holds identifiers, which must stay as they were typed."""
        return bool(self.text_columns) and bare_name(header) in map(bare_name, self.text_columns)


@dataclass(frozen=True)
class Cells:
    """A column as written.

    For a spreadsheet, ``stored`` has the cells that hold real numbers, and ``as_percent`` marks
    those that are shown as percentages beside others that are not.
    """

    text: pa.Array
    stored: np.ndarray | None = None
    as_percent: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a table's rows and columns came from.

    Attributes
    ----------
    rows, place
        Each row's number in the file, and how a message words such a number.
    how, notes
        How the file was read, and what a reader must know of that.
    labels : dict
        What the file itself calls a column.
    repeated : dict
        The names under which the columns that share a heading were told apart.
    twice : dict
        By its number in ``rows``, the error for using a sample that has an analyte twice.
    excluded : dict
        For each condition applied so far, how a report may word it and how many it left out.
    """

    name: str = ""
    rows: np.ndarray
    how: dict[str, Any]
    place: str = "row {}"
    notes: tuple[Note, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    repeated: dict[str, list[str]] = field(default_factory=dict)
    twice: dict[int, str] = field(default_factory=dict)
    excluded: dict[str, tuple[str, int]] = field(default_factory=dict)

    def locate(self, position: int) -> str:
        """Name a row for a message."""
        return self.place.format(self.rows[position])


@dataclass(frozen=True)
class Sheet(Origin):
    """Headers, and a `Cells` or a typed array for each."""

    headers: list[str]
    columns: list[Any]
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)

    def column(self, wanted: str) -> Any:
        """Return the one column that is meant."""
        return self.columns[self.headers.index(find_name(wanted, self.headers))]

    def subset(self, keep: np.ndarray) -> "Sheet":
        """Return the rows in a mask."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        return replace(
            self, columns=[take(column, kept) for column in self.columns], rows=self.rows[kept]
        )


def cells_from_objects(objects: Any) -> Cells:
    """Collect a mixture of Python numbers, text and missing values."""
    if pd.api.types.infer_dtype(objects, skipna=True) == "string":
        return Cells(pa.array(objects, pa.string(), from_pandas=True))
    series = pd.Series(objects, dtype=object)
    absent = series.isna().to_numpy()
    is_float = np.fromiter((isinstance(v, float | np.floating) for v in series), bool, len(series))
    stored = np.full(len(series), np.nan)
    stored[is_float] = series[is_float].to_numpy(float)
    text = [None if skip else str(v) for v, skip in zip(series, absent | is_float, strict=True)]
    return Cells(pa.array(text, pa.string()), None if np.isnan(stored).all() else stored)


def as_cells(column: Any) -> Cells:
    """Return any column of a sheet as cells."""
    if isinstance(column, Cells):
        return column
    if column.dtype == np.float64:
        return Cells(pa.nulls(len(column), pa.string()), column)
    return cells_from_objects(np.asarray(column, object))


def written(column: Any) -> pa.Array:
    """Return any column as text without padding. An empty cell is null."""
    cells = as_cells(column)
    text = pc.utf8_trim_whitespace(cells.text)
    if cells.stored is not None:
        text = pc.coalesce(text, pa.array(cells.stored, from_pandas=True).cast(pa.string()))
    return whole(pc.if_else(pc.equal(text, ""), NO_TEXT, text))


def whole(text: pa.Array) -> pa.Array:
    """Return an Arrow array in one piece."""
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def take(column: Any, positions: np.ndarray) -> Any:
    """Return some rows of a column. Among cells, position -1 gives an empty one."""
    if not isinstance(column, Cells):
        return column[positions]
    absent = positions < 0
    return Cells(
        column.text.take(pa.array(positions, mask=absent)),
        None if column.stored is None else np.where(absent, np.nan, column.stored[positions]),
        None if column.as_percent is None else column.as_percent[positions] & ~absent,
    )


def end_to_end(columns: Sequence[Any]) -> Cells:
    """Return columns of one length as a single one."""
    cells, size = list(map(as_cells, columns)), len(as_cells(columns[0]).text)

    def joined(parts: list[np.ndarray | None], blank: Any) -> np.ndarray | None:
        if all(part is None for part in parts):
            return None
        return np.concatenate([np.full(size, blank) if part is None else part for part in parts])

    return Cells(
        pa.concat_arrays([whole(part.text) for part in cells]),
        joined([part.stored for part in cells], np.nan),
        joined([part.as_percent for part in cells], False),
    )


def filled(column: Any) -> np.ndarray:
    """Mark the cells that hold more than white space."""
    if not isinstance(column, Cells):
        return np.asarray(pd.notna(column))
    mask = pc.binary_length(text := column.text).cast(pa.bool_())
    # Most columns have only visible ASCII, which their bytes show far sooner than their cells.
    contents = (piece.buffers()[2] or b"" for piece in pieces(text))
    if any(np.frombuffer(content, np.int8).min(initial=127) <= ord(" ") for content in contents):
        mask = pc.and_not(mask, pc.utf8_is_space(text))
    return flags(mask) if column.stored is None else flags(mask) | ~np.isnan(column.stored)


def pieces(array: pa.Array) -> list[pa.Array]:
    """Return the pieces of an Arrow array, which may be in one."""
    return array.chunks if isinstance(array, pa.ChunkedArray) else [array]


def flags(mask: pa.Array) -> np.ndarray:
    """Return an Arrow mask for NumPy, with null as false."""
    return whole(mask.fill_null(False)).to_numpy(zero_copy_only=False)


def by_position(position: int) -> str:
    """Name a place in an array."""
    return f"position {position}"


@dataclass(slots=True)
class Column:
    """Typed values, and what is needed to explain them.

    ``limits`` lists the values that stand for results ``below`` and ``above`` an assay's range,
    and under ``unstated`` those whose limit was not given. A column with a ``problem`` holds
    numbers that could not all be read.
    """

    name: str
    values: Any
    locate: Callable[[int], str] = by_position
    limits: Mapping[str, list[float]] = field(default_factory=dict)
    value_labels: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None
    index: pd.Index | None = None
    outcome: Any = None  # a cohort's, passed in place of a column


def limit_text(stand_in: float) -> str:
    """Write the laboratory's limit, given the double next to it."""
    return "0" if abs(stand_in) < 1e-320 else f"{stand_in:.14g}"


def spelled_if_overlapping(column: Column) -> Any:
    """Return a censored column as text if doubles alone would rank it wrongly, or else None."""
    values, spellings = column.values, {}
    floor = max(column.limits.get("below", [-np.inf]))
    ceiling = min(column.limits.get("above", [np.inf]))
    if not ((values < floor) | (values > ceiling)).any():
        return None
    for side, sign in (("below", "<"), ("above", ">")):
        for limit in column.limits.get(side, ()):
            written = limit_text(limit)
            spellings[limit] = f"{sign}={written}" if float(written) == limit else sign + written
    return pd.Series(values).map(
        lambda value: spellings.get(value, repr(value)), na_action="ignore"
    )
