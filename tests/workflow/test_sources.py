"""An edit to any code that a step computes with repeats that step."""

import ast
from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest

from planning.settings import PRESENTING, SOURCES, source_files
from tests.workflow.runs import ROOT

SCRIPTS = {
    "preprocess": "preprocess",
    "study": "study_job check choose selection_table score grid analyse_further replicates",
    "completion": " ".join(path.stem for path in ROOT.glob("workflow/scripts/completion_*.py")),
    "benchmarks": "time_against_peers",
    "report": "figures leaderboard report_page",
}


def test_every_pattern_matches_a_file():
    patterns = [*PRESENTING, *(pattern for own in SOURCES.values() for pattern in own)]
    assert [pattern for pattern in patterns if not any(ROOT.glob(pattern))] == []


@pytest.mark.parametrize("kind", SCRIPTS)
def test_a_steps_source_has_every_module_that_its_scripts_import(kind):
    packages = ("contrashift", "reproduction")
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    trees = (
        ast.parse((ROOT / f"workflow/scripts/{name}.py").read_text())
        for name in SCRIPTS[kind].split()
    )
    imports = (node for tree in trees for node in ast.walk(tree) if type(node) is ast.ImportFrom)
    direct = {node.module for node in imports} & graph.modules
    modules = direct.union(*map(graph.find_upstream_modules, direct))
    files = {Path(find_spec(module).origin) for module in modules}
    assert len(files) > 20 and files - set(source_files(kind)) == set()
