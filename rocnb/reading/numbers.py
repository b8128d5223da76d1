"""How people spell numbers and missing values, and how such text is converted.

A cell such as 0,75 or 12.5 proves its column's decimal mark. One such as 1,234 proves nothing. A
column of only those takes the mark that the file's other columns prove, if a second sign agrees.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rocnb.reading.sheet import Cells, by_position, flags, pieces

SPREADSHEET_ERRORS = [
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#error!", "#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#nombre!", "#¡valor!"),
    *("#¡div/0!", "#n/d", "#n/b"),
]
# Missing in a column of numbers. Among labels they can be real: see `labels.tidy_labels`.
MISSING_WORDS = [
    *("na", "n/a", "n.a.", "n.a", "n\\a", "nil", "none", "missing", "unknown"),
    *("not available", "not done", "not measured"),
    *(".", "..", "-", "--", "---", "?", "–", "—"),
    *("\\n", "nan", "-nan", "null", "<na>", "(blank)", "(null)"),  # of programs
    *("'--", "[not available]", "[not applicable]", "[not evaluated]"),  # of TCGA
    *("[unknown]", "[discrepancy]"),
]
MISSING = pa.array(["", *SPREADSHEET_ERRORS, *MISSING_WORDS])

_EXPONENT = r"([eE][+-]?\d+)?"
_SPACES = " '’\u00a0\u202f\u2009"
PADDING = " \t\r\n\v\f\u00a0\u202f\u2009\u3000"
_GOES_WITH = {",": ".", ";": ","}  # separator: decimal mark
_OTHER = {".": ",", ",": "."}
_PROBE, _LONGER_PROBE = 8, 200  # cells looked at before a whole column is tried
_FEW_LABELS = 10


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(([{thousands}{_SPACES}]\d{{3}})+|(,\d\d)+,\d{{3}})"
    if decimal == ",":
        grouped = grouped.replace(r"|(,\d\d)+,\d{3}", "")
    digits = rf"(\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[+-]?(({digits}){_EXPONENT}|(?i:inf|infinity))$"


# What each decimal mark can read. A cell such as 1,234 or 1.234 fits both, with different values.
READS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
TWO_READINGS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
CENSORED = r"^(<=|>=|<|>|≤|≥)\s*"
# A decimal number with something unknown beside it: not readable, but no label.
NEARLY = r"^[^\pL\d]{0,2}\d+[.,]\d+\D{1,12}$"
# What laboratories put beside a result to point it out.
_SIGNS = "[*†‡§#!↑↓▲▼⬆⬇]+"
_LETTERS = "(?:[NAC]|(?i:hh?|ll?|high|low))"
_FLAG = (
    rf"^(?:{_SIGNS}\s*|(?:HH?|LL?)\s+)|"
    rf"(?:\s*{_SIGNS}|\s*[(\[](?:{_SIGNS}|{_LETTERS}|[+-])[)\]]|\s+(?:{_LETTERS}|[+-]+)|HH?|LL?)+$"
)
_UNIT = re.compile(r"(?<=\d)(\s+[^\W\d].*|[^\W\d]+/.+)$")
_OTHER_DIGITS = r"[\x{FF01}-\x{FF5E}]|[^\P{Nd}0-9]"
_ONLY_POINT = re.compile(r"[+-]?(0?\.\d+|\d{4,}\.\d*|\d+\.(\d{1,2}|\d{4,}))([eE].*)?")
_LOOKS_NUMERIC = re.compile(rf"['<>≤≥=+\-−\s]*[.,]?\d[\d.,{_SPACES}]*{_EXPONENT}\s*%?")
_MISSING_SET = frozenset(MISSING.to_pylist())


def shows_decimal_point(cell: str | None) -> bool:
    """Tell whether a plain number can be read only with a decimal point."""
    return cell is not None and _ONLY_POINT.fullmatch(cell) is not None


def is_plain_number(cell: str | None) -> bool:
    """Tell whether a cell is empty or a number as a program would write it."""
    try:
        float(cell or 0)
    except ValueError:
        return False
    return True


def looks_like_data(cell: str) -> bool:
    """Tell whether a filled cell is a number or a spelling of missing, and so hardly a header.

    Na, in just that letter case, is sodium.
    """
    return _LOOKS_NUMERIC.fullmatch(cell) is not None or (
        cell.lower() in _MISSING_SET and cell != "Na"
    )


def without_annotations(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Remove what stands around the numbers of a column, and say which had a percent sign.

    That is a spreadsheet's quoting, a laboratory's flags, and a unit that every cell has.
    """
    if pc.any(pc.match_substring_regex(cells, _OTHER_DIGITS)).as_py():
        cells = pa.array([_in_ascii(cell) for cell in cells.to_pylist()])
    cells = pc.replace_substring_regex(cells, r"""^'\s*|^="|"$""", "")
    cells = pc.replace_substring(cells, "−", "-")
    unflagged = pc.replace_substring_regex(cells, _FLAG, "")
    several = len(cells) > 4  # a few cells such as "0 low" and "1 high" are labels
    if several or pc.any(pc.equal(unflagged, cells)).as_py():
        cells = unflagged
    unit = _UNIT.search(cells[0].as_py()) if several else None
    if unit and pc.all(pc.ends_with(cells, unit[0])).as_py():
        cells = pc.utf8_slice_codeunits(cells, 0, -len(unit[0]))
    percent = pc.ends_with(cells, "%").to_numpy(zero_copy_only=False)
    return (pc.utf8_rtrim(cells, "%" + _SPACES) if percent.any() else cells), percent


