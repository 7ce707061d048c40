"""Functions in a user's own file, named as `path/to/file.py:function`, and what they import."""

import ast
import hashlib
import importlib
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from contrashift.errors import InputError

REFERENCE_SCHEMA: dict[str, Any] = {"type": "string", "pattern": r"^.+\.py:\w+$"}

# Code in these folders is not the user's.
_INSTALLED = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
    )
] + [Path(__file__).resolve().parent]
# Each file that was run: its module, and the bytes that it and its imports had.
_LOADED: dict[Path, tuple[ModuleType, dict[Path, bytes]]] = {}


def is_reference(text: str) -> bool:
    """Whether the text is meant as `file.py:function`, even if it is malformed."""
    return ":" in text or text.endswith(".py")


def split_reference(reference: str) -> tuple[Path, str]:
    """The path and the function's name in `file.py:function`. The file must exist."""
    if not re.match(REFERENCE_SCHEMA["pattern"], reference):
        raise InputError(f"{reference!r} must name a file and a function, as in mine.py:function")
    file, _, function = reference.rpartition(":")
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"{reference!r} names a file that does not exist: {file}")
    return path, function


def file_digest(reference: str) -> str:
    """A hash of the file's content. The file is not run."""
    return hashlib.sha256(split_reference(reference)[0].read_bytes()).hexdigest()[:16]


def load_function(reference: str) -> Callable[..., Any]:
    path, name = split_reference(reference)
    function = getattr(_loaded(path.resolve())[0], name, None)
    if not callable(function):
        raise InputError(f"{path} has no function {name!r}")
    return function


def source_files(reference: str) -> list[Path]:
    """The file, and then the user's modules that it imports, directly or not.

    The file is run, since it may add to `sys.path`.
    """
    return list(_loaded(split_reference(reference)[0].resolve())[1])


def imports_digest(reference: str) -> str | None:
    """A hash of the user's modules that the file imports, or None if there are none."""
    contents = sorted(path.read_bytes() for path in source_files(reference)[1:])
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16] if contents else None


def _loaded(path: Path) -> tuple[ModuleType, dict[Path, bytes]]:
    """The file's module and its sources. The file is run again if any of them was edited."""
    if path in _LOADED:
        sources = _LOADED[path][1]
        if all(each.is_file() and each.read_bytes() == sources[each] for each in sources):
            return _LOADED[path]
        _forget(set(sources))
    module = _run(path)
    _LOADED[path] = module, _sources(path)
    return _LOADED[path]


def _run(path: Path) -> ModuleType:
    """Run a file as a module, from its source, since cached bytecode can miss a quick edit."""
    module = ModuleType(f"own_{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    # It may import its neighbours.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _forget(files: set[Path]) -> None:
    """Unload the modules of these files, so that a notebook imports them afresh after an edit."""
    for name, module in list(sys.modules.items()):
        spec = getattr(module, "__spec__", None)
        if spec and spec.origin and spec.cached and Path(spec.origin).resolve() in files:
            Path(spec.cached).unlink(missing_ok=True)
            del sys.modules[name]
    importlib.invalidate_caches()


def _sources(path: Path) -> dict[Path, bytes]:
    """The bytes of a file and of the user's modules that it imports, directly or not.

    Imports are read from the text, so that one inside a function counts before it has run.
    """
    found, waiting = dict[Path, bytes](), [path]
    while waiting:
        file = waiting.pop()
        if file in found:
            continue
        found[file] = file.read_bytes()
        for name, level in _imports(file) if file.suffix == ".py" else ():
            waiting += _own_modules(name, [str(file.parents[level - 1])] if level else None)
    return found


def _imports(file: Path) -> Iterator[tuple[str, int]]:
    """Each name that the file may import as a module, with the number of its leading dots."""
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        match node:
            case ast.Import(names):
                yield from ((each.name, 0) for each in names)
            case ast.ImportFrom(module, names, level):
                yield from ((f"{module or ''}.{each.name}".lstrip("."), level) for each in names)
            case ast.Call(
                ast.Attribute(attr="import_module") | ast.Name("import_module" | "__import__"),
                [ast.Constant(str(name)), *_],
            ):
                yield name, 0


def _own_modules(name: str, folders: list[str] | None) -> Iterator[Path]:
    """The files of `a`, `a.b` and `a.b.c`, found without running any."""
    for part in name.split("."):
        # At the top Python's own finders are asked, one of which may serve `pip install -e`.
        finders = sys.meta_path if folders is None else [PathFinder]
        spec = next(filter(None, (finder.find_spec(part, folders) for finder in finders)), None)
        if spec is None:
            return
        if spec.origin:
            file = Path(spec.origin).resolve()
            if not spec.has_location or any(map(file.is_relative_to, _INSTALLED)):
                return
            yield file
        if folders is None:
            folders = list(spec.submodule_search_locations or ())
        else:
            folders = [str(Path(folder, part)) for folder in folders]
