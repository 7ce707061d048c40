"""Delimited text: its separator, its header and its cells."""

import csv
import io
import itertools
import logging
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from contrashift.data.files import BLOCK
from contrashift.data.reading.cells import MISSING, Place, is_number, most
from contrashift.data.reading.names import plain, roles_named
from contrashift.data.reading.options import SEPARATORS, ReadOptions
from contrashift.data.reading.sheet import SAMPLE_ROWS, Sheet
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_SAMPLE_BYTES = 1 << 18
# A header is looked for among this many rows.
_TOP_ROWS = 30
# Longer batches of Python rows keep the garbage collector busy.
_BATCH_ROWS = 300
_COMMENT_MARKS = ("#", "%")


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_rows(
    source: object, text: bytes, separator: str, first_line: int = 1, strict: bool = False
) -> Iterator[Row]:
    """Every row that is not blank, from `first_line` on."""
    text, delimiter = _with_delimiter(text, separator)
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="\n")
    rest, line = itertools.islice(lines, first_line - 1, None), first_line
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(rest, delimiter=delimiter, strict=strict)
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = first_line + reader.line_num
    except csv.Error:
        fault = "a quotation mark is not closed, or text follows it in its field"
        raise InputError(f"{source}, line {line}: {fault}") from None


def find_separator(source: object, text: bytes, choices: list[str]) -> tuple[str, list[Row]]:
    """The first of the choices that gives most rows one width, and the file's first rows."""
    ten_lines = sum(map(len, itertools.islice(io.BytesIO(text), 10)))
    sample = text[: text.find(b"\n", max(_SAMPLE_BYTES, ten_lines - 1)) + 1 or None]
    splits: dict[str, list[Row]] = {}
    for separator in [each for each in choices if each.encode() in sample] or choices[:1]:
        # A wrong separator can leave a quotation mark open. The parser reports a real one.
        with suppress(InputError):
            rows = splits[separator] = []
            rows.extend(itertools.islice(split_rows(source, sample, separator), SAMPLE_ROWS))
    separator = max(splits, key=lambda each: _fit(splits[each], each))
    if not splits[separator]:
        raise InputError(f"{source} is empty")
    return separator, splits[separator]


def open_table(
    source: object, text: bytes, separator: str, rows: list[Row], options: ReadOptions
) -> Sheet:
    """The table in a text whose first rows are `rows`, without what stands above it."""
    width = _usual_width(rows)
    if rows[0].cells[0] in _COMMENT_MARKS:
        # numpy.savetxt puts "# " before its header.
        rows = [
            Row(
                line, cells[1:] if cells[0] in _COMMENT_MARKS and len(cells) == width + 1 else cells
            )
            for line, cells in rows
        ]
    start, has_header = _find_start(rows, width, options)
    for line, cells in rows[:start]:
        title = " ".join(filter(None, cells))[:60]
        _log.warning("%s: skipping line %d, above the table: %r", source, line, title)
    first, *body = rows[start:]
    if not has_header:
        return text_sheet(source, text, separator, None, _data_rows(source, rows[start:], options))
    if not body:
        raise InputError(f"{source} has a header and no rows")
    header = ["", *first.cells] if _lacks_corner(first, body) else first.cells
    while header and not header[-1] and not any(any(c[len(header) - 1 :]) for _, c in body):
        header.pop()
    return text_sheet(source, text, separator, header, body)