def _in_ascii(cell: str) -> str:
    """Rewrite full-width signs, and the digits of any script. A superscript stays what it is."""
    narrow = re.sub("[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]), cell)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), narrow).replace("\u066b", ".")


def to_plain(cells: pa.Array, decimal: str) -> pa.Array:
    """Rewrite numbers that have this decimal mark in the spelling that Arrow converts."""
    thousands = "," if decimal == "." else "."
    cells = pc.replace_substring_regex(cells, f"[{thousands}{_SPACES}]|^\\+", "")
    return pc.replace_substring(cells, ",", ".")


@dataclass(frozen=True)
class Spelling:
    """What is known about how a source writes its cells. Text in memory counts as a plain CSV."""

    decimal: str | None = None  # stated by the user
    proven: Mapping[str, int] = field(default_factory=dict)  # how many columns prove each mark
    separator: str | None = ","
    locate: Callable[[int], str] = by_position


def unproven_mark(seen: str, whole_beside: bool, spelling: Spelling) -> str | None:
    """Return the decimal mark of a column that proves none, or None if the user must say.

    The second sign is the file's separator, or the column itself: whole numbers beside 1.234
    suggest that the mark ``seen`` groups thousands, and their absence that it is the decimal mark.
    Where the separator suggests nothing, a second column with the same proof will do.
    """
    if len(spelling.proven) == 1:
        (mark,) = spelling.proven
    elif seen == "." and spelling.separator == ",":
        return "."
    elif seen == "." and spelling.separator != ";" and not spelling.proven:
        mark = "."
    else:
        return None
    suggested = _OTHER[seen] if whole_beside else seen
    customary = _GOES_WITH.get(spelling.separator or "")
    proven_twice = spelling.proven.get(mark, 0) > 1 and (customary is None or mark == seen)
    return mark if mark in (suggested, customary) or proven_twice else None


@dataclass(frozen=True)
class Parsed:
    """A typed column. With a ``problem`` it holds numbers that could not all be read."""

    values: Any
    decimal: str | None = None  # the mark that its own cells prove
    undecided: bool = False  # some cell has two readings, and no cell of the column decides
    limits: dict[str, list[float]] = field(default_factory=dict)
    padded: bool = False  # with zeros, as codes are
    problem: str | None = None


class BadCells(Exception):
    """Some ``cells`` of a column of numbers cannot be read, for a reason of this ``kind``."""

    def __init__(self, kind: str, cells: np.ndarray) -> None:
        self.kind, self.cells = kind, cells


def parse_plain(cells: Cells, spelling: Spelling) -> Parsed | None:
    """Convert a column of numbers as a program would write them, or return None."""
    text = cells.text
    head = [cell for cell in text.slice(0, _PROBE).to_pylist() if cell is not None]
    if cells.stored is not None or not all(map(is_plain_number, head)):
        return None
    if all(cell.lstrip("-").isdecimal() for cell in head):
        if (whole := _cast(text, pa.int64())) is not None:
            padded = any(len(cell) >= 5 and cell[0] == "0" for cell in head)
            return Parsed(_integers(whole), padded=padded)
        if not pc.any(pc.match_substring(text, ".")).as_py():  # past 64 bits, perhaps
            return None
    if spelling.decimal == "," or (converted := _cast(text, pa.float64())) is None:
        return None
    if any(shows_decimal_point(cell.as_py()) for cell in text.slice(0, _LONGER_PROBE)):
        return Parsed(_copied(converted), ".")
    pointed = pc.match_substring(text, ".")
    if pc.any(pc.and_not(pointed, pc.match_substring_regex(text, TWO_READINGS))).as_py():
        return Parsed(_copied(converted), ".")
    mark = spelling.decimal or unproven_mark(".", not pc.all(pointed).as_py(), spelling)
    return Parsed(_copied(converted), undecided=True) if mark == "." else None


def parse_spelled(cells: Cells, spelling: Spelling) -> Parsed | None:
    """Read numbers with separators, limits, units or flags. Return None for a column of labels."""
    encoded = cells.text.dictionary_encode()
    index = encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()
    counts = np.bincount(index, minlength=len(encoded.dictionary) + 1)[:-1]
    stored = np.empty(0) if cells.stored is None else cells.stored[~np.isnan(cells.stored)]

    def rows_of(spellings: np.ndarray) -> np.ndarray:
        return np.append(spellings, False)[index]

    with_limits, percent = without_annotations(encoded.dictionary)
    bare = pc.replace_substring_regex(with_limits, CENSORED, "")
    reads = {mark: _matches(bare, pattern) for mark, pattern in READS.items()}
    readable = reads["."] | reads[","]
    # Bands such as <65 and >=65, with no measured value, are labels too.
    bands = len(bare) and not stored.size and pc.all(pc.not_equal(bare, with_limits)).as_py()
    meant_as_numbers = readable | flags(pc.starts_with(bare, "="))  # a formula
    if len(bare) > _FEW_LABELS:
        meant_as_numbers |= _matches(bare, NEARLY) | _flagged(bare, readable)
    if bands or not _mostly_numbers(meant_as_numbers, counts, stored.size):
        return None
    if not readable.all():
        raise BadCells("no number", rows_of(~readable))

    proofs = {mark: counts[reads[mark] & ~reads[other]].sum() for mark, other in (".,", ",.")}
    proven = max(proofs, key=proofs.__getitem__) if any(proofs.values()) else None
    two_readings = _matches(bare, TWO_READINGS)
    decimal = spelling.decimal or proven
    undecided = decimal is None and bool(two_readings.any())
    if undecided:
        seen = "," if pc.any(pc.match_substring(bare, ",")).as_py() else "."
        whole_beside = not two_readings.all() or bool(stored.size and not (stored % 1).any())
        decimal = unproven_mark(seen, whole_beside, spelling)
        if decimal is None:
            raise BadCells("ambiguous", rows_of(two_readings))
    decimal = decimal or "."
    if not reads[decimal].all():
        raise BadCells("other mark", rows_of(~reads[decimal]))

    plain = to_plain(bare, decimal)
    distinct = np.append(plain.cast(pa.float64()).to_numpy(), np.nan)
    # Among small numbers, 1,250 is more likely a mistyped 1.250.
    grouped = two_readings & ~flags(pc.match_substring(bare, decimal))
    others = abs(np.append(distinct[:-1][~grouped], stored))
    if grouped.any() and not spelling.decimal and 0 < others.max(initial=0) < 20:
        raise BadCells("ambiguous", rows_of(grouped))
    limits = _move_past_limits(with_limits, distinct)
    if not (limits or stored.size or percent.any()) and _matches(plain, r"^-?\d+$").all():
        if (whole := _cast(plain, pa.int64())) is not None:
            return Parsed(_integers(whole.take(encoded.indices)), proven, undecided)
        exact = np.array([*map(int, plain.to_pylist()), None], object)
        return Parsed(exact[index], proven, undecided)
    values = distinct[index]
    if cells.stored is not None:
        values = np.where(np.isnan(cells.stored), values, cells.stored)
    values = _on_one_scale(values, rows_of(percent), cells.as_percent)
    return Parsed(values, proven, undecided, limits)


def _matches(text: pa.Array, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, pattern))


