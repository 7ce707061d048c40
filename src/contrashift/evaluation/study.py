"""A finished study under one reading, held in memory for scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from contrashift.evaluation.design import (
    VARIANT_COLUMNS,
    VARIANTS,
    Design,
    Indicator,
    Reading,
    Variant,
)
from contrashift.evaluation.explanations import Explanations
from contrashift.evaluation.metrics import Trials
from contrashift.evaluation.outcomes import Outcome
from contrashift.models.base import Model

Rows = pd.DataFrame | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class Study:
    """Lists are over the scored users, in order."""

    model: Model
    users: Sequence[int]
    sizes: Sequence[int]
    indicator: Indicator
    reading: Reading
    explanations: Mapping[str, Explanations]
    subsets: Sequence[Sequence[Outcome]]
    controls: Sequence[Sequence[Outcome]]
    # What retraining gave without an explanation, by method, index of the user, and size.
    counterfactuals: Mapping[tuple[str, int, int], Outcome]

    @cached_property
    def trials(self) -> list[Trials]:
        return [Trials.of(self.model.ratings, o, self.reading) for o in self.subsets]

    def of_first(self, count: int | None) -> Self:
        """The study of its first users alone."""
        explanations = {
            method: replace(each, picks=each.picks[:count], masked=None)
            for method, each in self.explanations.items()
        }
        lists = {name: getattr(self, name)[:count] for name in ("users", "subsets", "controls")}
        return replace(self, explanations=explanations, **lists)


def study_table(rows: Rows, model: Model, design: Design) -> pd.DataFrame:
    """Under the columns that name a study. Rows without a `variant` are the first reading's."""
    table = _frame(rows)
    names = {
        "dataset": design.dataset,
        "model": model.name,
        "factors": model.settings.get("factors", 0),
        "seed": model.settings["seed"],
        "variant": table.get("variant", next(iter(design.readings))),
    }
    table = table.assign(**names)[list(dict.fromkeys([*names, *table.columns]))]
    return with_variant_columns(table, design.variants)


def with_variant_columns(
    table: pd.DataFrame, variants: Mapping[str, Variant] = VARIANTS
) -> pd.DataFrame:
    """The table with `VARIANT_COLUMNS` after `variant`, where it has that column and lacks them.

    By default this upgrades a table of release 0.3.0 or earlier. An unknown name is that of a
    sensitivity variant, whose users are taken to have been retrained alone.
    """
    if "variant" not in table or set(VARIANT_COLUMNS) <= set(table.columns):
        return table
    facts = {n: variants.get(n, Variant(False, False)).columns for n in table["variant"].unique()}
    table, place = table.copy(), list(table.columns).index("variant") + 1
    for column in reversed(VARIANT_COLUMNS):
        table.insert(place, column, table["variant"].map({n: facts[n][column] for n in facts}))
    return table


def stacked(by_reading: Mapping[str, Rows]) -> pd.DataFrame:
    tables = [_frame(rows).assign(variant=name) for name, rows in by_reading.items()]
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _frame(rows: Rows) -> pd.DataFrame:
    return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
