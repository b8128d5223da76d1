"""Find and line up columns, and make markers of those that can be ranked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rocnb.columns.outcome import Outcome, encode_labels
from rocnb.errors import MAX_GROUPS, MAX_ROWS, InputError, check_shape, refusal
from rocnb.names import find_name
from rocnb.notes import Note
from rocnb.reading.cells import parse_column
from rocnb.reading.frames import from_polars, index_order, plain_array, self_labelled
from rocnb.reading.labels import Declared, evident_ranks, is_dash, places_among, yes_or_no
from rocnb.reading.numbers import Spelling
from rocnb.reading.sheet import ATTRS_KEY, Column, cells_from_objects, limit_text


def as_column(
    source: Any, role: str, data: pd.DataFrame | None = None, typed: bool = True
) -> Column:
    """Return the column that an array-like, or a name in ``data``, stands for.

    Text is read as a file's cells would be, unless ``typed`` is off, as it is for identifiers.
    """
    if type(source) is np.ndarray and source.ndim == 1 and source.dtype.kind in "biuf":
        return Column(role, source)
    if isinstance(source, Outcome):
        return Column(source.name, source.is_case, outcome=source)
    if isinstance(source, str | int):
        if data is None:
            raise InputError(f"The {role} {source!r} is a column name, so data= is needed too.")
        source = data[find_name(source, data.columns)]
    if hasattr(source, "to_pandas") and hasattr(source, "null_count"):
        column = Column(source.name or role, from_polars(source).array)
    elif isinstance(source, pd.Series):
        column = _from_series(source, role)
    else:
        column = Column(role, _from_sequence(source, role))
    column.values = plain_array(column.values)
    return _typed(column) if typed else column


def _from_series(series: pd.Series, role: str) -> Column:
    name, index = role if series.name is None else str(series.name), series.index
    described = series.attrs.get(ATTRS_KEY, {})
    about = described.get(name) or _limits_of_any(described)
    return Column(
        name, series.array, lambda position: f"index {index[position]}", index=index, **about
    )


def _limits_of_any(described: Mapping[str, Any]) -> dict[str, Any]:
    """Let a renamed column find its limits. No other column holds their long stand-ins."""
    limits: dict[str, list[float]] = {}
    for about in described.values():
        for side, stand_ins in about.get("limits", {}).items():
            limits.setdefault(side, []).extend(x for x in stand_ins if float(f"{x:.14g}") != x)
    return {"limits": limits}


def _from_sequence(source: Any, role: str) -> Any:
    if isinstance(source, pd.api.extensions.ExtensionArray):
        return source
    if isinstance(source, np.ma.MaskedArray):
        return np.array(source.tolist(), object)  # None where masked
    try:
        values = np.asarray(source)
    except ValueError:
        values = np.empty((0, 0))
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"The {role} must be one column of values, such as a list or a Series.")
    # NumPy would spell the numbers of a mixed list as text, and round large integers.
    lossy = values.dtype.kind == "U" or (values.dtype.kind == "f" and (abs(values) >= 2**53).any())
    return (
        np.array(source, object).ravel() if lossy and isinstance(source, list | tuple) else values
    )


def _typed(column: Column) -> Column:
    values = column.values
    if isinstance(values.dtype, pd.CategoricalDtype):
        if values.ordered:
            column.problem = None
            return column
        column.value_labels = self_labelled(values)
        values = column.values = np.asarray(values)
    if values.dtype.kind not in "OUST":
        column.problem = None
        return column
    cells = cells_from_objects(values.astype(str) if values.dtype.kind == "S" else values)
    parsed = parse_column(column.name, cells, Spelling(locate=column.locate), Declared())
    column.values = parsed.values
    column.problem = parsed.problem and (column.problem or parsed.problem)  # the file's names a row
    column.limits = parsed.limits or column.limits
    return column


def as_numbers(column: Column, role: str) -> np.ndarray:
    """Return a column of plain numbers, with NaN for missing."""
    if column.values.dtype.kind not in "biuf" or column.limits:
        problem = column.problem or f"Column {column.name!r} does not hold plain numbers."
        raise InputError(f"{problem} Give {role} as a number, not as dates, clock times or text.")
    return pd.Series(column.values, copy=False).to_numpy(float, na_value=np.nan)


def as_amounts(column: Column, role: str, whole: bool = False) -> np.ndarray:
    """Return finite numbers from zero up, with NaN for missing."""
    values = as_numbers(column, role)
    wrong = (values < 0) | (values == np.inf)
    if whole:
        wrong |= values > np.floor(values)
    if wrong.any():
        row = int(wrong.argmax())
        raise refusal("no_amount", column=column, row=row, n=values[row], role=role, whole=whole)
    return values


def as_codes(column: Column) -> np.ndarray:
    """Number a column's labels, with -1 for none. Case and stray spaces do not count."""
    codes, distinct = pd.factorize(column.values)
    if distinct.dtype.kind in "biuf":
        return codes
    labels = pd.Series(np.asarray(distinct, object)).astype(str)
    keys = labels.str.strip().str.normalize("NFC").str.casefold()
    return np.append(pd.factorize(keys.where(keys != ""))[0], -1)[codes]


