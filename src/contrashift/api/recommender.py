"""A trained model that recommends and explains."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self, Unpack

from contrashift.api.explanation import Explanation, Recommendation
from contrashift.api.inputs import as_ratings, user_rows
from contrashift.api.limits import Abilities, Coverage, Explainer
from contrashift.api.parallel import in_batches, thread_count
from contrashift.api.question import Question
from contrashift.arguments import check_count
from contrashift.data.ratings import Ratings
from contrashift.data.reading.options import ReadKeywords
from contrashift.data.reading.reader import Source, Titles
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.models.base import Model
from contrashift.models.lists import Candidates, Lister
from contrashift.models.own import OwnSettings
from contrashift.models.registry import load_model, predicts_ratings, save_model

_log = logging.getLogger(__name__)

_Answerer = Callable[[Sequence[Case]], list[Explanation]]

# Retrainings, and the solves of influence, are cheaper side by side.
_EXPLAINED_AT_ONCE = 16
_LISTED_AT_ONCE = 128


class Recommender:
    """A trained model that recommends and explains. See `train`, `from_surprise` and `load`."""

    def __init__(self, model: Model, ratings: Ratings, loaded: bool = False) -> None:
        self.ratings = ratings
        self._model = model
        self._abilities = Abilities(model, loaded)
        self._coverage = Coverage(model, ratings)
        self._coverage.warn_of_left_out_items()

    def __repr__(self) -> str:
        factors = self._model.settings["factors"]
        size = f"{factors} factors, " if factors else ""
        return f"Recommender({self._model.name}, {size}{self.ratings!r})"

    @property
    def predicts_ratings(self) -> bool:
        """Whether its scores estimate ratings. Otherwise they only rank the items."""
        return predicts_ratings(self._model)

    @property
    def always_verifies(self) -> bool:
        """Whether retraining is exact and so quick that every explanation is checked by it."""
        return self._abilities.always_verifies

    def recommend(self, user: object, top: int = 10) -> list[Recommendation]:
        """The user's `top` best unrated items, best first; fewer if fewer are left."""
        ((_, found),) = self.recommend_many([user], top, threads=1)
        return found

    def recommend_many(
        self, users: Iterable[object] | None = None, top: int = 10, *, threads: int | None = None
    ) -> Iterator[tuple[str, list[Recommendation]]]:
        """Each user's id and `recommend`, in order; of all users, unless some are named."""
        check_count("top", top)
        question, rows, lister = self._question(), user_rows(self.ratings, users), self._lister
        ids, lengths = self.ratings.user_ids, self._coverage.history_lengths
        if users is None:
            self._coverage.warn_of_users_without_a_list()
        else:
            for row in rows:
                self._coverage.check_user(row)
        self._coverage.warn_of_isolated_users(rows)

        def lists(batch: Sequence[int]) -> list[tuple[str, list[Recommendation]]]:
            items, scores = (each.tolist() for each in lister.best(batch, top))
            return [
                (ids[row], question.recommendations(*found) if lengths[row] else [])
                for row, *found in zip(batch, items, scores, strict=True)
            ]

        threads = self._threads(threads, rows)
        return in_batches(lists, rows, _LISTED_AT_ONCE, threads, "recommending")

    def explain(
        self,
        user: object,
        *,
        item: object = None,
        instead_of: object = None,
        method: Explainer | None = None,
        size: int = 3,
        verify: bool = False,
    ) -> Explanation:
        """The user's best unrated item, and up to `size` ratings that count most toward it.

        With `item`, they count toward that item's keeping its place, and with `instead_of`, toward
        its lead over that one. `method` is a name, or a function from a `Case` to one weight for
        each rating of the history. `verify` trains again without them, and reports what happens;
        on `ease` that is always done.
        """
        (found,) = self.explain_many(
            [user], item=item, instead_of=instead_of, method=method, size=size, verify=verify
        )
        return found

    def explain_many(
        self,
        users: Iterable[object] | None = None,
        *,
        item: object = None,
        instead_of: object = None,
        method: Explainer | None = None,
        size: int = 3,
        verify: bool = False,
        threads: int | None = None,
    ) -> Iterator[Explanation]:
        """`explain` for each user, in order.

        Without `users` it is all users, less those for whom the question makes no sense.
        """
        check_count("size", size)
        question, chosen = self._question(item, instead_of), self._abilities.method(method)
        rows = self._rows_to_explain(question, users)
        if verify := verify or self.always_verifies:
            self._abilities.check_retrains_alike("verifying")
        self._coverage.warn_of_short_histories(rows, size)
        # Users' own code need not be safe in threads.
        threads = 1 if threads is None and chosen.origin == "own" else threads
        answer = partial(question.ranked, method=chosen, size=size, verify=verify)
        return self._answers(answer, question, rows, threads)

    def smallest_explanation(
        self, user: object, *, item: object = None, instead_of: object = None
    ) -> Explanation:
        """The fewest ratings found whose removal changes the answer of `explain`.

        It is always verified, and on `ease` it has a proved lower bound; on other models the search
        ends at 20. Where none is found, it has no reasons.
        """
        (found,) = self.smallest_explanations([user], item=item, instead_of=instead_of)
        return found

    def smallest_explanations(
        self,
        users: Iterable[object] | None = None,
        *,
        item: object = None,
        instead_of: object = None,
        threads: int | None = None,
    ) -> Iterator[Explanation]:
        """`smallest_explanation` for the same users as in `explain_many`."""
        if lacking := self._abilities.probe.lacks(["replay"]):
            raise InputError(f"the smallest explanation needs {lacking[0]}, which this model lacks")
        question = self._question(item, instead_of)
        rows = self._rows_to_explain(question, users)
        self._abilities.check_retrains_alike("the smallest explanation")
        return self._answers(question.smallest, question, rows, threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, but not its ratings, as a versioned archive of arrays."""
        self._abilities.check_repeatable("saving")
        if isinstance(self._model.settings, OwnSettings):
            raise InputError("your own model cannot be saved: name its function each time")
        save_model(self._model, Path(path))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        ratings: Ratings | Source,
        *,
        titles: Titles | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Self:
        """Open a saved model. `ratings` must be the ones that it was trained on."""
        ratings = as_ratings(ratings, titles, **options)
        model = load_model(Path(path), ratings)
        if isinstance(model.settings, OwnSettings):
            raise InputError(f"{path} names a user's own model, and loading a file runs no code")
        return cls(model, ratings, loaded=True)

    @cached_property
    def _lister(self) -> Lister:
        return Lister(self._model, Candidates.unrated(self._model.ratings))

    def _question(self, item: object = None, instead_of: object = None) -> Question:
        known, row_of = self._coverage.known, self._coverage.item_row
        x, y = (None if id_ is None else row_of(id_) for id_ in (item, instead_of))
        if x is not None and x == y:
            raise InputError(f"item {known.item_ids[x]!r} cannot be ahead of itself")
        return Question(self._model, known, x, y)

    def _rows_to_explain(self, question: Question, users: Iterable[object] | None) -> list[int]:
        """The users' rows. It fails at once if a named user is refused, or if every user is."""
        rows = user_rows(self.ratings, users)
        cases = (self._case_or_refusal(question, row) for row in rows)
        if users is not None:
            if refusal := next((each for each in cases if isinstance(each, str)), None):
                raise InputError(refusal)
        elif not any(isinstance(each, Case) for each in cases):
            example = self._case_or_refusal(question, rows[0])
            raise InputError(f"the question makes sense for no user; for example, {example}")
        self._coverage.warn_of_isolated_users(rows)
        return rows

    def _case_or_refusal(self, question: Question, row: int) -> Case | str:
        try:
            self._coverage.check_user(row)
            return question.case(self._abilities.probe, row)
        except InputError as refusal:
            return str(refusal)

    def _answers(
        self, answer: _Answerer, question: Question, rows: list[int], threads: int | None
    ) -> Iterator[Explanation]:
        def answers(batch: Sequence[int]) -> list[Explanation | str]:
            asked = [self._case_or_refusal(question, row) for row in batch]
            cases = [each for each in asked if isinstance(each, Case)]
            found = iter(answer(cases) if cases else ())
            return [next(found) if isinstance(each, Case) else each for each in asked]

        threads = self._threads(threads, rows)
        return _without_refusals(
            in_batches(answers, rows, _EXPLAINED_AT_ONCE, threads, "explaining")
        )

    def _threads(self, threads: int | None, rows: Sequence[int]) -> int:
        # EASE's steps are so short that threads would mostly wait for the interpreter's lock.
        is_brief, settings = len(rows) == 1 or self.always_verifies, self._model.settings
        count = 1 if threads is None and is_brief else thread_count(threads)
        # A user's model may seed a global stream, and threads would only take turns on a GPU.
        return 1 if isinstance(settings, OwnSettings) or settings.get("device") == "cuda" else count


def _without_refusals(answers: Iterable[Explanation | str]) -> Iterator[Explanation]:
    """Leave out the refusals. They are counted at the end, so that no answer waits for them."""
    users, refused, example = 0, 0, ""
    for answer in answers:
        users += 1
        if isinstance(answer, str):
            refused, example = refused + 1, example or answer
        else:
            yield answer
    if refused:
        _log.warning("leaving out %d of %d users; for example, %s", refused, users, example)
