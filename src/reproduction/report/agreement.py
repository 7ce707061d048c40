"""Whether a run agrees with the published results, wherever both have a setting."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from contrashift.evaluation.design import CONTROL_KEYS
from contrashift.report.names import dataset_label, method_label, study_label
from contrashift.report.page import BLANK, Grid
from contrashift.report.results import STUDY, Results, groups, records
from reproduction.names import ERRORS, completion_label, metric_label
from reproduction.tables import differing_keys

_MOST_NAMED = 3
# The tables keep eight digits.
_ROUNDING = 1e-6


class Compared(NamedTuple):
    """One setting of both. Two values agree if their 95% intervals overlap."""

    setting: Mapping[str, Any]
    label: str
    # The keys of protocol.csv in which the run departs from the published one.
    other_choices: Sequence[str]
    # A row for each value: its `name`, its `gap` to the published one, and whether they `overlap`.
    values: pd.DataFrame

    @property
    def agrees(self) -> bool:
        return bool(self.values["overlap"].all())

    @property
    def equal(self) -> int:
        return int((self.values["gap"] <= _ROUNDING).sum())


def agreement(run: Results, published: Results) -> list[Compared]:
    scores = _paired(run, published, "explanations", [*STUDY, "method", "size", "metric"])
    errors = _paired(run, published, "completion", ["dataset", "method", "fraction", "metric"])
    controls, compared = [f"protocol.{key}" for key in CONTROL_KEYS], []
    for study, rows in groups(scores, *STUDY):
        keys = differing_keys(run.rows("protocol", **study), published.rows("protocol", **study))
        keys = [key for key in keys if key not in controls]
        names = [
            f"{method_label(row['method'])}, {metric_label(row['metric'])} at {row['size']}"
            for row in records(rows)
        ]
        compared.append(Compared(study, study_label(study), keys, rows.assign(name=names)))
    for key, rows in groups(errors, "dataset"):
        names = [
            f"{completion_label(row['method'])}, {ERRORS[row['metric']]} at {row['fraction']}"
            for row in records(rows)
        ]
        label = f"{dataset_label(key['dataset'])}, completion"
        compared.append(Compared(key, label, [], rows.assign(name=names)))
    return compared


def _paired(run: Results, published: Results, table: str, key: list[str]) -> pd.DataFrame:
    ours, theirs = (each[table].dropna(subset="value") for each in (run, published))
    if not len(ours) or not len(theirs):
        return ours.iloc[:0]
    pairs = ours.merge(theirs, on=key, suffixes=("", "_published"))
    low, high, their_low, their_high = (
        pairs[f"ci_{end}{whose}"].fillna(pairs[f"value{whose}"])
        for whose in ("", "_published")
        for end in ("low", "high")
    )
    return pairs.assign(
        gap=(pairs["value"] - pairs["value_published"]).abs(),
        overlap=(low <= their_high + _ROUNDING) & (their_low <= high + _ROUNDING),
    )


def agreement_in_words(
    settings: Sequence[Compared], main: Sequence[Mapping[str, Any]], is_outdated: bool
) -> str:
    """A sentence on all settings, and one on the `main` studies if any of them is published."""
    apart, count = [each for each in settings if not each.agrees], len(settings)
    if not settings:
        return "No setting of this run has been published, so there is nothing to compare."
    if not apart:
        said = ["This run agrees with the published results: all their 95% intervals overlap."]
    elif all(each.other_choices for each in apart):
        agreeing = f"{count - len(apart)} of {count} settings agree with the published results"
        said = [f"{agreeing}; the rest have another protocol."]
    else:
        why = ", perhaps since the code has changed" if is_outdated else ""
        said = [
            f"This run differs from the published results in {len(apart)} of {count} settings{why}."
        ]
    if deciding := [each for each in settings if each.setting in main]:
        if all(each.equal == len(each.values) for each in deciding):
            said.append("The main SVD study equals the published first replicate exactly.")
        elif all(each.agrees for each in deciding):
            said.append("The main SVD study is close to the published one, but not equal.")
        else:
            said.append("The main SVD study is one that differs.")
    return " ".join(said)


def agreement_grid(settings: Sequence[Compared]) -> Grid:
    rows = []
    for each in settings:
        count, apart = len(each.values), list(each.values["name"][~each.values["overlap"]])
        keys = ", ".join(each.other_choices)
        rows.append(
            [
                f"{each.label} (run with other {keys})" if keys else each.label,
                "no" if apart else "yes",
                f"{count - len(apart)} of {count}",
                f"{each.equal} of {count}",
                f"{each.values['gap'].max():.3g}",
                "; ".join(apart[:_MOST_NAMED] + ["…"] * (len(apart) > _MOST_NAMED)) or BLANK,
            ]
        )
    columns = ["Setting", "Agrees", "Intervals that overlap", "Equal values", "Largest difference"]
    return Grid("This run against results/published", [*columns, "Apart"], rows)
