"""Stored files: written whole or not at all, versioned, and never pickled."""

import json
import logging
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from contrashift.errors import InputError


class LaterVersionError(InputError):
    """The file is sound, but a later release wrote it."""


class _MissingPartError(InputError, KeyError):
    __str__ = InputError.__str__


class _Parts(dict[str, Any]):
    """What a file holds. JSON has no checksum, so a damaged name shows only when it is missed."""

    path: Path

    def __missing__(self, name: str) -> Any:
        raise _MissingPartError(f"{self.path} is damaged: it lacks {name!r}")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once the block ends and the data is on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@dataclass(frozen=True)
class Format:
    """A kind of stored file. Its JSON header names the kind and the version that wrote it.

    `also_reads` lists the earlier versions that need no migration, since only parts were added.
    """

    kind: str
    version: int
    also_reads: tuple[int, ...] = ()

    def save(self, path: Path, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        """Write an `.npz` archive of the arrays, with the header as one more member."""
        encoded = np.frombuffer(json.dumps(self._stamped(header)).encode(), dtype=np.uint8)
        with written_whole(path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, header=encoded, **arrays)

    def load(self, path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        with self._reading(path), path.open("rb") as file, np.load(file) as archive:
            # NumPy stops at the end of the shape that it read, and so may never reach a checksum.
            # zipfile does not compare its list of members with the count at the archive's end.
            file.seek(-12, os.SEEK_END)
            if int.from_bytes(file.read(2), "little") != len(archive) or archive.zip.testzip():
                raise ValueError("a member is lost or fails its checksum")
            arrays = {name: archive[name] for name in archive.files}
            header = json.loads(arrays.pop("header").tobytes())
        return self._checked(path, header), arrays

    def save_json(self, path: Path, content: Mapping[str, Any]) -> None:
        with written_whole(path) as scratch:
            scratch.write_text(json.dumps(self._stamped(content), indent=1) + "\n", "utf-8")

    def load_json(self, path: Path) -> dict[str, Any]:
        with self._reading(path):
            content = json.loads(path.read_text("utf-8"))
        return self._checked(path, content)

    def _stamped(self, header: Mapping[str, Any]) -> dict[str, Any]:
        return {"format": self.kind, "format_version": self.version, **header}

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise InputError(f"{path} does not exist") from None
        except (IsADirectoryError, PermissionError) as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        except MemoryError:
            raise
        except Exception as error:
            # A flipped bit can ask zipfile for a password, a later version or any compression.
            raise InputError(f"{path} is damaged, or is not a {self.kind} file") from error

    def _checked(self, path: Path, header: Any) -> dict[str, Any]:
        if not isinstance(header, dict) or header.pop("format", None) != self.kind:
            raise InputError(f"{path} is not a {self.kind} file")
        version = header.pop("format_version", None)
        if not isinstance(version, int) or version < 1:
            raise InputError(f"{path} is damaged: it has no format version")
        if version > self.version:
            raise LaterVersionError(
                f"{path} has {self.kind} format version {version}, and this contrashift reads "
                f"version {self.version}: upgrade contrashift"
            )
        if version not in (self.version, *self.also_reads):
            raise InputError(f"{path}: no migration from {self.kind} format version {version}")
        parts = _Parts(header)
        parts.path = path
        return parts


@contextmanager
def skipped_if_unreadable() -> Iterator[None]:
    """Warn of a damaged file and go on, for work that can be done again."""
    try:
        yield
    except LaterVersionError:
        # A later release's file is not damaged, so it must not be replaced.
        raise
    except InputError as error:
        logging.getLogger(__name__).warning("%s, so it is not used", error)
