"""Remove what surrounds the data in a sheet: empty rows and columns, units, means and notes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rocnb.errors import InputError
from rocnb.reading.header import mostly_units
from rocnb.reading.numbers import looks_like_data
from rocnb.reading.sheet import SAMPLE_COLUMNS, Cells, Sheet, filled, flags, written

_MOST_BELOW = 10
_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum|mean|average|median|std\.? ?dev\.?|minimum|maximum|count)"
    r"( ?(±|\+/-|\().*)?:?",
    re.IGNORECASE,
)
_SUMMARY_OR_NAME = ("min", "max", "n", "sd", "se", "sem")
_LONGEST_TABLE = 20_000  # that is laid out by hand
_MOST_RUNS = 200
_LABEL_COLUMNS, _CHECKED_COLUMNS = 3, 12
_TOO_CLOSE = 1e-5  # for chance
_SPREADS = (
    np.std,
    lambda results: results.std(ddof=1),
    lambda results: results.std(ddof=1) / np.sqrt(results.size),
)


def trim(sheet: Sheet) -> Sheet:
    """Return a sheet with only its data, and with a name of its own for each column."""
    sheet = with_names(sheet)
    keep = np.zeros(len(sheet.rows), bool)
    for column in sheet.columns:
        keep |= filled(column)
        if keep.all():
            break
    if not keep.any():
        raise InputError(f"{sheet.name} has a header but no rows.")
    if "title_rows" not in sheet.how:  # in a typed format, an empty row is a subject with gaps
        return sheet
    rows, sample = np.flatnonzero(keep), sheet.columns[:SAMPLE_COLUMNS]
    keep[_units_row(sample, rows[0], keep.size) + _rows_below(sample, rows)] = False
    keep[_repeated_headers(sheet)] = False
    if rows.size <= _LONGEST_TABLE:
        keep[_summary_rows(sample, np.flatnonzero(keep))] = False
    n_kept = int(np.count_nonzero(keep))
    skipped = {
        "empty_rows": keep.size - rows.size,
        "annotation_rows": rows.size - n_kept + sheet.how.get("annotation_rows", 0),
    }
    return replace(sheet.subset(keep), how=sheet.how | skipped)


def with_names(sheet: Sheet) -> Sheet:
    """Drop empty columns without a heading, and tell the others apart by their place."""
    headers = [" ".join(header.replace("\ufeff", "").split()) for header in sheet.headers]
    uses = Counter(headers)
    columns, repeated = {}, defaultdict(list)
    for place, (header, column) in enumerate(zip(headers, sheet.columns, strict=True), 1):
        if header and uses[header] == 1:
            columns[header] = column
        elif header:
            columns[f"{header} (column {place})"] = column
            repeated[header].append(f"{header} (column {place})")
        elif filled(column).any():
            columns[f"(column {place})"] = column
    return replace(
        sheet, headers=list(columns), columns=list(columns.values()), repeated=dict(repeated)
    )


def _written(columns: list[Any], row: int) -> list[tuple[Any, str]]:
    """Return a row's filled cells as text, each with its column."""
    cells = []
    for column in columns:
        if not isinstance(column, Cells):
            value = column[row]
        elif (value := column.text[row].as_py()) is None and column.stored is not None:
            value = column.stored[row]
        if pd.notna(value) and (text := str(value).strip()):
            cells.append((column, text))
    return cells


def _stands_alone(column: Any, text: str) -> bool:
    """Tell whether a word occurs once in its column, and so is no label of a group."""
    if not isinstance(column, Cells):
        return False
    return pc.sum(pc.equal(pc.utf8_trim_whitespace(column.text), text)).as_py() == 1


def _units_row(columns: list[Any], row: int, n_rows: int) -> list[int]:
    """Return the first row if it holds units, or describes each column in words of its own."""
    cells = _written(columns, row)
    texts = [text for _, text in cells]
    describes = len(set(texts)) == len(columns) and not any(map(looks_like_data, texts))
    if describes:
        below = _written(columns, row + 1) if row + 1 < n_rows else []
        describes = sum(looks_like_data(text) for _, text in below) > 1
    if not cells or not (describes or mostly_units(texts)):
        return []
    for column, text in cells:
        if (text != "-" and looks_like_data(text)) or not _stands_alone(column, text):
            return []
    return [row]


def _repeated_headers(sheet: Sheet) -> list[int]:
    """Return the rows that give the header again, as above each group or on each page."""
    first = sheet.columns[0]
    if len(sheet.columns) < 2 or not isinstance(first, Cells) or len(sheet.rows) > _LONGEST_TABLE:
        return []
    rows = np.flatnonzero(flags(pc.equal(first.text, sheet.headers[0]))).tolist()
    columns, headers = sheet.columns[:SAMPLE_COLUMNS], sheet.headers[:SAMPLE_COLUMNS]
    return [row for row in rows if [text for _, text in _written(columns, row)] == headers]


