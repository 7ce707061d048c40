"""Digests of the code behind a step, so that an edit reruns it and a mere `touch` does not."""

import ast
import functools
import hashlib
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
IMPORT_ROOTS = (_ROOT / "src", _ROOT / "workflow")

# These move data or look names up, and compute nothing: an edit must not cost hours of retraining.
_PLUMBING = {
    "contrashift.arrays",
    "contrashift.kernels.compiled",
    "contrashift.errors",
    "contrashift.formats",
    "contrashift.models.registry",
    "contrashift.storage",
    "scripts.step",
}


@functools.cache
def code_digest(script: str, *modules: str) -> str:
    """Covers the script, the modules that it loads by name, and all of ours that they import.

    Comments, docstrings and layout do not count.
    """
    reached: set[str] = set()
    waiting = [f"scripts.{script}", *modules]
    while waiting:
        module = waiting.pop()
        if module not in reached and module not in _PLUMBING and _source_file(module):
            reached.add(module)
            waiting.extend(_parse(module)[1])
    code = "\n".join(_parse(module)[0] for module in sorted(reached))
    return hashlib.sha256(code.encode()).hexdigest()[:16]


@functools.cache
def _source_file(module: str) -> Path | None:
    candidates = (root / f"{module.replace('.', '/')}.py" for root in IMPORT_ROOTS)
    return next((path for path in candidates if path.is_file()), None)


@functools.cache
def _parse(module: str) -> tuple[str, list[str]]:
    """The module's code in a canonical form, and every name it imports that may be a module."""
    path = _source_file(module)
    assert path is not None
    tree = ast.parse(path.read_text("utf-8"), filename=str(path))
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [f"{node.module}", *(f"{node.module}.{a.name}" for a in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[1:] if ast.get_docstring(node) is not None else node.body
    return ast.unparse(tree), imported
