"""When a published setting is not to be replaced by a run's."""

from collections.abc import Mapping

import pandas as pd

from contrashift.report.results import Results, distinct, groups
from reproduction.publishing.protocol import differing_keys
from reproduction.publishing.settings import Setting
from reproduction.tables import Tables

Parts = Mapping[str, pd.DataFrame]


def why_keep(setting: Setting, published: Parts) -> str | None:
    """`published` has the setting's published rows, if there are any."""
    if setting.kind == "completion":
        return _why_keep_completion(setting.tables, published)
    if setting.kind in ("study", "variant"):
        return _why_keep_study(_as_study(setting.tables), _as_study(published))
    return None


def _why_keep_completion(ours: Parts, published: Parts) -> str | None:
    lost = [name for name, table in published.items() if len(table) > len(ours.get(name, ()))]
    # Its length follows the outcome, not the size of the run.
    lost = [name for name in lost if name != "shift_changes"]
    return f"it has more rows in {', '.join(lost)}" if lost else None


def _why_keep_study(ours: Results, published: Results) -> str | None:
    if _retrainings(ours) < _retrainings(published):
        return "it has more users × subsets × replicates"
    for key, choices in groups(published["protocol"], "variant"):
        if not len(own := ours.rows("protocol", **key)):
            return f"it also has the reading {key['variant']}"
        if differing := differing_keys(own, choices):
            return f"it was run with other {', '.join(differing)}"
    scored = distinct(ours["explanations"], "method")
    lost = [name for name in distinct(published["explanations"], "method") if name not in scored]
    return f"it also scores {', '.join(lost)}" if lost else None


def _as_study(tables: Parts) -> Results:
    return Tables({name.removeprefix("sensitivity_"): table for name, table in tables.items()})


def _retrainings(study: Results) -> int:
    scores = study["explanations"]
    replicates = len(distinct(study["replicates"], "replicate")) or 1
    return replicates * int((scores["users"] * scores["subsets"]).max()) if len(scores) else 0
