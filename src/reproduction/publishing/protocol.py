"""Compares the `protocol` rows of two studies: the choices that their names do not show."""

import json
from typing import Any

import pandas as pd

from contrashift.report.results import records


def differing_keys(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[str]:
    """A key that only one of them records, such as a later release's, is no difference."""
    our_choices, their_choices = _choices(ours), _choices(theirs)
    return [key for key, choice in our_choices.items() if their_choices.get(key, choice) != choice]


def _choices(rows: pd.DataFrame) -> dict[str, Any]:
    return {row["key"]: json.loads(row["choice"]) for row in records(rows)}
