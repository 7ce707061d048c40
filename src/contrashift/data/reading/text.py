"""A data file's text, refused before it fills the memory if it is beyond the limits."""

import codecs
import logging

from contrashift.data.files import DataFile
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

# Above the whole Netflix Prize, which has 100.5 million ratings.
MAX_ROWS = 120_000_000
MAX_BYTES = 6_000_000_000
# Ratings pack to about a fifth. A large file that packs this well is refused without reading on.
_MAX_EXPANSION, _ANY_EXPANSION_BYTES = 50, 200_000_000
_BLOCK = 1 << 22
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def read_text(file: DataFile, encoding: str | None = None, warn: bool = True) -> bytes:
    """The text as UTF-8, with `\\n` after every line."""
    _check_limits(file)
    with file.open() as stream:
        text = stream.read()
    encoding = encoding or _UTF16.get(text[:2])
    if encoding or not text.isascii():
        text = _decode(file, text, encoding, warn).removeprefix("\ufeff").encode()
    if (nul := text.find(b"\0")) >= 0:
        line = text.count(b"\n", 0, nul) + 1
        raise InputError(
            f"{file}, line {line}: a NUL byte, so this is not text; if it is UTF-16 without a "
            "byte-order mark, set the encoding to utf-16-le"
        )
    if b"\r" in text:
        text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def check_size(file: object, rows: int, size: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{file} has more than {MAX_ROWS:,} rows, the most that is read")
    if size > MAX_BYTES:
        raise InputError(f"{file} holds more than {MAX_BYTES / 1e9:g} GB, the most that is read")


def _check_limits(file: DataFile) -> None:
    check_size(file, 0, file.stored_size())
    packed, rows, size = file.path.stat().st_size, 0, 0
    with file.open() as stream:
        while block := stream.read(_BLOCK):
            lines = block.count(b"\n") or block.count(b"\r")
            if not lines and len(block) == _BLOCK:
                raise InputError(f"{file} is not a table: a line is longer than {_BLOCK >> 20} MB")
            rows, size = rows + lines, size + len(block)
            check_size(file, rows, size)
            if packed and size > max(_ANY_EXPANSION_BYTES, _MAX_EXPANSION * packed):
                raise InputError(
                    f"{file} unpacks to over {_MAX_EXPANSION} times its size, which ratings do "
                    "not; if it is a table, unpack it first"
                )


def _decode(file: DataFile, text: bytes, encoding: str | None, warn: bool) -> str:
    try:
        return text.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        if encoding:
            raise InputError(f"{file} is not {encoding} text: {error}") from None
    if warn:
        _log.warning(
            "%s is not UTF-8, so it is read as Latin-1; set the encoding if it is not", file
        )
    # Windows-1252 is Latin-1 with the quotation marks and the euro sign that Excel writes.
    return text.decode("cp1252", errors="backslashreplace")
