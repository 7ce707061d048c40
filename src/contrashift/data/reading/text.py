"""A file's bytes and text, within limits that keep a huge file from filling the memory."""

from bs4 import UnicodeDammit

from contrashift.data.files import BLOCK, DataFile, readable
from contrashift.errors import InputError

# Windows-1252 is Latin-1 with the quotation marks and the euro sign that Excel writes.
_USUAL = ("utf-8", "windows-1252", "latin-1")
# Above the whole Netflix Prize, which has 100.5 million ratings.
MAX_ROWS = 120_000_000
MAX_BYTES = 6_000_000_000
# Ratings pack to about a fifth. A large file that packs this well is refused without reading on.
_MAX_EXPANSION, _ANY_EXPANSION_BYTES = 50, 200_000_000


def read_bytes(file: DataFile) -> bytes:
    check_size(file, 0, file.stored_size())
    packed, blocks, rows, size = file.path.stat().st_size, [], 0, 0
    for block in file.blocks():
        lines = block.count(b"\n") or block.count(b"\r")
        if not lines and len(block) == BLOCK and b"\0" not in block:
            raise InputError(f"{file} is not a table: a line is longer than {BLOCK >> 20} MB")
        check_size(file, rows := rows + lines, size := size + len(block))
        if packed and size > max(_ANY_EXPANSION_BYTES, _MAX_EXPANSION * packed):
            raise InputError(
                f"{file} unpacks to over {_MAX_EXPANSION} times its size, which ratings do "
                "not; if it is a table, unpack it first"
            )
        blocks.append(block)
    return b"".join(blocks)


def as_text(file: DataFile, raw: bytes, encoding: str | None = None) -> bytes:
    """The file's text as UTF-8, with `\\n` after every line."""
    if not raw:
        raise InputError(f"{file} is empty")
    if raw.startswith(b"version https://git-lfs"):
        raise InputError(f"{file} is a Git LFS pointer, not the data: run `git lfs pull`")
    with readable(file, f"is not {encoding} text"):
        decoded = (
            raw.decode(encoding)
            if encoding
            else UnicodeDammit(raw, user_encodings=_USUAL).unicode_markup
        )
    text = (decoded or "").removeprefix("\ufeff").encode()
    if (nul := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, nul) + 1
        raise InputError(
            f"{file}, line {line}: a NUL byte, so this is not text: unpack a tar archive, save a "
            "spreadsheet as CSV, and give UTF-16 without a byte-order mark the encoding utf-16-le"
        )
    if b"\r" in text:
        text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def check_size(file: object, rows: int, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{file} has more than {MAX_ROWS:,} rows, the most that is read")
    if size > MAX_BYTES:
        raise InputError(f"{file} holds more than {MAX_BYTES / 1e9:g} GB, the most that is read")
