"""Text files, plain or gzipped: their bytes, their encoding, and the cells of CSV and TSV."""

import codecs
import csv
import gzip
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rocnb.errors import InputError, check_bytes, check_shape, refusal
from rocnb.names import name_key
from rocnb.reading import header as headings
from rocnb.reading.layouts import with_samples
from rocnb.reading.numbers import looks_like_data
from rocnb.reading.sheet import SAMPLE_COLUMNS, SAMPLE_ROWS, Cells, ReadOptions, Sheet

_BEST_COMPRESSION = 1032  # what deflate can reach
_SEPARATORS = "\t;|,"  # in a tie the comma loses, since it also occurs inside cells
_WORD = re.compile(r'"(?:[^"]|"")*"|[^ ]+')
_DECIMAL = re.compile(r"-?\d*\.\d+")
_SAMPLE_CHARACTERS = 2**16
_SAMPLE_CELLS = 100_000
_MANY_LINES = 100_000


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked."""
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    with path.open("rb") as packed:
        packed.seek(-4, io.SEEK_END)
        declared = int.from_bytes(packed.read(4), "little")  # modulo 4 GiB, hence the count below
    pieces, size, lines = [], 0, 0
    with gzip.open(path) as unpacked:
        while piece := unpacked.read(2**24):
            size += len(piece)
            check_bytes(
                max(size, min(declared, _BEST_COMPRESSION * path.stat().st_size)), path.name
            )
            lines += piece.count(b"\n")
            check_shape(lines - SAMPLE_ROWS, 1, f"The start of {path.name}")
            pieces.append(piece)
    return b"".join(pieces)


def decode(data: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """Return the text, and the encoding it was read with."""
    if data[:4] in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        return "", "utf-8"
    if encoding:
        try:
            text = str(data, encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise refusal("wrong_encoding", name=name, encoding=encoding, error=error) from None
    else:
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text[:10_000].lstrip().partition("\n")[0]:  # further down, it is only padding
        raise refusal("not_a_table", name=name)
    return text, encoding


def read_text(path: Path, encoding: str | None) -> str:
    """Return a file's text."""
    return decode(read_bytes(path), encoding, path.name)[0]