def align(columns: Sequence[Column]) -> pd.Index | None:
    """Match pandas columns by index, and return it. A label that one lacks is missing there."""
    first = columns[0]
    indexed = [(column, column.index) for column in columns if column.index is not None]
    index = indexed[0][1] if indexed else None
    if index is not None and not all(other.equals(index) for _, other in indexed[1:]):
        longest, index = max(indexed, key=lambda pair: len(pair[1]))
        for column, other in indexed:
            if not other.equals(index):
                _reorder(column, index_order(index, other, longest.name, column.name))
    for column in columns:
        if len(column.values) != len(first.values):
            raise refusal("lengths_differ", first=first, column=column)
    if len(first.values) > MAX_ROWS:
        check_shape(len(first.values), 1, repr(first.name))
    return index


def _reorder(column: Column, order: np.ndarray) -> None:
    locate = column.locate
    values = column.values
    if values.dtype.kind in "iub" and (order < 0).any():
        values = pd.array(values)  # nullable, so that large integers stay exact
    column.values = pd.api.extensions.take(values, order, allow_fill=True)
    column.locate = lambda position: locate(order[position])


@dataclass(slots=True)
class Marker:
    """Doubles in the marker's order, with NaN for missing.

    Where doubles cannot hold the values (grades, very large integers), they are positions in
    ``levels``. ``floor`` and ``ceiling`` are the values at which censored results are tied.
    """

    name: str
    values: np.ndarray
    levels: np.ndarray | None = None
    floor: float | None = None
    ceiling: float | None = None
    notes: tuple[Note, ...] = ()
    measured: np.ndarray | None = None  # before pooling at the limits, for means and models
    precision: Any = np.float64  # of the source, in which a threshold is compared

    @property
    def censored(self) -> bool:
        return (self.floor, self.ceiling) != (None, None)

    @property
    def grades(self) -> list[str] | None:
        """The names of the grades in order, for a marker that has such names."""
        named = self.levels is not None and len(self.levels) and isinstance(self.levels[0], str)
        return list(self.levels) if self.levels is not None and named else None

    def observed(self, value: float) -> Any:
        """Return the value that the user knows for one of ``values``."""
        if self.levels is None or not np.isfinite(value):
            return float(value)
        level = self.levels[int(value)]
        return level.item() if isinstance(level, np.generic) else level

    def numbers(self, values: Any = None) -> np.ndarray:
        """Return magnitudes, of all rows or of ``values``; named grades count 0, 1, 2 and so on."""
        if values is None:
            values = self.values if self.measured is None else self.measured
        if self.levels is None or self.grades:
            return values
        table = np.append(self.levels.astype(float), np.nan)
        return table[np.where(np.isfinite(values), values, -1).astype(int)]

    def censored_counts(self, outcome: Outcome) -> dict[str, list[int]]:
        """Return the [cases, controls] tied at each limit."""
        groups, tally = (outcome.is_case, outcome.is_control), outcome.tally
        return {
            side: [tally(rows & (self.values == limit)) for rows in groups]
            for side, limit in (("below", self.floor), ("above", self.ceiling))
            if limit is not None
        }

    def subset(self, keep: np.ndarray | None) -> "Marker":
        """Return the marker with every row outside ``keep`` missing."""
        if keep is None:
            return self
        measured = None if self.measured is None else np.where(keep, self.measured, np.nan)
        return replace(self, values=np.where(keep, self.values, np.nan), measured=measured)