def _flagged(bare: pa.Array, readable: np.ndarray) -> np.ndarray:
    """Mark whole numbers with an unknown flag, if the flags are few and some numbers have none."""
    flagged = _matches(bare, r"^\d+[^\pL\d]\D{0,12}$") & ~readable
    marks = pc.replace_substring_regex(bare.filter(flagged), r"\d+", "")
    return flagged & (readable.sum() > 1 and len(pc.unique(marks)) <= 3)


def _mostly_numbers(is_number: np.ndarray, counts: np.ndarray, n_stored: int) -> bool:
    """Numbers that are outnumbered by just a few different words are still a marker's."""
    n_numbers, n_words = counts[is_number].sum() + n_stored, counts[~is_number].sum()
    return n_numbers >= n_words or (n_numbers >= 5 and (~is_number).sum() <= 3)


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def _copied(converted: pa.Array) -> np.ndarray:
    return np.concatenate([piece.to_numpy(zero_copy_only=False) for piece in pieces(converted)])


def _integers(converted: pa.Array) -> Any:
    """Keep whole numbers exact: doubles can hold a gap, but not every integer past 2**53."""
    values = _copied(converted)
    if converted.null_count and (np.abs(values) >= 2**53).any():
        return pd.array(converted.to_pylist(), dtype="Int64")
    return values


