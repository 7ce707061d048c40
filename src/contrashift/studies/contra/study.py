"""A finished study, held in memory for scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from contrashift.errors import InputError
from contrashift.models.base import Model
from contrashift.studies.contra.explanations import Explanations, removed_positions
from contrashift.studies.contra.metrics import Indicator, Trials
from contrashift.studies.contra.outcomes import Outcome
from contrashift.tables import write_table


@dataclass(frozen=True)
class Study:
    """Lists are over the scored users, in order."""

    model: Model
    users: Sequence[int]
    sizes: Sequence[int]
    indicator: Indicator
    removed_may_return: bool
    explanations: Mapping[str, Explanations]
    subsets: Sequence[Sequence[Outcome]]
    controls: Sequence[Sequence[Outcome]]
    counterfactuals: Sequence[Outcome]

    @cached_property
    def trials(self) -> list[Trials]:
        return [Trials.of(self.model.ratings, o, self.removed_may_return) for o in self.subsets]

    def without_explanation(self, method: str, index: int, size: int) -> Outcome:
        """What retraining gave once the `index`th user's explanation was removed."""
        user, picks = self.users[index], self.explanations[method].picks[index, 0]
        try:
            return self._by_removed[removed_positions(self.model, user, picks[:size])]
        except KeyError:
            user_id = self.model.ratings.user_ids[user]
            raise InputError(
                f"the retraining without {method}'s explanation for user {user_id!r} is missing"
            ) from None

    @cached_property
    def _by_removed(self) -> dict[tuple[int, ...], Outcome]:
        return {tuple(each.removal.removed.tolist()): each for each in self.counterfactuals}


def write_study_table(
    rows: pd.DataFrame | Iterable[Mapping[str, Any]],
    path: Path,
    model: Model,
    label: Mapping[str, str],
) -> None:
    """Write rows under the columns that name a study. `label` has `dataset` and `variant`."""
    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    names = {
        "dataset": label["dataset"],
        "model": model.name,
        "factors": model.settings["factors"],
        "seed": model.settings["seed"],
        "variant": label["variant"],
    }
    write_table(table.assign(**names)[[*names, *table.columns]], path)
