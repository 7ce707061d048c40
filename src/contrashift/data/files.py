"""Data files wherever they lie: alone, in a folder, in a zip archive or behind a pattern."""

import fnmatch
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from xopen import xopen

from contrashift.errors import InputError

BLOCK = 1 << 22

# Published layouts: what the ratings are called, and what the titles beside them are called.
_KNOWN_NAMES = {
    "u.data": ("u.item",),
    "ml-100k.inter": ("ml-100k.item",),
    "ratings.dat": ("movies.dat",),
    "ratings.csv": ("movies.csv",),
    "ratings.*": (),
    "user_artists.dat": ("artists.dat",),
    "u[1-5ab].base": ("u.item",),
    "mv_*.txt": ("movie_titles.txt", "movie_titles.csv"),
    "combined_data_*.txt": ("movie_titles.txt", "movie_titles.csv"),
    "training_set.tar": ("movie_titles.txt",),
    "data_sample_medium.txt": ("movie_titles.txt",),
    "data_sample_*.txt": ("movie_titles.txt",),
}
_MANY_FILES = ("mv_*.txt", "combined_data_*.txt")
_RATED = re.compile(r"(?i)rating|rated|interaction")
_NOTES = re.compile(r"(?i)(read.?me|licen[cs]e|copying|citation|source\b).*|.*\.(md|html?|pdf)")


@dataclass(frozen=True)
class DataFile:
    """A file on disk, or a member of the archive at `path`. `held` is a pipe's or a tar's bytes."""

    path: Path
    member: str | None = None
    held: bytes | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    def blocks(self) -> Iterator[bytes]:
        """The unpacked bytes."""
        with readable(self), self.stored() as stored, xopen(stored, "rb", threads=0) as stream:
            yield from iter(lambda: stream.read(BLOCK), b"")

    def stored_size(self) -> int:
        """The size that the disk or the archive's index states."""
        if self.member is None or self.held is not None:
            return self.path.stat().st_size
        with readable(self), zipfile.ZipFile(self.path) as archive:
            return archive.getinfo(self.member).file_size

    def sha256(self) -> str:
        with readable(self), self.stored() as stored:
            return hashlib.file_digest(stored, "sha256").hexdigest()

    def stored(self) -> Any:
        if self.held is not None:
            return io.BytesIO(self.held)
        if self.member:
            with zipfile.ZipFile(self.path) as archive:
                return archive.open(self.member)
        # Without a name xopen goes by the content, which matters as browsers unpack a .gz file.
        return os.fdopen(os.open(self.path, os.O_RDONLY), "rb")


def find_files(path: str | os.PathLike[str]) -> list[DataFile]:
    """The files that hold one table of ratings: one, unless they are Netflix's or a pattern's."""
    path = Path(path).expanduser()
    if path.is_dir() or (_is_zip(path) and path.suffix != ".npz"):
        return _choose(path, list_files(path))
    if path.exists():
        return [DataFile(path, held=path.read_bytes() if path.is_fifo() else None)]
    if archive := next(filter(_is_zip, path.parents), None):
        wanted = path.relative_to(archive).as_posix()
        found = [file for file in list_files(archive) if file.member == wanted]
    else:
        found = [DataFile(match) for match in sorted(path.parent.glob(path.name))]
    if not found:
        raise InputError(f"{path} does not exist")
    return found


def list_files(place: Path) -> list[DataFile]:
    """The files in a zip archive, or in a folder and two levels of folders below it."""
    if place.is_dir():
        paths = [path for level in ("*", "*/*", "*/*/*") for path in sorted(place.glob(level))]
        files = [DataFile(path) for path in paths if path.is_file()]
    else:
        with readable(place), zipfile.ZipFile(place) as archive:
            names = sorted(name for name in archive.namelist() if not name.endswith("/"))
        refuse_spreadsheet(place, names)
        files = [DataFile(place, name) for name in names]
    return [file for file in files if not file.name.startswith(".")]


def refuse_spreadsheet(archive: object, members: Sequence[str]) -> None:
    if "[Content_Types].xml" in members or "content.xml" in members:
        raise InputError(f"{archive} is a spreadsheet: save it as CSV")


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
    files = [file for file in files if not _NOTES.fullmatch(file.name)] or files
    # The third level, where the Netflix Prize unpacks its ratings, must not make others unclear.
    near = [file for file in files if len(file.path.relative_to(place).parts) < 3]
    groups = ((p, matching(some, p)) for some in (near, files) for p in _KNOWN_NAMES)
    pattern, found = next((group for group in groups if group[1]), ("*", near or files))
    if len(found) == 1 or pattern in _MANY_FILES:
        return found
    names = ", ".join(file.name for file in found[:8])
    # Ratings are often called so, and outweigh the tables that describe users and items.
    likeliest = max(found, key=lambda file: (bool(_RATED.search(file.name)), file.stored_size()))
    raise InputError(f"{place} holds several files ({names}): name one, as in {likeliest}")


def _is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with readable(path), path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


@contextmanager
def readable(file: object, fault: str = "is damaged or incomplete") -> Iterator[None]:
    """Turn whatever a format's or a compression's library raises into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError:
        raise InputError(f"{file} cannot be read: permission denied") from None
    except Exception as error:
        raise InputError(f"{file} {fault}: {error}") from error
