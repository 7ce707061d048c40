"""Real explanations, every method side by side, with what retraining then did."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from contrashift.report.names import method_label, study_label
from contrashift.report.results import Results, groups, records


def examples(results: Results, studies: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for study in studies:
        rows = results.rows("examples", **study)
        users = [_user(key["user"], own) for key, own in groups(rows, "user")]
        yield {"setting": study_label(study), "users": users}


def _user(user: str, rows: pd.DataFrame) -> dict[str, Any]:
    methods = [
        {"name": method_label(key["method"]), "picks": records(own.sort_values("rank"))}
        for key, own in groups(rows, "method")
    ]
    return {"id": user, "recommendation": rows["recommendation"].iloc[0], "methods": methods}
