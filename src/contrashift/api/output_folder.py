"""A folder of results in which only files that we wrote, and nobody has edited, are replaced."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from contrashift import formats
from contrashift.errors import InputError
from contrashift.storage import written_whole

_LIST = ".contrashift-written.json"


def check_output(folder: Path, names: Iterable[str]) -> None:
    """Refuse a folder that cannot be written, or in which one of `names` is someone else's."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--output must be a folder that can be written: {error}") from None
    written = _written(folder)
    for name in names:
        path = folder / name
        if path.exists() and (path.is_dir() or _digest(path) not in written.get(name, ())):
            raise InputError(
                f"{path} would be overwritten, and it is not a file that this command wrote, or "
                "it has been edited since: move it, or choose another folder"
            )


def claim_folders(folder: Path, names: Iterable[str]) -> None:
    """Take these subfolders as ours to write in, unless they hold someone else's files."""
    written = _written(folder)
    for name in names:
        if name not in written and any((folder / name).rglob("*")):
            raise InputError(
                f"{folder / name} is where retrainings are kept, and it holds files that this "
                "command did not write: choose another folder"
            )
        written[name] = []
    formats.WRITTEN.save_json(folder / _LIST, {"files": written})


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files are then copied to `folder` if `check_output` allows."""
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


def _written(folder: Path) -> dict[str, list[str]]:
    return formats.WRITTEN.load_json(folder / _LIST)["files"] if (folder / _LIST).exists() else {}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
