"""Functions in a user's own file, named as `path/to/file.py:function`."""

import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from contrashift.errors import InputError

REFERENCE_SCHEMA: dict[str, Any] = {"type": "string", "pattern": r"^.+\.py:\w+$"}


def is_reference(text: str) -> bool:
    """Whether it is meant as one, as no built-in name is. It may still be malformed."""
    return ":" in text or text.endswith(".py")


def split_reference(reference: str) -> tuple[Path, str]:
    """The file, which exists, and the function's name."""
    if not re.match(REFERENCE_SCHEMA["pattern"], reference):
        raise InputError(f"{reference!r} must name a file and a function, as in mine.py:function")
    file, _, function = reference.rpartition(":")
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"{reference!r} names a file that does not exist: {file}")
    return path, function


def file_digest(reference: str) -> str:
    """Changes with an edit, and not with a `touch`. The file is not run."""
    return hashlib.sha256(split_reference(reference)[0].read_bytes()).hexdigest()[:16]


def load_function(reference: str) -> Callable[..., Any]:
    path, name = split_reference(reference)
    function = getattr(_run_file(path.resolve(), file_digest(reference)), name, None)
    if not callable(function):
        raise InputError(f"{path} has no function {name!r}")
    return function


@functools.cache
def _run_file(path: Path, digest: str) -> ModuleType:
    """From the source, since cached bytecode can miss a quick edit."""
    module = ModuleType(f"own_{path.stem}_{digest}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    # As under `python file.py`, it may import its neighbours.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module
