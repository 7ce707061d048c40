"""A finished study under one variant, and the columns that name it in every table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from contrashift.evaluation.design import VARIANT_COLUMNS, Design, Variant
from contrashift.evaluation.explanations import Explanations
from contrashift.evaluation.judges import Judge
from contrashift.evaluation.metrics import Trials
from contrashift.evaluation.outcomes import Outcome
from contrashift.models.base import Model

Rows = pd.DataFrame | Iterable[Mapping[str, Any]]
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Study:
    """The explanations and retrainings that are scored. Each list has an entry for each user."""

    model: Model
    judge: Judge
    design: Design
    variant: Variant
    users: Sequence[int]
    explanations: Mapping[str, Explanations]
    subsets: Sequence[Sequence[Outcome]]
    # The outcome of retraining without an explanation: `counterfactuals[method][index][size]`.
    counterfactuals: Mapping[str, Sequence[Mapping[int, Outcome]]]

    @cached_property
    def trials(self) -> list[Trials]:
        return [Trials.of(self.model.ratings, own, self.variant) for own in self.subsets]


def study_tables(
    by_variant: Mapping[str, Mapping[str, Rows]], model: Model, design: Design
) -> Tables:
    """Stack the variants' rows of each table, after the columns that name the study."""
    parts = defaultdict(list)
    for variant, tables in by_variant.items():
        names = {
            "dataset": design.dataset,
            "model": model.name,
            "factors": model.settings.get("factors", 0),
            "seed": model.settings["seed"],
            "variant": variant,
            **design.variants[variant].columns,
        }
        for name, rows in tables.items():
            table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
            parts[name].append(table.assign(**names)[[*names, *table.columns]])
    return {
        name: pd.concat([part for part in own if len(part)] or own[:1], ignore_index=True)
        for name, own in parts.items()
    }


def with_variant_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Upgrade a table that has `variant` but lacks `VARIANT_COLUMNS`, as those of 0.3.0 do.

    An unknown name is a sensitivity variant's, whose users are taken to be retrained alone.
    """
    if "variant" not in table or set(VARIANT_COLUMNS) <= set(table.columns):
        return table
    facts = {n: (Variant.parse(n) or Variant()).columns for n in table["variant"].unique()}
    table = table.copy()
    for place, column in enumerate(VARIANT_COLUMNS, list(table.columns).index("variant") + 1):
        if column not in table:
            table.insert(place, column, table["variant"].map({n: facts[n][column] for n in facts}))
    return table
