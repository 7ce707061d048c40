"""A trained model that recommends and explains."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, Unpack

from contrashift.api.explanation import Explanation, Recommendation
from contrashift.api.inputs import as_ratings, user_list
from contrashift.api.item_index import ItemIndex
from contrashift.api.limits import Abilities, Coverage, Explainer
from contrashift.api.many_users import explain_each
from contrashift.api.parallel import in_batches, thread_count
from contrashift.api.question import Question
from contrashift.api.request import Request, Requests
from contrashift.arguments import check_count
from contrashift.data.ratings import Ratings
from contrashift.data.reading.options import ReadKeywords
from contrashift.data.reading.reader import Source, Titles
from contrashift.errors import InputError
from contrashift.models.base import Model
from contrashift.models.lists import Candidates, Lister
from contrashift.models.own import OwnSettings
from contrashift.models.registry import open_model, save_model

# Items by their ids or titles. A history may also map them to ratings.
Items = Iterable[object]
History = Items | Mapping[Any, float | None]

_LISTED_AT_ONCE = 128


class Recommender:
    """A trained model that recommends and explains. See `train`, `from_surprise` and `load`.

    A `history` is a visitor's, or with `user` it replaces that user's. On `ease` the answer is that
    of training again with it, and on `svd`, `svd-biased` and `bpr` an estimate. With `among`, only
    those items are listed or are rivals.
    """

    def __init__(
        self, model: Model, ratings: Ratings, loaded: bool = False, newer: Ratings | None = None
    ) -> None:
        self.ratings, self._model = ratings, model
        self._abilities, self._index = Abilities(model, loaded), ItemIndex(model, ratings)
        self._requests = Requests(model, self._index, self.always_verifies, newer)

    def __repr__(self) -> str:
        factors = self._model.settings["factors"]
        size = f"{factors} factors, " if factors else ""
        return f"Recommender({self._model.name}, {size}{self.ratings!r})"

    @property
    def user_ids(self) -> tuple[str, ...]:
        """The users that can be named: those of `ratings`, and of any newer ratings."""
        return self._requests.user_ids

    @property
    def predicts_ratings(self) -> bool:
        """Whether its scores estimate ratings. Otherwise they only rank the items."""
        return self._abilities.predicts_ratings

    @property
    def always_verifies(self) -> bool:
        """Whether retraining is exact and so quick that every explanation is checked by it."""
        return self._abilities.always_verifies

    def recommend(
        self,
        user: object = None,
        top: int = 10,
        *,
        history: History | None = None,
        among: Items | None = None,
    ) -> list[Recommendation]:
        """The `top` best unseen items, best first; fewer if fewer are left."""
        check_count("top", top)
        request = self._request(user, history, among)
        return request.recommendations(request.best(top))

    def recommend_many(
        self,
        users: Iterable[object] | None = None,
        top: int = 10,
        *,
        among: Items | None = None,
        threads: int | None = None,
    ) -> Iterator[tuple[str, list[Recommendation]]]:
        """Each user's id and `recommend`, in order; of all users, unless some are named."""
        check_count("top", top)
        ids, mask = self._ids(users), self._index.among(among)
        self._warn(ids)

        def one_by_one(batch: Sequence[str]) -> list[list[Recommendation]]:
            requests = (self._requests.request(user, None, mask) for user in batch)
            return [each.recommendations(each.best(top)) for each in requests]

        def together(batch: Sequence[str]) -> list[list[Recommendation]]:
            items, scores = self._lister.best([*map(self.ratings.user_row, batch)], top)
            return [*map(self._index.listed, items.tolist(), scores.tolist())]

        is_plain = self.predicts_ratings and mask is None and self._requests.newer is None
        work, threads = together if is_plain else one_by_one, self._threads(threads, ids)
        return zip(
            ids, in_batches(work, ids, _LISTED_AT_ONCE, threads, "recommending"), strict=True
        )

    def explain(
        self,
        user: object = None,
        *,
        history: History | None = None,
        among: Items | None = None,
        item: object = None,
        instead_of: object = None,
        method: Explainer | None = None,
        size: int = 3,
        verify: bool = False,
    ) -> Explanation:
        """The best unseen item, and up to `size` ratings that count most toward it.

        With `item`, they count toward that item's keeping its place, and with `instead_of`, toward
        its lead over that one. `method` is a name, or a function from a `Case` to one weight for
        each rating of the history. `verify` trains again without them, and reports what happens;
        on `ease` that is always done.
        """
        check_count("size", size)
        question = self._question(item, instead_of, method, size, verify)
        return question.answers([question.ask(self._request(user, history, among, size))])[0]

    def explain_list(
        self,
        user: object = None,
        top: int = 10,
        *,
        history: History | None = None,
        among: Items | None = None,
        method: Explainer | None = None,
        size: int = 3,
        verify: bool = False,
    ) -> list[Explanation]:
        """`explain` for each item that `recommend` lists."""
        check_count("top", top)
        check_count("size", size)
        question = self._question(None, None, method, size, verify)
        return question.whole_list(self._request(user, history, among), top)

    def explain_many(
        self,
        users: Iterable[object] | None = None,
        *,
        among: Items | None = None,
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
        question = self._question(item, instead_of, method, size, verify)
        return self._answers(question, users, among, threads)

    def smallest_explanation(
        self,
        user: object = None,
        *,
        history: History | None = None,
        among: Items | None = None,
        item: object = None,
        instead_of: object = None,
    ) -> Explanation:
        """The fewest ratings found whose removal changes the answer of `explain`.

        It is always verified, and on `ease` it has a proved lower bound; on other models the search
        ends at 20. Where none is found, it has no reasons.
        """
        question = self._question(item, instead_of)
        return question.answers([question.ask(self._request(user, history, among))])[0]

    def smallest_explanations(
        self,
        users: Iterable[object] | None = None,
        *,
        among: Items | None = None,
        item: object = None,
        instead_of: object = None,
        threads: int | None = None,
    ) -> Iterator[Explanation]:
        """`smallest_explanation` for the same users as in `explain_many`."""
        return self._answers(self._question(item, instead_of), users, among, threads)

    def save(self, path: str | os.PathLike[str], with_ratings: bool = False) -> None:
        """Write the model as a versioned archive of arrays; its ratings too, only if asked."""
        self._abilities.check_repeatable("saving")
        if isinstance(self._model.settings, OwnSettings):
            raise InputError("your own model cannot be saved: name its function each time")
        save_model(self._model, Path(path), self.ratings if with_ratings else None)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        ratings: Ratings | Source | None = None,
        *,
        titles: Titles | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Self:
        """Open a saved model with the `ratings` that it was trained on.

        One that was saved with its ratings needs none, and takes users' histories from newer ones.
        """
        given = None if ratings is None else as_ratings(ratings, titles, **options)
        model, held = open_model(Path(path), given)
        if isinstance(model.settings, OwnSettings):
            raise InputError(f"{path} names a user's own model, and loading a file runs no code")
        newer = None
        if given is None:
            held = as_ratings(held, titles, **options)
        elif given is not held:
            if given.titles:
                pairs = (zip(r.item_ids, r.titles or (), strict=False) for r in (held, given))
                held = as_ratings(held, {id_: t for each in pairs for id_, t in each if t})
            # Seen items are no part of the fingerprint, and only clicks have any.
            if given.fingerprint != held.fingerprint or "clicks" in (given.kind, held.kind):
                newer = given
        recommender = cls(model, held, loaded=True, newer=newer)
        if recommender.always_verifies:
            # This starts the compiled code, which a server's first visitor should not wait for.
            recommender.recommend(held.user_ids[0])
        return recommender

    @cached_property
    def _lister(self) -> Lister:
        return Lister(self._model, Candidates.unrated(self._model.ratings))

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self._index.known)

    def _ids(self, users: Iterable[object] | None) -> Sequence[str]:
        return (
            self.user_ids if users is None else [*map(self._requests.checked_id, user_list(users))]
        )

    def _request(
        self, user: object, history: History | None, among: Items | None, size: int = 0
    ) -> Request:
        request = self._requests.request(user, history, self._index.among(among))
        if request.is_trained:
            self._warn([request.user or ""], size)
        return request

    def _warn(self, users: Sequence[str], size: int = 0) -> None:
        if self._requests.newer is None:
            rows = [*map(self.ratings.user_row, users)]
            if size:
                self._coverage.warn_of_short_histories(rows, size)
            # EASE lists the most liked items for them, and says so.
            if not self.always_verifies:
                self._coverage.warn_of_isolated_users(rows)

    def _question(
        self,
        item: object,
        instead_of: object,
        method: Explainer | None = None,
        size: int | None = None,
        verify: bool = True,
    ) -> Question:
        x = None if item is None else self._index.row(item)
        y = None if instead_of is None else self._index.row(instead_of)
        if x is not None and x == y:
            raise InputError(f"item {self._index.ids[x]!r} cannot be ahead of itself")
        return Question(self._abilities, x, y, method, size, verify or self.always_verifies)

    def _answers(
        self,
        question: Question,
        users: Iterable[object] | None,
        among: Items | None,
        threads: int | None,
    ) -> Iterator[Explanation]:
        method, ids = question.method_for(is_trained=True), self._ids(users)
        request_of = partial(self._requests.request, history=None, among=self._index.among(among))
        # Users' own code need not be safe in threads.
        threads = 1 if threads is None and method and method.origin == "own" else threads
        found = explain_each(question, request_of, ids, users is None, self._threads(threads, ids))
        self._warn(ids, question.size or 0)
        return found

    def _threads(self, threads: int | None, users: Sequence[str]) -> int:
        # EASE's steps are so short that threads would mostly wait for the interpreter's lock.
        is_brief, settings = len(users) == 1 or self.always_verifies, self._model.settings
        count = 1 if threads is None and is_brief else thread_count(threads)
        # A user's model may seed a global stream, and threads would only take turns on a GPU.
        return 1 if isinstance(settings, OwnSettings) or settings.get("device") == "cuda" else count
