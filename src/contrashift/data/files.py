"""Data files wherever they lie: alone, in a folder, in a zip archive or behind a pattern."""

import bz2
import fnmatch
import gzip
import hashlib
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from contrashift.errors import InputError

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
# zipfile raises RuntimeError for a password or a compression method that it lacks.
_DAMAGE = (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)

# Published layouts: what the ratings are called, and what the titles beside them are called.
_KNOWN_NAMES = {
    "u.data": ("u.item",),
    "ml-100k.inter": ("ml-100k.item",),
    "ratings.dat": ("movies.dat",),
    "ratings.csv": ("movies.csv",),
    "ratings.*": (),
    "u[1-5ab].base": ("u.item",),
    "mv_*.txt": ("movie_titles.txt", "movie_titles.csv"),
    "combined_data_*.txt": ("movie_titles.txt", "movie_titles.csv"),
    "data_sample_medium.txt": ("movie_titles.txt",),
    "data_sample_*.txt": ("movie_titles.txt",),
}
_MANY_FILES = ("mv_*.txt", "combined_data_*.txt")


@dataclass(frozen=True)
class DataFile:
    """A file on disk, or a member of the zip archive at `path`."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. What a file is compressed with is told by its start, not its name."""
        with _readable(self), ExitStack() as stack:
            stream = stack.enter_context(self._open_stored(stack))
            start = stream.read(8)
            stream.seek(0)
            unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
            yield stack.enter_context(unpack(stream)) if unpack else stream

    def stored_size(self) -> int:
        """The size that the disk or the archive's index states."""
        if self.member is None:
            return self.path.stat().st_size
        with _readable(self), zipfile.ZipFile(self.path) as archive:
            return archive.getinfo(self.member).file_size

    def sha256(self) -> str:
        with _readable(self), ExitStack() as stack:
            stream: Any = stack.enter_context(self._open_stored(stack))
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def _open_stored(self, stack: ExitStack) -> IO[bytes]:
        if self.member:
            return stack.enter_context(zipfile.ZipFile(self.path)).open(self.member)
        return io.BytesIO(self._piped) if self.path.is_fifo() else self.path.open("rb")

    @cached_property
    def _piped(self) -> bytes:
        return self.path.read_bytes()


def find_files(path: str | Path) -> list[DataFile]:
    """The files that hold one table of ratings: one, unless they are Netflix's or a pattern's."""
    path = Path(path).expanduser()
    if path.is_dir() or _is_zip(path):
        return _choose(path, list_files(path))
    if path.exists():
        return [DataFile(path)]
    if archive := next(filter(_is_zip, path.parents), None):
        wanted = path.relative_to(archive).as_posix()
        found = [file for file in list_files(archive) if file.member == wanted]
    else:
        found = [DataFile(match) for match in sorted(path.parent.glob(path.name))]
    if not found:
        raise InputError(f"{path} does not exist")
    return found


def list_files(place: Path) -> list[DataFile]:
    """What a zip archive holds, or a folder and the folders directly in it."""
    if place.is_dir():
        paths = [*sorted(place.glob("*")), *sorted(place.glob("*/*"))]
        files = [DataFile(path) for path in paths if path.is_file()]
    else:
        with _readable(place), zipfile.ZipFile(place) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
        if "[Content_Types].xml" in names or "content.xml" in names:
            raise InputError(f"{place} is a spreadsheet: save it as CSV")
        files = [DataFile(place, name) for name in names]
    return [file for file in files if not file.name.startswith(".")]


def matching(files: Sequence[DataFile], pattern: str) -> list[DataFile]:
    return [file for file in files if fnmatch.fnmatchcase(file.name, pattern)]


def titles_beside(ratings: DataFile) -> DataFile | None:
    """The file of titles that MovieLens or Netflix publish with a file of this name."""
    name = ratings.name.removesuffix(".gz")
    names = next((t for known, t in _KNOWN_NAMES.items() if fnmatch.fnmatchcase(name, known)), ())
    if ratings.member:
        members = list_files(ratings.path)
        found = [file for name in names for file in matching(members, name)]
    else:
        folder = ratings.path.parent
        # The Netflix Prize keeps its titles one folder above the ratings.
        folders = [folder, folder.parent] if folder.name == "training_set" else [folder]
        found = [DataFile(f / name) for f in folders for name in names if (f / name).is_file()]
    return found[0] if found else None


def _choose(place: Path, files: list[DataFile]) -> list[DataFile]:
    if not files:
        raise InputError(f"{place} holds no files")
    for pattern in (*_KNOWN_NAMES, "*"):
        found = matching(files, pattern)
        if len(found) == 1 or (found and pattern in _MANY_FILES):
            return found
        if found:
            break
    names = ", ".join(file.name for file in found[:8])
    raise InputError(f"{place} holds several files ({names}): name one, as in {found[0]}")


def _is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with _readable(path), path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def _readable(file: object) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(f"{file} cannot be read: permission denied") from None
    except _DAMAGE as error:
        raise InputError(f"{file} is damaged or incomplete: {error}") from error
