"""Real explanations, every method side by side, with what retraining then did."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from contrashift.report.names import method_label, study_label
from contrashift.report.results import STUDY, Results, groups, records


def examples(results: Results) -> Iterator[dict[str, Any]]:
    for study, rows in groups(results["examples"], *STUDY):
        users = [_user(key["user"], own) for key, own in groups(rows, "user")]
        yield {"setting": study_label(study), "users": users}


def _user(user: str, rows: pd.DataFrame) -> dict[str, Any]:
    methods = [
        {"name": method_label(key["method"]), "picks": records(own.sort_values("rank"))}
        for key, own in groups(rows, "method")
    ]
    return {"id": user, "recommendation": rows["recommendation"].iloc[0], "methods": methods}
