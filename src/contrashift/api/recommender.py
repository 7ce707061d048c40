"""A trained model that recommends and explains."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from contrashift.api.explanation import Explanation, Recommendation
from contrashift.api.inputs import as_ratings, item_row, user_rows
from contrashift.api.parallel import in_batches, thread_count
from contrashift.api.question import Question
from contrashift.arguments import check_count
from contrashift.data.ratings import Ratings
from contrashift.data.reading.options import ReadKeywords
from contrashift.data.reading.reader import Source, Titles
from contrashift.errors import InputError
from contrashift.explain.case import Case
from contrashift.explain.method import Method
from contrashift.explain.own import own_method
from contrashift.explain.registry import DEFAULT_METHOD, find_method
from contrashift.explain.smallest import smallest_explanations
from contrashift.models.base import Model, Retraining
from contrashift.models.fit_check import warn_of_poor_fit
from contrashift.models.probe import Probe
from contrashift.models.registry import load_model, probe_model, save_model

_log = logging.getLogger(__name__)

Explainer = str | Callable[[Case], ArrayLike]
_Answerer = Callable[[Question, Sequence[Case]], list[Explanation]]

# The default is the first of these that the model allows.
_DEFAULT_METHODS = (DEFAULT_METHOD, "margin", "similarity")
_ROUNDING = 1e-4
# Retrainings, and the solves of influence, are cheaper side by side.
_EXPLAINED_AT_ONCE = 16
_LISTED_AT_ONCE = 64


class Recommender:
    """Make one with `train`, `from_surprise` or `Recommender.load`."""

    def __init__(
        self, model: Model, ratings: Ratings, fitted_elsewhere: bool = False, loaded: bool = False
    ) -> None:
        self.ratings = ratings
        self._model = model
        self._fitted_elsewhere = fitted_elsewhere
        self._may_retrain_differently = loaded

    def __repr__(self) -> str:
        factors = "" if _is_own(self._model) else f"{self._model.settings['factors']} factors, "
        return f"Recommender({self._model.name}, {factors}{self.ratings!r})"

    def recommend(self, user: object, top: int = 10) -> list[Recommendation]:
        """The user's `top` best unrated items, best first; fewer if fewer are left."""
        check_count("top", top)
        return self._question().recommendations(user_rows(self.ratings, [user])[0], top)

    def recommend_many(
        self, users: Iterable[object] | None = None, top: int = 10, *, threads: int | None = None
    ) -> Iterator[tuple[str, list[Recommendation]]]:
        """Each user's id and `recommend`, in order; of all users, unless some are named."""
        check_count("top", top)
        question, ids = self._question(), self.ratings.user_ids

        def lists(rows: Sequence[int]) -> list[tuple[str, list[Recommendation]]]:
            return [(ids[row], question.recommendations(row, top)) for row in rows]

        rows = user_rows(self.ratings, users)
        return in_batches(lists, rows, _LISTED_AT_ONCE, self._threads(threads), "recommending")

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
        """The user's best unrated item, and the `size` ratings that count most toward it.

        With `item`, they count toward that item's keeping its place, and with `instead_of`, toward
        its lead over that one. `method` is a name, or a function from a `Case` to one weight for
        each rating of the history. `verify` trains again without them, and reports what happens.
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
        question, chosen = self._question(item, instead_of), self._method(method)
        rows = self._answerable(question, users)
        if verify:
            self._check_retrains_alike("verifying")
        if short := [row for row in rows if len(self.ratings.history(row)) < size]:
            who = f"user {self.ratings.user_ids[short[0]]!r}"
            who += f" and {len(short) - 1} more have" if len(short) > 1 else " has"
            _log.warning("%s fewer than %d ratings: naming all", who, size)
        # Users' own code need not be safe in threads.
        threads = 1 if threads is None and chosen.origin == "own" else threads
        return self._answers(partial(_ranked, chosen, size, verify), question, rows, threads)

    def smallest_explanation(
        self, user: object, *, item: object = None, instead_of: object = None
    ) -> Explanation:
        """The fewest ratings found, up to 20, whose removal changes the answer of `explain`.

        It is always verified, and has replay's weights. Where none is found, it has no reasons.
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
        if lacking := self._probe.lacks(["replay"]):
            raise InputError(f"the smallest explanation needs {lacking[0]}, which this model lacks")
        question = self._question(item, instead_of)
        rows = self._answerable(question, users)
        self._check_retrains_alike("the smallest explanation")
        return self._answers(_smallest, question, rows, threads)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, but not its ratings, as a versioned archive of arrays."""
        self._check_repeatable("saving")
        if _is_own(self._model):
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
        """`ratings` must be the ones that the saved model was trained on."""
        ratings = as_ratings(ratings, titles, **options)
        model = load_model(Path(path), ratings)
        if _is_own(model):
            raise InputError(f"{path} names a user's own model, and loading a file runs no code")
        warn_of_poor_fit(model)
        return cls(model, ratings, loaded=True)

    @cached_property
    def _probe(self) -> Probe:
        return probe_model(self._model)

    def _question(self, item: object = None, instead_of: object = None) -> Question:
        x, y = (None if id_ is None else item_row(self.ratings, id_) for id_ in (item, instead_of))
        if x is not None and x == y:
            raise InputError(f"item {self.ratings.item_ids[x]!r} cannot be ahead of itself")
        return Question(self._model, self.ratings, x, y)

    def _answerable(self, question: Question, users: Iterable[object] | None) -> list[int]:
        """A named user's refusal is an error, before any work."""
        rows, refusals = [], []
        for row in user_rows(self.ratings, users):
            try:
                question.case(self._probe, row)
            except InputError as refusal:
                if users is not None:
                    raise
                refusals.append(str(refusal))
            else:
                rows.append(row)
        if refusals and not rows:
            raise InputError(f"the question makes sense for no user; for example, {refusals[0]}")
        if refusals:
            counts = len(refusals), self.ratings.n_users
            _log.warning("leaving out %d of %d users; for example, %s", *counts, refusals[0])
        return rows

    def _answers(
        self, answer: _Answerer, question: Question, rows: list[int], threads: int | None
    ) -> Iterator[Explanation]:
        def answers(batch: Sequence[int]) -> list[Explanation]:
            return answer(question, [question.case(self._probe, row) for row in batch])

        threads = 1 if len(rows) == 1 and threads is None else threads
        return in_batches(answers, rows, _EXPLAINED_AT_ONCE, self._threads(threads), "explaining")

    def _threads(self, threads: int | None) -> int:
        """A user's model may seed a global stream, which threads would share."""
        count = thread_count(threads)
        return 1 if _is_own(self._model) else count

    def _method(self, method: Explainer | None) -> Method:
        if callable(method):
            return own_method(getattr(method, "__name__", "own"), method)
        if method is None:
            for default in map(find_method, _DEFAULT_METHODS):
                lacks_record = self._fitted_elsewhere and _needs_record(default)
                if not (lacks_record or default.why_not(self._model, self._probe)):
                    return default
            raise InputError(f"{self._model.name} offers neither gradients nor item embeddings")
        found = find_method(str(method))
        if _needs_record(found):
            self._check_repeatable(f"the method {found.name}")
        return found

    def _check_repeatable(self, purpose: str) -> None:
        if self._fitted_elsewhere:
            raise InputError(
                f"{purpose} needs a record of the training, which a model fitted by Surprise "
                "lacks; contrashift.train(recommender.ratings) trains one that has it"
            )

    def _check_retrains_alike(self, purpose: str) -> None:
        """Otherwise another machine's rounding could pass for the effect of a removal."""
        self._check_repeatable(purpose)
        if not self._may_retrain_differently:
            return
        again = self._model.retrain([Retraining(0, np.empty(0, np.int64))])[0]
        if (gap := np.abs(again - self._model.scores(0)).max()) > _ROUNDING:
            raise InputError(
                f"training this saved model again, with nothing removed, moves its scores by "
                f"{gap:.1e} on this machine, so it cannot be verified here; "
                "contrashift.train(recommender.ratings) trains one that can"
            )
        self._may_retrain_differently = False


def _ranked(
    method: Method, size: int, verify: bool, question: Question, cases: Sequence[Case]
) -> list[Explanation]:
    rankings = method.rank_cases(cases)
    named = [ranking.order[:size] for ranking in rankings]
    answers = [
        question.answer(case, method.name, first, ranking.weights)
        for case, first, ranking in zip(cases, named, rankings, strict=True)
    ]
    return question.verified(cases, named, answers) if verify else answers


def _smallest(question: Question, cases: Sequence[Case]) -> list[Explanation]:
    found = zip(cases, smallest_explanations(cases), strict=True)
    removals = {case: smallest.removed for case, smallest in found if smallest is not None}
    replay = find_method("replay")
    answers = [
        question.answer(case, "smallest", named, replay.rank_cases([case])[0].weights)
        for case, named in removals.items()
    ]
    verified = iter(question.verified(list(removals), list(removals.values()), answers))
    nothing = np.empty(0, np.int64), np.empty(0)
    return [
        next(verified) if case in removals else question.answer(case, "smallest", *nothing)
        for case in cases
    ]


def _needs_record(method: Method) -> bool:
    return bool({"replay", "traced_gains"} & set(method.needs))


def _is_own(model: Model) -> bool:
    return "fit" in model.settings
