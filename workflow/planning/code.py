"""Digests of the code behind a step, so that an edit reruns it and a mere `touch` does not."""

import ast
import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parents[2]
_IMPORT_ROOTS = (_ROOT / "src", _ROOT / "workflow", _ROOT / "workflow" / "scripts")

# These move data or look names up, and compute nothing: an edit must not cost hours of retraining.
_PLUMBING = {
    "contrashift",
    "contrashift.arrays",
    "contrashift.discovery",
    "contrashift.errors",
    "contrashift.formats",
    "contrashift.kernels.compiled",
    "contrashift.models.family",
    "contrashift.models.fit_check",
    "contrashift.models.registry",
    "contrashift.storage",
    "step",
}
_GPU_ENGINE = re.compile(r"\.(cuda\w*|batched)$")
# A registry that finds the modules of its package, and so does not import them by name.
_DISCOVERING = {"contrashift.explain.registry"}


@functools.cache
def code_digest(script: str, *modules: str, on_gpu: bool = False) -> str:
    """Covers the script, the modules that it loads by name, and all of ours that they import."""
    reached: set[str] = set()
    waiting = [script, *modules]
    while waiting:
        module = waiting.pop()
        is_unused = module in _PLUMBING or (not on_gpu and _GPU_ENGINE.search(module))
        if module not in reached and not is_unused and _source_file(module):
            reached.add(module)
            waiting.extend(_parse(module)[1])
    return _digest("\n".join(sorted(_parse(module)[0] for module in reached)).encode())


def content_digest(paths: Iterable[str | Path]) -> str:
    """As a parameter, it reruns a rule when files change that are not among its inputs."""
    return _digest(b"".join(Path(path).read_bytes() for path in sorted(paths)))


def canonical(node: Any) -> str:
    """What code does, in a form that is the same under every version of Python.

    Layout, comments, docstrings, imports, and the wording of errors and log lines do not count.
    """
    if isinstance(node, list):
        return ",".join(filter(None, map(canonical, node)))
    if not isinstance(node, ast.AST):
        return "" if node is None else ascii(node)
    if _is_inert(node):
        return ""
    if isinstance(node, ast.Raise):
        return "Raise"
    if isinstance(node, ast.JoinedStr):
        # Some versions put empty text between the parts of an f-string.
        return f"f({canonical([each for each in node.values if getattr(each, 'value', 0) != ''])})"
    # Later versions add fields, which are empty here.
    fields = ((name, canonical(value)) for name, value in ast.iter_fields(node))
    return f"{type(node).__name__}({' '.join(f'{name}={text}' for name, text in fields if text)})"


def _is_inert(node: ast.AST) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Name("_log")))):
            return True
    return False


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def _source_file(module: str) -> Path | None:
    """A package counts, but for a model family's, whose record reaches a step as its settings."""
    name = module.replace(".", "/")
    files = [f"{name}.py", *[f"{name}/__init__.py"] * (not module.startswith("contrashift.models"))]
    candidates = (root / file for root in _IMPORT_ROOTS for file in files)
    return next((path for path in candidates if path.is_file()), None)


@functools.cache
def _parse(module: str) -> tuple[str, list[str]]:
    """The module's canonical code, and every name that it imports that may be a module."""
    path = _source_file(module)
    assert path is not None
    tree = ast.parse(path.read_text("utf-8"), filename=str(path))
    imported = []
    if module in _DISCOVERING:
        imported += [
            f"{module.rpartition('.')[0]}.{each.stem}" for each in path.parent.glob("*.py")
        ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [f"{node.module}", *(f"{node.module}.{a.name}" for a in node.names)]
    return canonical(tree), imported
