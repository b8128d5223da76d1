"""CSV and TSV files, plain or gzipped."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit
from pyarrow import csv as arrow_csv

from rocnb.errors import InputError
from rocnb.files.sheet import SAMPLE_COLUMNS, SAMPLE_ROWS, ReadOptions, Sheet, find_header
from rocnb.inputs.cells import Cells
from rocnb.inputs.numbers import looks_like_data
from rocnb.limits import check_bytes, check_shape

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**20


def read_text(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """Return a file's text and the encoding it was read with."""
    data = _unpack(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    if encoding:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"{path.name} cannot be read with that --encoding: {error}") from None
    else:
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text[:_SAMPLE_CHARACTERS]:
        raise InputError(
            f"{path.name} is not {encoding} text. If it is text, give its --encoding (such as "
            "utf-16-le); otherwise give the file the ending of its format (such as .xlsx)."
        )
    return text, encoding


def _unpack(path: Path) -> bytes:
    with path.open("rb") as packed:
        packed.seek(-4, io.SEEK_END)
        declared = int.from_bytes(packed.read(4), "little")  # modulo 4 GiB, hence the count below
    pieces, size = [], 0
    with gzip.open(path) as unpacked:
        while piece := unpacked.read(2**24):
            size += len(piece)
            check_bytes(max(size, min(declared, 1032 * path.stat().st_size)), path.name)
            pieces.append(piece)
    return b"".join(pieces)


def _lines(text: str) -> Iterator[str]:
    """Yield the first lines with their ends, without copying a large file."""
    start, size = 0, _SAMPLE_CHARACTERS
    while start < len(text):
        lines = io.StringIO(text[start : start + size], newline="").readlines()
        if start + size < len(text):
            lines.pop()  # it may be cut short
            size *= 2
        for line in lines:
            start += len(line)
            yield line


def _sample(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the offset in ``text`` at which each ends."""
    offset, rows, ends = 0, [], []

    def counted() -> Iterator[str]:
        nonlocal offset
        for line in _lines(text):
            offset += len(line)
            yield line

    try:
        for row in csv.reader(counted(), delimiter=separator, skipinitialspace=True):
            rows.append(row)
            ends.append(offset)
            if len(rows) >= SAMPLE_ROWS or (offset > _SAMPLE_CHARACTERS and len(rows) >= 12):
                break
    except csv.Error:  # an endless field: the wrong separator, or a quote that is never closed
        pass
    return rows, ends


def _plausibility(rows: list[list[str]]) -> float:
    """Score a separator: rows of one width, and cells that are whole numbers rather than halves."""
    rows = [row for row in rows if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    cells = [cell.strip() for row in rows[-20:] for cell in row[:SAMPLE_COLUMNS] if cell.strip()]
    return max(widths.values()) / len(rows) + sum(map(looks_like_data, cells)) / max(len(cells), 1)


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    """Split a text file into columns of text."""
    text, encoding = read_text(path, options.encoding)
    n_lines = text.count("\n") or text.count("\r")
    check_shape(n_lines - SAMPLE_ROWS, 1, path.name)
    present = [mark for mark in _SEPARATORS if mark in text[:_SAMPLE_CHARACTERS]] or [","]
    samples = {mark: _sample(text, mark) for mark in present}
    separator = max(samples, key=lambda mark: _plausibility(samples[mark][0]))
    rows, ends = samples[separator]
    header = find_header(rows, options.header_row, path.name)
    headers = rows[header]
    check_shape(n_lines - header - 1, len(headers), path.name)

    # Some programs end data rows with a separator but not the header, or the reverse.
    width = len(headers)
    body = [row for row in rows[header + 1 :] if any(row)]
    usual = Counter(map(len, body)).most_common(1)[0][0] if body else width
    if not any(cell.strip() for row in [headers, *body] for cell in row[min(usual, width) :]):
        width = usual
    named = len(headers)
    headers = (headers + [""] * width)[:width]

    data = text[ends[header] :].rstrip("\x1a").encode()
    del text
    table, numbers = _split(data, separator, width, header + 2, path.name)
    columns = [
        Cells(name, column.combine_chunks())
        for name, column in zip(headers, table.columns, strict=True)
    ]
    for extra in columns[named:]:
        if (row := pc.index(pc.is_valid(extra.text), True).as_py()) >= 0:
            raise _ragged(path.name, numbers[row], width, named)
    if b'"' in data and len(table) < n_lines - header - 1:
        _refuse_swallowed_rows(columns, numbers, separator, path.name)
    how = {"format": "text", "encoding": encoding, "separator": separator, "title_rows": header}
    return Sheet(headers, columns, numbers, how)


def _ragged(name: str, row: int, found: int, expected: int, text: str = "") -> InputError:
    return InputError(
        f"{name}, row {row} is ragged: it has {found} fields, but the header has {expected} columns"
        + (f" ({text[:80]!r})" if text else "")
        + ". Look for a missing or extra separator, a decimal comma or quote, or a note below the "
        "table."
    )


def _split(data: bytes, separator: str, width: int, first_row: int, name: str) -> tuple[Any, Any]:
    """Return the cells as an Arrow table, and each row's number in the file."""
    names = [str(position) for position in range(width)]
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_odd_row(row: Any) -> str:
        if row.text.strip(separator + ' \t"'):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    def parse(numbered: bool) -> Any:
        return arrow_csv.read_csv(
            pa.py_buffer(data),
            # Arrow's cost is per block and column, so a wide table needs large blocks.
            arrow_csv.ReadOptions(
                column_names=names, use_threads=not numbered, block_size=2**20 + width * 8000
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row if numbered else None,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    if not data or data.isspace():
        raise InputError(f"{name} has a header but no rows.")
    try:
        table = parse(numbered=False)
    except pa.ArrowInvalid:  # only a single thread knows row numbers
        try:
            table = parse(numbered=True)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{name} seems to have a quote that is never closed.") from error
            row = ragged[0]
            number = first_row + row.number - 1
            raise _ragged(name, number, row.actual_columns, width, row.text) from None
    numbers = np.arange(first_row, first_row + len(table) + len(skipped))
    return table, np.delete(numbers, np.array(skipped, int) - 1)


def _refuse_swallowed_rows(columns: list[Cells], numbers: Any, separator: str, name: str) -> None:
    """A stray quote turns the following rows into one cell without making any row ragged."""
    for cells in columns:
        spans_lines = pc.or_(*(pc.match_substring(cells.text, end) for end in "\r\n"))
        holds_row = pc.greater_equal(pc.count_substring(cells.text, separator), len(columns) - 1)
        for row in pc.indices_nonzero(pc.and_(spans_lines, holds_row)).to_pylist():
            pieces = cells.text[row].as_py().splitlines()[1].split(separator)
            if any(looks_like_data(piece.strip()) for piece in pieces):
                raise InputError(
                    f"{name}, row {numbers[row]}, column {cells.name!r}: a quote is not closed, so "
                    "the next rows would be read as part of this cell. Remove or close it."
                )