def text_sheet(
    source: object, text: bytes, separator: str, header: list[str] | None, body: list[Row]
) -> Sheet:
    """`body` is the first rows of data."""
    width, first_line, name = len(header or ()) or _usual_width(body), body[0].line, str(source)

    def checked(row: Row) -> Row:
        if len(row.cells) >= width and not any(row.cells[width:]):
            return row
        if len(row.cells) < width:
            advice = "a rating or another field is missing"
        else:
            advice = (
                "a field that holds the separator needs quotation marks, and each column a name"
            )
        if not header:
            advice += (
                "; for a list of items on each line, set --lines baskets, or --lines users if "
            )
            advice += "the line starts with the user"
        raise InputError(
            f"{source}, line {row.line}: expected {width} fields and found {len(row.cells)} in "
            f"{separator.join(row.cells)[:60]!r}; {advice}"
        )

    def load(used: list[int]) -> tuple[pd.DataFrame, Place]:
        table, line_of = _parse_regular(text, separator, first_line, width, used) or _collect(
            map(checked, split_rows(source, text, separator, first_line, strict=True)), used
        )
        cells = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(used, axis="columns")
        return cells, lambda row: f"{name}, line {line_of(row)}"

    # The sample may end in the middle of its last row.
    head = [*map(checked, body[:-1]), body[-1]]
    frame = pd.DataFrame([(cells + [""] * width)[:width] for _, cells in head], dtype=object)
    form = {mark: name for name, mark in SEPARATORS.items()}.get(separator, separator)
    return Sheet(source, f"text separated by {form}", header, frame, load)


def _data_rows(source: object, rows: list[Row], options: ReadOptions) -> list[Row]:
    """The rows without the line `0,1,2` that pandas writes above a frame that has no names."""
    (line, cells), *later = rows
    if options.header is not None or cells != [str(position) for position in range(len(cells))]:
        return rows
    is_data = not later or any(row.cells[0] == "0" for row in later)
    reading = "data; if it is not, set --header" if is_data else "a header, unless --no-header"
    _log.warning("%s: line %d is read as %s", source, line, reading)
    return rows if is_data else later


def _with_delimiter(text: bytes, separator: str) -> tuple[bytes, str]:
    """The text with one ASCII character between fields, as parsers need, and that character."""
    mark = re.escape(separator.encode())
    if b"\\" in text and re.search(rb'(?m)(^|%b)"[^"\n]*\\"(?!%b|"|$)' % (mark, mark), text):
        # MySQL, among others, escapes a quotation mark with a backslash, where CSV doubles it.
        text = re.sub(rb'\\(["\\])', lambda m: b'""' if m[1] == b'"' else m[1], text)
    if separator == " ":
        text = text.replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        return text.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" "), " "
    if len(separator.encode()) > 1:
        return text.replace(separator.encode(), b"\x1f"), "\x1f"
    return text, separator


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells. Ties go to the later rows, as a title stands first."""
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _fit(rows: list[Row], separator: str) -> tuple[bool, ...]:
    """How well a separator fits, with the weightiest sign first."""
    split = [row for row in rows if len(row.cells) > 1]
    # `kim Up 4,5` is not two fields, but three with a decimal comma.
    spaced = r"\S+\s+\S+\s+-?\d\d?([.,]\d+)?"
    if all(len(cells) == 2 and re.fullmatch(spaced, separator.join(cells)) for _, cells in split):
        return ()
    width = _usual_width(split)
    regular = [row.cells for row in split if len(row.cells) == width]
    has_header = any(len(roles_named(cells[:100])) > 1 for cells in regular[:5])
    is_regular, is_common = 2 * len(regular) > len(rows), 2 * len(split) >= len(rows)
    # Names hold spaces too, so without a header any other common separator comes first.
    is_likely = is_common and (has_header or separator != " ")
    return is_likely, is_regular, has_header, is_common


def _find_start(rows: list[Row], width: int, options: ReadOptions) -> tuple[int, bool]:
    """The index of the table's first row, and whether that is a header."""
    if options.header is False:
        return 0, False
    given = {plain(name) for name in options.axis_names if not name.isdecimal()}
    named = []
    for index, (_, cells) in enumerate(rows[:_TOP_ROWS]):
        count = max(len(roles_named(cells) - {"title"}), len(given & set(map(plain, cells))))
        has_number = any(map(is_number, cells))
        if count >= (3 if has_number else 2):
            named.append((count, index))
        elif has_number and len(cells) == width and sum(map(bool, cells)) >= min(width, 3):
            break
    if named:
        return max(named)[1], True
    start = next((i for i, row in enumerate(rows) if not _is_title(row, rows[i + 1 :], width)), 0)
    return start, options.header or _is_header(rows[start], rows[start + 1 :])


