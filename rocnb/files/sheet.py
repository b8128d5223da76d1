"""What every format's reader returns, and how a header is found among title rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rocnb.errors import InputError
from rocnb.inputs.columns import bare_name
from rocnb.inputs.numbers import looks_like_data

SAMPLE_ROWS = 200
SAMPLE_COLUMNS = 60


@dataclass(frozen=True)
class ReadOptions:
    """The user's word on how to read a file; None leaves it to the reader."""

    sheet: str | int | None = None
    encoding: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    missing: tuple[str, ...] = ()
    text_columns: tuple[str, ...] = ()

    def is_text(self, header: str) -> bool:
        """Tell whether a column holds identifiers, which must stay as they were typed."""
        return bool(self.text_columns) and bare_name(header) in map(bare_name, self.text_columns)


@dataclass
class Sheet:
    """Headers, a `Cells` or typed array for each, and each row's number in the file."""

    headers: list[str]
    columns: list[Any]
    rows: np.ndarray
    how: dict[str, Any]
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)


def find_header(rows: Sequence[Sequence[str]], stated: int | None, name: str) -> int:
    """Return the header's position among a table's first rows.

    It is the fullest row above the first run of data. Among equally full rows, one that follows
    a blank row or a row with a number (such as a date of export) wins, and then the first.
    """
    if stated is not None:
        if not 1 <= stated <= len(rows) or not any(cell.strip() for cell in rows[stated - 1]):
            raise InputError(f"{name} has no header in row {stated} (--header-row).")
        return stated - 1
    filled = {
        position: cells
        for position, row in enumerate(rows)
        if (cells := [cell.strip() for cell in row if cell.strip()][:SAMPLE_COLUMNS])
    }
    if not filled:
        raise InputError(f"{name} is empty.")
    positions = list(filled)
    width = sorted(map(len, filled.values()))[(3 * len(filled)) // 4]
    numbers = {p: sum(map(looks_like_data, cells)) for p, cells in filled.items()}
    broad = [p for p in positions if 2 * len(filled[p]) > width]
    is_data = [numbers[p] > 0 for p in broad] + [True]
    start = next((p for i, p in enumerate(broad) if is_data[i] and is_data[i + 1]), None)
    above = [p for p in broad if start is not None and p < start]
    if not above:
        if all(map(looks_like_data, filled[broad[0]])):
            raise InputError(
                f"{name} seems to have no header: row {broad[0] + 1} holds only numbers. Add a row "
                "of column names, or give its number with --header-row."
            )
        return broad[0]
    fullest = max(len(filled[p]) for p in above)
    tied = [p for p in above if len(filled[p]) == fullest]
    fresh = [p for p in tied[1:] if p - 1 not in filled or numbers[p - 1]]
    return fresh[-1] if fresh else tied[0]