def as_marker(column: Column) -> Marker:
    """Return a column as a marker, or refuse with the cell that prevents it."""
    values, name = column.values, column.name
    if column.problem:
        raise InputError(column.problem)
    if values.dtype == np.float64:
        return _pool_censored(name, values, column) if column.limits else Marker(name, values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = np.where(values.codes < 0, np.nan, values.codes)
        grades = values.categories
        if grades.dtype.kind not in "iuf" or not grades.is_monotonic_increasing:
            grades = grades.astype(str)
        return Marker(name, codes, grades.to_numpy(object))
    if values.dtype.kind in "biuf" or pd.api.types.infer_dtype(values, skipna=True) == "integer":
        doubles = pd.Series(values, copy=False).to_numpy(float, na_value=np.nan)
        if _fits_doubles(values, doubles):
            narrow = values.dtype.kind == "f" and values.dtype.itemsize < 8
            precision = np.dtype(f"f{values.dtype.itemsize}").type if narrow else np.float64
            return replace(_pool_censored(name, doubles, column), precision=precision)
        present = ~np.isnan(doubles)
        exact = values[present] if isinstance(values, np.ndarray) else values[present].to_numpy()
        levels, positions = np.unique(exact, return_inverse=True)
        ranks = np.full(len(values), np.nan)
        ranks[present] = positions
        if np.unique(doubles[present]).size == levels.size:
            return Marker(name, ranks, levels)
        return Marker(name, ranks, levels, notes=(Note("long_numbers", marker=name),))
    return _from_labels(column)


def _from_labels(column: Column) -> Marker:
    """Rank yes and no as 1 and 0, and grades such as negative, trace and 2+ in their order."""
    name = column.name
    codes, labels = encode_labels(column.values, MAX_GROUPS)
    ranks = evident_ranks(labels)
    if ranks is None:
        position = int(np.argmax(pd.notna(column.values)))
        raise refusal("not_a_number", name=name, place=column.locate(position), cell=labels[0][:60])
    if all(yes_or_no(label) is not None for label in labels):
        return Marker(name, np.array([*ranks, np.nan])[codes])
    lowest = [label for label, rank in zip(labels, ranks, strict=True) if rank == 0]
    if len(set(map(is_dash, lowest))) > 1:
        dash = next(filter(is_dash, lowest))
        raise refusal("dash_beside_grades", name=name, lowest=lowest, dash=dash)
    _, first, places = np.unique(ranks, return_index=True, return_inverse=True)
    return Marker(name, np.append(places, np.nan)[codes], np.array(labels, object)[first])


def as_graded_marker(column: Column, grades: list[str]) -> Marker:
    """Rank a column of labels in a given order."""
    codes, labels = encode_labels(column.values, len(grades) + MAX_GROUPS)
    places = places_among(labels, grades)
    if None in places:
        code = places.index(None)
        where = column.locate(int((codes == code).argmax()))
        raise refusal("unknown_grade", column=column, place=where, text=labels[code], grades=grades)
    ranks = np.array([*places, np.nan], float)
    return Marker(column.name, ranks[codes], np.array(grades, object))


def _fits_doubles(values: Any, doubles: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        wide = isinstance(values, np.ndarray) and values.dtype.itemsize > 8
        return not wide or np.array_equal(values, doubles, equal_nan=True)
    return max(np.fmax.reduce(doubles, initial=0), -np.fmin.reduce(doubles, initial=0)) < 2**53


def _pool_censored(name: str, values: np.ndarray, column: Column) -> Marker:
    """Tie everything beyond the innermost limit, since the order out there is unknown."""
    below, above = (
        [limit for limit in column.limits.get(side, ()) if (values == limit).any()]
        for side in ("below", "above")
    )
    if not below and not above:
        return Marker(name, values)
    floor, ceiling = max(below, default=None), min(above, default=None)
    if floor is not None and ceiling is not None and floor >= ceiling:
        raise refusal("crossed_limits", name=name, low=limit_text(floor), high=limit_text(ceiling))
    pooled = np.clip(values, floor, ceiling)
    notes = []
    for limit, side, end in ((floor, "below", "lowest"), (ceiling, "above", "highest")):
        if limit is not None:
            tied = int((pooled == limit).sum())
            others = tied - int((values == limit).sum())
            unstated = limit in column.limits.get("unstated", ())
            bound = Note(
                "censored-unstated_limit" if unstated else "censored-limit", value=limit_text(limit)
            )
            key = "censored-tied_with_others" if others else "censored-tied"
            notes.append(
                Note(key, marker=name, side=side, limit=bound, n=tied, end=end, n_others=others)
            )
    return Marker(name, pooled, floor=floor, ceiling=ceiling, notes=tuple(notes), measured=values)


@dataclass(frozen=True)
class MarkerSet:
    """Many markers of the same subjects: ``values`` has a row per marker.

    ``special`` holds the markers that have levels or limits, by position.
    """

    names: list[Any]
    values: np.ndarray
    special: dict[int, Marker]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Any]:
        """Give the names, as a DataFrame does."""
        return iter(self.names)

    def measured(self, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
        """Return how many cases and how many controls have each marker."""
        present = ~np.isnan(self.values)
        return present[:, outcome.is_case].sum(axis=1), present[:, outcome.is_control].sum(axis=1)

    def marker(self, position: int) -> Marker:
        """Return one marker."""
        return self.special.get(position) or Marker(
            str(self.names[position]), self.values[position]
        )

    def subset(self, keep: np.ndarray) -> "MarkerSet":
        """Return the markers in a mask, or those at some positions."""
        if keep.dtype == bool and keep.all():
            return self
        kept = np.arange(len(self))[keep].tolist()
        special = {new: self.special[old] for new, old in enumerate(kept) if old in self.special}
        return MarkerSet([self.names[old] for old in kept], self.values[keep], special)

    def numbers(self) -> np.ndarray:
        """Return the magnitudes of all markers, a row each."""
        values = self.values.copy() if self.special else self.values
        for position, marker in self.special.items():
            values[position] = marker.numbers()
        return values


def as_marker_set(frame: pd.DataFrame, typed: Callable[[str], Column] | None = None) -> MarkerSet:
    """Convert a whole table; plain doubles, the bulk of a wide one, go in one step.

    ``typed`` gives the other columns by name, if they have been typed already.
    """
    if not frame.shape[1]:
        raise InputError("There is no marker to analyse. Name at least one column.")
    described = frame.attrs.get(ATTRS_KEY, {})
    frame = pd.DataFrame(frame, copy=False)  # without attrs, which each column would copy whole
    codes, kinds = pd.factorize(frame.dtypes.to_numpy())
    plain = np.array(
        [isinstance(k, np.dtype) and k.kind in "biuf" and k.itemsize <= 8 for k in kinds]
    )[codes]
    if described:
        plain &= ~frame.columns.isin([n for n, about in described.items() if "limits" in about])
    if plain.all():
        values = frame.to_numpy(float).T
    else:
        values = np.zeros(frame.shape[::-1])
        values[plain] = frame.loc[:, plain].to_numpy(float).T
    whole = np.flatnonzero(plain & np.array([kind.kind in "iu" for kind in kinds])[codes])
    plain[whole[(np.abs(values[whole]) >= 2**53).any(axis=1)]] = False
    special = {}
    if not plain.all():
        values = values.copy()
    for position in np.flatnonzero(~plain).tolist():
        series = frame.iloc[:, position]
        series.attrs = {ATTRS_KEY: {series.name: described.get(series.name, {})}}
        column = typed(series.name) if typed else as_column(series, "marker")
        marker = special[position] = as_marker(column)
        values[position] = marker.values
    return MarkerSet(frame.columns.tolist(), values, special)
