"""Whether a run agrees with the published results, wherever both have a setting."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from contrashift.report.names import dataset_label, method_label, metric_label, study_label
from contrashift.report.page import Grid
from contrashift.report.results import STUDY, Results, distinct, groups, records
from reproduction.names import ERRORS, completion_label
from reproduction.publishing.protocol import differing_keys
from reproduction.verdicts.claim import Claim
from reproduction.verdicts.rules import Verdict

_COLUMNS = [
    "Setting",
    "Agrees",
    "Intervals that overlap",
    "Equal values",
    "Largest difference",
    "Apart",
]
_MOST_NAMED = 3
# The tables keep eight digits.
_ROUNDING = 1e-6


class Compared(NamedTuple):
    """One setting. Two values agree if their 95% intervals overlap."""

    setting: Mapping[str, Any]
    name: str
    # The keys of protocol.csv in which the run departs from the published one.
    other_choices: Sequence[str]
    values: int
    equal: int
    apart: int
    largest_difference: float
    first_apart: str

    @property
    def label(self) -> str:
        keys = ", ".join(self.other_choices)
        return f"{self.name} (run with other {keys})" if keys else self.name

    @property
    def agrees(self) -> bool:
        return not self.apart

    @property
    def is_identical(self) -> bool:
        return self.equal == self.values


def agreement(run: Results, published: Results) -> list[Compared]:
    contra = _paired(run, published, "explanations", [*STUDY, "method", "size", "metric"])
    errors = _paired(run, published, "completion", ["dataset", "method", "fraction", "metric"])
    studies = [
        _compared(own, study, study_label(study), _other_choices(run, published, study))
        for study, own in groups(contra, *STUDY)
    ]
    return studies + [
        _compared(own, key, f"{dataset_label(key['dataset'])}, completion")
        for key, own in groups(errors, "dataset")
    ]


def agreement_grid(settings: Sequence[Compared]) -> Grid:
    rows = [
        [
            each.label,
            "yes" if each.agrees else "no",
            f"{each.values - each.apart} of {each.values}",
            f"{each.equal} of {each.values}",
            f"{each.largest_difference:.3g}",
            each.first_apart,
        ]
        for each in settings
    ]
    return Grid("This run against results/published", _COLUMNS, rows)


def published_caveats(claim: Claim, published: Results | None) -> list[str]:
    """A run with fewer users or data sets than ours may come to another verdict."""
    if published is None or claim.verdict == Verdict.NOT_RUN:
        return []
    verdicts = distinct(published.rows("claims", claim=claim.text), "verdict")
    return [
        f"published verdict: {v}" for v in verdicts if v not in (claim.verdict, Verdict.NOT_RUN)
    ]


def _paired(run: Results, published: Results, table: str, key: list[str]) -> pd.DataFrame:
    if not len(run[table]) or not len(published[table]):
        return run[table].iloc[:0]
    pairs = run[table].merge(published[table], on=key, suffixes=("", "_published"))
    return pairs.dropna(subset=["value", "value_published"])


def _compared(
    pairs: pd.DataFrame, setting: Mapping[str, Any], name: str, other_choices: Sequence[str] = ()
) -> Compared:
    (low, high), (their_low, their_high) = _ends(pairs, ""), _ends(pairs, "_published")
    overlap = (low <= their_high + _ROUNDING) & (their_low <= high + _ROUNDING)
    gaps = (pairs["value"] - pairs["value_published"]).abs()
    equal, apart = int((gaps <= _ROUNDING).sum()), pairs[~overlap]
    return Compared(
        setting, name, other_choices, len(pairs), equal, len(apart), gaps.max(), _named(apart)
    )


def _named(pairs: pd.DataFrame) -> str:
    names = [
        f"{method_label(row['method'])}, {metric_label(row['metric'])} at {row['size']}"
        if "size" in row
        else f"{completion_label(row['method'])}, {ERRORS[row['metric']]} at {row['fraction']}"
        for row in records(pairs.head(_MOST_NAMED))
    ]
    return "; ".join(names) + ("; …" if len(pairs) > _MOST_NAMED else "") or "–"


def _ends(pairs: pd.DataFrame, suffix: str) -> list[pd.Series]:
    return [pairs[f"ci_{end}{suffix}"].fillna(pairs[f"value{suffix}"]) for end in ("low", "high")]


def _other_choices(run: Results, published: Results, study: Mapping[str, Any]) -> list[str]:
    keys = differing_keys(run.rows("protocol", **study), published.rows("protocol", **study))
    # The number of placebos moves none of the values that are compared.
    return [key for key in keys if key != "protocol.placebos"]
