"""Stores the known values. Run `python -m tests.known.record` after adding or changing a case.

Each value keeps the `results_version` in which it last changed, so the files show which
published studies a change affects.
"""

import json
import sys
from pathlib import Path

import numpy as np

from reproduction.publishing.results_versions import RESULTS_VERSIONS
from tests.known.cases import CASES

FOLDER = Path(__file__).parent


def load(branch, folder=FOLDER):
    return json.loads((folder / f"{branch}.json").read_text())


def is_same(found, known):
    """Within what another CPU's rounding can do to a network in single precision."""
    if found is None or known is None:
        return found is None and known is None
    found, known = np.array(found, float), np.array(known, float)
    tolerance = 2e-4 * np.nanmax(np.abs(known), initial=0)
    return found.shape == known.shape and np.allclose(found, known, 0, tolerance, equal_nan=True)


def updated(known, cases, version):
    """`known` with the cases' present values. A change is refused under an unchanged version."""
    found, entries = {name: case() for name, case in cases.items()}, known["cases"]
    changed = [n for n in found if n in entries and not is_same(found[n], entries[n]["values"])]
    # A method that comes to apply to a model alters no result that could have been published.
    altered = [name for name in changed if entries[name]["values"] is not None]
    if altered and version <= known["results_version"]:
        sys.exit(f"Raise this branch's results version first. Changed: {', '.join(altered)}")
    fresh = {
        name: {"since": version, "values": _plain(values)}
        for name, values in found.items()
        if name in changed or name not in entries
    }
    return {"results_version": version, "cases": {n: (entries | fresh)[n] for n in sorted(found)}}


def _plain(values):
    if values is None:
        return None
    return [None if np.isnan(each) else float(f"{each:.6g}") for each in values]


def _save(branch, known):
    """A line for each case, so that a diff names what changed."""
    lines = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in known["cases"].items())
    text = f'{{"results_version": {known["results_version"]}, "cases": {{\n{lines}\n}}}}\n'
    (FOLDER / f"{branch}.json").write_text(text)


if __name__ == "__main__":
    for branch, cases in CASES.items():
        _save(branch, updated(load(branch), cases, RESULTS_VERSIONS[branch]))
