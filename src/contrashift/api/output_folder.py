"""A folder of results in which only files that we wrote, and nobody has edited, are replaced."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from contrashift import formats
from contrashift.errors import InputError
from contrashift.storage import LaterVersionError, written_whole

_LIST = ".contrashift-written.json"
# The subfolders in which retrainings are kept.
_SUBFOLDERS = ("models", "studies")

_log = logging.getLogger(__name__)


def check_output(folder: Path, names: Sequence[str]) -> None:
    """Refuse a folder that cannot be written, or in which one of `names` is someone else's."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--output must be a folder that can be written: {error}") from None
    written = _written(folder, names)
    for name in names:
        path = folder / name
        if path.exists() and (path.is_dir() or _digest(path) not in written.get(name, ())):
            raise InputError(
                f"{path} would be overwritten, and it is not a file that this command wrote, or "
                "it has been edited since: move it, or choose another folder"
            )


def claim_folders(folder: Path) -> None:
    """Take the subfolders as ours to write in, unless they hold someone else's files."""
    written = _written(folder)
    for name in _SUBFOLDERS:
        if name not in written and any((folder / name).rglob("*")):
            raise InputError(
                f"{folder / name} is where retrainings are kept, and it holds files that this "
                "command did not write: choose another folder"
            )
        written[name] = []
    formats.WRITTEN.save_json(folder / _LIST, {"files": written})


@contextmanager
def replacing(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield an empty folder, whose files are then copied to `folder` if `check_output` allows.

    Our earlier files among `names` that get no successor are deleted, or they would pass for new.
    """
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        files = sorted(Path(scratch).iterdir())
        check_output(folder, [file.name for file in files])
        # Both the old and the new digests are listed first, in case we are stopped in between.
        written = _written(folder)
        for file in files:
            present = [path for path in (folder / file.name, file) if path.exists()]
            written[file.name] = list(map(_digest, present))
        formats.WRITTEN.save_json(folder / _LIST, {"files": written})
        for file in files:
            with written_whole(folder / file.name) as target:
                target.write_bytes(file.read_bytes())
        for old in (folder / name for name in set(names) - {file.name for file in files}):
            if old.is_file() and _digest(old) in written.get(old.name, ()):
                old.unlink()


def _written(folder: Path, names: Sequence[str] = ()) -> dict[str, list[str]]:
    """The digests of our files. A damaged list is begun anew, unless any of `names` is at stake."""
    path = folder / _LIST
    try:
        files = formats.WRITTEN.load_json(path)["files"] if path.exists() else {}
        if isinstance(files, dict) and all(isinstance(each, list) for each in files.values()):
            return files
    except LaterVersionError:
        raise
    except InputError:
        pass
    if present := [name for name in names if (folder / name).exists()]:
        raise InputError(
            f"{path} is damaged, so this command cannot tell whether you have edited its earlier "
            f"results. Leave that file and the subfolders, which hold the retrainings. Move or "
            f"delete these files in {folder}, and run again: {', '.join(present)}"
        )
    # Only we write the list, so the subfolders beside it are still ours.
    fresh: dict[str, list[str]] = {name: [] for name in _SUBFOLDERS if (folder / name).exists()}
    formats.WRITTEN.save_json(path, {"files": fresh})
    _log.warning("%s was damaged, and has been written anew", path)
    return fresh


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