@dataclass(frozen=True)
class _Dialect:
    encoding: str
    separator: str
    quoted: bool
    lines_above: int  # down to the header's last; a quoted header can span lines
    first_row: int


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
    """Return the first rows, and the line on which each ends."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    rows, ends, cells = [], [], 0
    # An endless field means the wrong separator, or a quote that is never closed.
    with suppress(csv.Error):
        for row in islice(reader, SAMPLE_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
            if (cells := cells + len(row)) > _SAMPLE_CELLS and len(rows) >= 12:
                break
    return rows, ends


def _plausibility(rows: list[list[str]], separator: str) -> float:
    """Score a separator: it gives rows of one width, and leaves no other separator in the cells."""
    rows = [row for row in rows if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return -1
    others = set(_SEPARATORS) - {separator}
    unsplit = sum(
        any(
            others & set(cell) and not looks_like_data(cell.strip())
            for cell in row[:SAMPLE_COLUMNS]
        )
        for row in rows
    )
    return (max(widths.values()) - unsplit / 2) / len(rows)


def _survey(data: bytes) -> tuple[int, bool]:
    """Return the number of lines, and whether all bytes are ASCII other than NUL."""
    codes, step = np.frombuffer(data, np.int8), 2**18  # several times faster than bytes.count
    end, lines, is_plain = ord("\n" if b"\n" in data else "\r"), 0, True
    for block in (codes[start : start + step] for start in range(0, codes.size, step)):
        lines += int(np.count_nonzero(block == end))
        is_plain &= bool(block.min() > 0)
    return lines, is_plain


def _separator(text: str) -> str:
    """Return the separator that gives rows of one width. A space counts only if no other does."""
    present = [mark for mark in _SEPARATORS if text.find(mark, 0, 2**20) >= 0] or [","]
    scores = {mark: _plausibility(_sample(text, mark)[0], mark) for mark in present}
    best = max(scores, key=scores.__getitem__)
    if scores[best] >= 1:
        return best
    rows = _sample(_spaces_as_tabs(islice(_lines(text), SAMPLE_ROWS)), "\t")[0]
    words = [cell for row in rows[-1:] for cell in row]
    after_marks = any(word.endswith(tuple(_SEPARATORS)) for word in words)
    spaced = _plausibility(rows, " ") > max(scores[best], 0.5)
    return " " if spaced and not after_marks and "\t" not in present else best


def _spaces_as_tabs(lines: Iterable[str]) -> str:
    """Part the cells by one tab, however many spaces line them up."""
    return "".join("\t".join(_WORD.findall(line.rstrip("\r\n"))) + "\n" for line in lines)


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    """Split a text file, or the part of it that is meant, into columns of text."""
    data, name = read_bytes(path), path.name
    n_lines, is_plain = _survey(data)
    check_shape(n_lines - SAMPLE_ROWS, 1, name)
    # Of a long file in plain ASCII, the start is enough to show the layout.
    enough = max(2**20, len(data) // 100) if is_plain and n_lines >= _MANY_LINES else None
    text, encoding = decode(data[:enough], options.encoding, name)
    series = headings.SERIES_START.match(text)
    if not (series or options.long or options.header_row):
        return _table(data, text, encoding, n_lines, options, name)
    lines = list(_lines(decode(data, encoding, name)[0]))
    part = headings.series_table(lines, name) if series else headings.section(lines, options, name)
    if part is None:
        return _table(data, text, encoding, n_lines, options, name)
    samples = headings.series_samples(lines[: part.start], series[1]) if series else None
    if samples and part.stop - part.start < 2:  # of a sequencing study, whose counts are elsewhere
        return samples
    text, below = "".join(lines[part]), len(lines) - part.stop
    del data, lines
    options = replace(options, header_row=1)
    sheet = _table(text.encode(), text, "utf-8", part.stop - part.start, options, name, part.start)
    if samples:
        return with_samples(replace(sheet, name=name, how={"format": headings.SERIES}), samples)
    how = {"encoding": encoding, "annotation_rows": sheet.how["annotation_rows"] + below}
    return replace(sheet, how=sheet.how | how)


def _table(
    data: bytes,
    text: str,
    encoding: str,
    n_lines: int,
    options: ReadOptions,
    name: str,
    above: int = 0,
) -> Sheet:
    """Split bytes whose start is ``text``, and ``above`` which some rows were cut off."""
    separator = _separator(text)
    how: dict[str, Any] = {"format": "text", "encoding": encoding, "separator": separator}
    if separator == " " or "\0" in text or options.groups:
        text = decode(data, encoding, name)[0].replace("\0", "")
        if separator == " ":
            text, separator = _spaces_as_tabs(_lines(text)), "\t"
        elif options.groups:
            text = _padded(text, separator, options, name)
        data, encoding = text.encode(), "utf-8"
    rows, ends = _sample(text, separator)
    header = headings.find_header(rows, options, name)
    headers, start = header.names, header.last + 1
    check_shape(n_lines - start, len(headers), name)

    body = [row for row in rows[start:] if any(row)]
    if not body:
        raise InputError(f"{name} has a header but no rows, or a quote that is never closed.")
    width = Counter(map(len, body)).most_common(1)[0][0]
    if width == len(headers) + 1 and _has_row_names(headers, body, separator, options.wanted):
        headers = ["", *headers]
    # Some programs end data rows with a separator but not the header, or the reverse.
    named = len(headers)
    if any(cell.strip() for row in [headers, *body] for cell in row[min(width, named) :]):
        width = named
    headers = (headers + [""] * width)[:width]

    quoted = b'"' in data
    dialect = _Dialect(
        encoding, separator, quoted, lines_above=ends[header.last], first_row=above + start + 1
    )
    table, numbers, notes = _split(data, dialect, width, name)
    if notes and options.groups:
        raise InputError(f"Spaces do not show which group a lone result of {name} is in. Use CSV.")
    for extra in table.columns[named:]:
        if (row := pc.index(pc.is_valid(extra), True).as_py()) >= 0:
            raise _ragged(name, numbers[row], width, named)
    if quoted and len(table) < n_lines - start:
        _refuse_swallowed_rows(table, headers, numbers, separator, name)
    columns = [Cells(column) for column in table.columns]
    how |= {"title_rows": above + header.first, "annotation_rows": notes}
    return Sheet(headers, columns, rows=numbers, how=how)


def _padded(text: str, separator: str, options: ReadOptions, name: str) -> str:
    """Fill out the rows that stop short below the end of the smaller group."""
    width = len(headings.find_header(_sample(text, separator)[0], options, name).names)
    rows, padded = csv.reader(_lines(text), delimiter=separator), io.StringIO()
    csv.writer(padded, delimiter=separator).writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    return padded.getvalue()


def _has_row_names(
    headers: list[str], body: list[list[str]], separator: str, wanted: str | None
) -> bool:
    """Tell whether the one cell too many is each row's name, as R writes it without a heading."""
    rows = [row for row in body if len(row) == len(headers) + 1]
    names = [row[0] for row in rows]
    distinct = len(set(names)) == len(names) or (
        len(headers) > 10 and not headings.mostly_repeats(names)
    )
    if not distinct or max(len(rows), len(headers)) < 4 or not any(row[-1] for row in rows):
        return False
    if any(_DECIMAL.fullmatch(name) for name in names):
        return False
    # With no decimal point anywhere, the extra cell may come from a decimal comma.
    pointed = any(_DECIMAL.fullmatch(cell) for row in rows for cell in row)
    side_by_side = all(
        any(left.lstrip("-").isdecimal() and right.isdecimal() for left, right in pairwise(row[1:]))
        for row in rows
    )
    if separator == "," and side_by_side and not pointed:
        return False
    keys = list(map(name_key, headers))
    if wanted is None or name_key(wanted) not in keys:
        return "id" not in keys[0] or not headings.mostly_repeats([row[1] for row in rows])
    return headings.mostly_repeats([row[keys.index(name_key(wanted)) + 1] for row in rows])