def _rows_below(columns: list[Any], rows: np.ndarray) -> list[int]:
    """Return which of the last filled ``rows`` hold totals or notes."""
    found: list[int] = []
    doubtful = []
    for row, above in zip(rows[:0:-1][:_MOST_BELOW], rows[-2::-1], strict=False):
        cells = _written(columns, row)
        if not cells or looks_like_data(cells[0][1]) or not _stands_alone(*cells[0]):
            break
        summary = _SUMMARY.fullmatch(cells[0][1])
        note = len(cells) == 1 and " " in cells[0][1]
        if not (summary or note or cells[0][1].lower() in _SUMMARY_OR_NAME):
            break
        doubtful.append(row)
        # What could be a patient's name counts only below an empty row or a clear summary.
        if summary or row - above > 1:
            found, doubtful = found + doubtful, []
    return found


def _summary_rows(columns: list[Any], rows: np.ndarray) -> list[int]:
    """Return which of the filled ``rows`` summarise those above them.

    A run of oddly labelled rows does so if it holds the mean, median or sum of the rows above,
    whatever it is called. Among identifiers, a word such as Mean is enough.
    """
    for place, column in enumerate(columns):
        at_a_side = place < _LABEL_COLUMNS or place == len(columns) - 1
        if at_a_side and isinstance(column, Cells):
            labels = written(column).take(rows).fill_null("").to_pylist()
            if found := _labelled_summaries(labels, place == 0, columns, rows):
                return found
    return []


def _odd_labels(labels: list[str]) -> tuple[set[str], bool]:
    """Return the labels that are unlike the others, and whether those others are identifiers."""
    uses = Counter(labels)
    wordy = {x for x in uses if not re.search(r"\d", re.sub(r"(?<=\w) ?\(.*\)", "", x))}
    numbered = 3 * sum(uses[label] for label in wordy) < len(labels)
    named = 2 * len(uses) > len(labels)
    odd = {label for label in wordy if uses[label] <= max(4, len(labels) / 6)}
    if named and not numbered:  # among people's names, an odd one is a known word or recurs
        odd = {
            x for x in odd if uses[x] > 1 or _SUMMARY.fullmatch(x) or x.lower() in _SUMMARY_OR_NAME
        }
    return odd, numbered or named


def _labelled_summaries(
    labels: list[str], leftmost: bool, columns: list[Any], rows: np.ndarray
) -> list[int]:
    odd, among_identifiers = _odd_labels(labels)
    runs = [
        list(run)
        for is_odd, run in groupby(range(len(labels)), lambda row: labels[row] in odd)
        if is_odd
    ]
    if not 0 < len(runs) <= _MOST_RUNS:
        return []
    numbers = np.column_stack([_numbers(column)[rows] for column in columns[:_CHECKED_COLUMNS]])
    found, start, chances = [], 0, []
    for previous, run in zip([[-1], *runs], runs, strict=False):
        # The group starts after the last summary, which the previous run may prove to be.
        groups = [numbers[first : run[0]] for first in {start, previous[-1] + 1}]
        chances.append(min(_chance_of_run(numbers[run], group) for group in groups))
        worded = [row for row in run if labels[row]]
        by_word = leftmost and among_identifiers and run[0] - start >= 3
        by_word = by_word and any(_SUMMARY.fullmatch(labels[row]) for row in worded)
        if by_word or chances[-1] < _TOO_CLOSE:
            found += run if chances[-1] < _TOO_CLOSE else worded
            start = run[-1] + 1
    # With few markers or few digits, only all the groups together are evidence enough.
    if max(chances) < 0.05 and np.prod(chances) < _TOO_CLOSE:
        found = [row for run in runs for row in run]
    return rows[found].tolist()


def _chance_of_run(run: np.ndarray, above: np.ndarray) -> float:
    """Return roughly how likely subjects are to mimic a centre, and a spread, of the rows above."""

    def least(summaries: tuple[Callable, ...]) -> float:
        return min(_chance(row, above, summarise) for row in run[:3] for summarise in summaries)

    centre = least((np.mean, np.median, np.sum))
    return centre * least(_SPREADS) if centre < 1 and len(run) > 1 else centre


def _numbers(column: Any) -> np.ndarray:
    text = written(column).to_pandas().str.replace(",", ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)


def _chance(row: np.ndarray, above: np.ndarray, summarise: Callable) -> float:
    """Return roughly how likely a subject is to come this close to a summary of the rows above."""
    chance = 1.0
    for value, column in zip(row, above.T, strict=True):
        results = column[np.isfinite(column)]
        if results.size < 3 or not np.isfinite(value):
            continue
        step = 10.0 ** -len(f"{value:.10g}".partition(".")[2])
        spread = results.std()
        if spread < 5 * step:  # on a coarse scale, many subjects are at the mean
            continue
        if abs(summarise(results) - value) > 0.51 * step:
            return 1.0
        chance *= step / (2.5 * spread)
    return chance