def _is_title(row: Row, later: list[Row], width: int) -> bool:
    """A faulty first row of data must not count, so that it is reported and not skipped."""
    if row.cells[0].startswith(_COMMENT_MARKS) and len(row.cells) != width:
        return True
    is_short = len(row.cells) != width and not _lacks_corner(row, later)
    is_unlike = is_short or sum(map(bool, row.cells)) == 1
    return is_unlike and not is_number(row.cells[0]) and not _recurs(row, later)


def _is_header(row: Row, later: list[Row]) -> bool:
    """A matrix's top row, or words that never recur and are usual names or stand above digits."""
    corner = row.cells[0]
    if later and (not corner or "user" in roles_named([corner])) and _starts_differ(later):
        return True
    has_value = any(is_number(cell) or (cell and cell in MISSING) for cell in row.cells)
    if has_value or not row.cells[-1] or _recurs(row, later):
        return False
    above_numbers = most(any(map(is_number, other.cells)) for other in later)
    above_codes = not _has_digit(row) and most(map(_has_digit, later))
    return above_numbers or above_codes or bool(roles_named(row.cells))


def _has_digit(row: Row) -> bool:
    return any(map(str.isdecimal, "".join(row.cells)))


def _lacks_corner(header: Row, body: list[Row]) -> bool:
    """R starts each row with its number or name, and leaves that column out of the header."""
    if len(body) < 2 or _usual_width(body) != len(header.cells) + 1:
        return False
    if roles_named(header.cells) >= {"user", "item"} or len(header.cells) < 3:
        return all(row.cells[0] == str(number) for number, row in enumerate(body, 1))
    return _starts_differ(body) and any(row.cells[-1] for row in body)


def _starts_differ(rows: list[Row]) -> bool:
    return len({row.cells[0] for row in rows} - {""}) == len(rows)


def _recurs(row: Row, later: list[Row]) -> bool:
    return any(a and a == b for r in later for a, b in zip(row.cells, r.cells, strict=False))


def _parse_regular(
    text: bytes, separator: str, first_line: int, width: int, positions: list[int]
) -> tuple[pa.Table, Callable[[int], int]] | None:
    """Parse with Arrow, which is far faster but is trusted only with one full row on each line."""
    text, delimiter = _with_delimiter(text, separator)
    start = sum(map(len, itertools.islice(io.BytesIO(text), first_line - 1)))
    used, skipped = [str(position) for position in positions], list[int]()

    def skip_if_blank(row: Any) -> str:
        skipped.append(row.number - 1)
        return "error" if row.text.replace(delimiter, "").strip() else "skip"

    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text).slice(start)),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK),
            arrow_csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, invalid_row_handler=skip_if_blank
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(used, pa.string()), include_columns=used
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines, last_line = text.count(b"\n", start), text[text.rfind(b"\n", 0, -1) + 1 :]
    # Arrow lets an open quotation mark swallow the lines after it, or run to the end.
    if table.num_rows + len(skipped) != lines or last_line.count(b'"') % 2:
        return None
    return table, lambda row: first_line + int(np.delete(np.arange(lines), skipped)[row])


def _collect(rows: Iterator[Row], used: list[int]) -> tuple[pa.Table, Callable[[int], int]]:
    schema = pa.schema([(str(position), pa.large_string()) for position in used])
    batches, lines = [], array("q")
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        lines.extend(row.line for row in batch)
        batches.append(pa.record_batch([[row.cells[p] for row in batch] for p in used], schema))
    return pa.Table.from_batches(batches, schema), lines.__getitem__