def _ragged(name: str, row: int, found: int, expected: int, text: str = "") -> InputError:
    return refusal("ragged_row", name=name, row=row, found=found, expected=expected, text=text)


def _split(data: bytes, dialect: _Dialect, width: int, name: str) -> tuple[Any, Any, int]:
    """Return an Arrow table, each row's number in the file, and how many notes stood below."""
    names = [str(position) for position in range(width)]
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_odd_row(row: Any) -> str:
        if row.text.strip(dialect.separator + ' \t"\x1a'):
            ragged.append(row)
            if row.actual_columns > 1:  # a lone cell may be a note below the table
                return "error"
        skipped.append(row.number - dialect.lines_above - 1)
        return "skip"

    def parse(numbered: bool) -> Any:
        return arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(
                column_names=names,
                encoding=dialect.encoding,
                skip_rows=dialect.lines_above,
                use_threads=not numbered,
                block_size=2**20 + width * 8000,  # Arrow's cost is per block and column
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quoted and '"',
                newlines_in_values=dialect.quoted,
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

    try:
        table = parse(numbered=False)
    except pa.ArrowInvalid:  # a row is odd; a single thread can tell the row's number
        try:
            table = parse(numbered=True)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{name} seems to have a quote that is never closed.") from error
            table = None
    if ragged:
        row, place = ragged[0], ragged[0].number - dialect.lines_above - 1
        after = (
            None
            if table is None
            else table.slice(max(place - 1 - sum(s < place - 1 for s in skipped), 0))
        )
        if after is None or any(column.null_count < len(after) for column in after.columns):
            raise _ragged(name, dialect.first_row + place, row.actual_columns, width, row.text)
    numbers = np.arange(dialect.first_row, dialect.first_row + len(table) + len(skipped))
    return table, np.delete(numbers, skipped) if skipped else numbers, len(ragged)


def _refuse_swallowed_rows(
    table: pa.Table, headers: list[str], numbers: Any, separator: str, name: str
) -> None:
    """A stray quote turns the following rows into one cell without making any row ragged."""
    for header, text in zip(headers, table.columns, strict=True):
        spans_lines = pc.or_(*(pc.match_substring(text, end) for end in "\r\n"))
        holds_row = pc.greater_equal(pc.count_substring(text, separator), len(headers) - 1)
        for row in pc.indices_nonzero(pc.and_(spans_lines, holds_row)).to_pylist():
            second_line = re.split(r"\r\n?|\n", text[row].as_py())[1]
            if _could_be_a_row(second_line.split(separator), table):
                raise refusal("open_quote", name=name, row=numbers[row], header=header)


def _could_be_a_row(pieces: list[str], table: pa.Table) -> bool:
    """Tell whether pieces of text are like the cells of the table's first rows."""
    for piece, column in zip(pieces, table.slice(0, SAMPLE_ROWS).columns, strict=False):
        cells = column.drop_null().to_pylist()
        if not piece.strip() or len(cells) < 10:
            continue
        kinds = {(looks_like_data(cell.strip()), cell.startswith(" ")) for cell in cells}
        new_code = len(set(cells)) == 2 and piece not in cells and looks_like_data(cells[0])
        if new_code or (looks_like_data(piece.strip()), piece.startswith(" ")) not in kinds:
            return False
    return any(looks_like_data(piece.strip()) for piece in pieces)