def _move_past_limits(with_limits: pa.Array, distinct: np.ndarray) -> dict[str, list[float]]:
    """Give <x the double just below x, and >x the one just above; return those stand-ins."""
    limits = {}
    for side, signs, toward in (("below", "<≤", -np.inf), ("above", ">≥", np.inf)):
        censored = _matches(with_limits, f"^[{signs}]")
        if censored.any():
            strict = np.flatnonzero(_matches(with_limits, f"^{signs[0]}[^=]"))
            distinct[strict] = np.nextafter(distinct[strict], toward)
            limits[side] = np.unique(distinct[:-1][censored]).tolist()
    return limits


def _on_one_scale(values: np.ndarray, typed: np.ndarray, shown: np.ndarray | None) -> np.ndarray:
    """Put all in percent, if some cells are ``typed`` or ``shown`` with that sign and some not.

    Those without it are percentages or fractions, whichever makes them of a size with the others.
    """
    percent = typed if shown is None else typed | shown
    if not percent.any():
        return values
    if shown is not None:
        values = np.where(shown, (100 * values).round(10), values)
    known, bare = (abs(values[rows & (abs(values) > 0)]) for rows in (percent, ~percent))
    if not (known.size and bare.size):
        return values
    for scale in (1, 100):
        alike = 1 / 5 < scale * np.median(bare) / np.median(known) < 5
        if alike and known.min() / 25 < scale * bare.min() <= scale * bare.max() < 25 * known.max():
            return values if scale == 1 else np.where(percent, values, (100 * values).round(10))
    raise BadCells("two scales", percent)
