"""One call of a user's `fit`, and checked scores from what it returned."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from contrashift.arrays import Floats, Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.own import Fit


class Fitted:
    def __init__(self, name: str, fit: Fit, ratings: Ratings, removed: Ints, seed: int) -> None:
        self._name, self._ratings = name, ratings
        self._pools = ThreadpoolController()
        kept = np.ones(len(ratings), dtype=bool)
        kept[removed] = False
        # A copy, so that a function that centres the values in place spoils no later training.
        columns = {key: getattr(ratings, key).copy() for key in ("users", "items", "values")}
        with self._on_one_thread():
            self.returned = fit(replace(ratings, **columns), kept, seed)
        if self.is_torch:
            self.returned.eval()
        elif not callable(getattr(self.returned, "scores", None)):
            raise InputError(
                f"the model {name!r} must return an object with a method scores(user), or a torch "
                f"module, and returned {self.returned!r:.80}"
            )

    @property
    def is_torch(self) -> bool:
        torch = sys.modules.get("torch")
        return torch is not None and isinstance(self.returned, torch.nn.Module)

    def scores(self, user: int) -> Floats:
        with self._on_one_thread():
            return self.checked(f"scores({user})", self._scores(int(user)), self._ratings.n_items)

    def scores_of(self, users: Sequence[int]) -> Floats:
        return np.array([self.scores(user) for user in users])

    def checked(self, what: str, values: Any, *shape: int) -> Floats:
        """A copy as an array, if it has this shape, in which -1 is any length, and is finite."""
        try:
            array = np.array(values.tolist() if hasattr(values, "detach") else values, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"{self._about(what)} must be numbers, not {values!r:.80}") from None
        lengths = zip(array.shape, shape, strict=False)
        if array.ndim != len(shape) or any(wanted not in (-1, got) for got, wanted in lengths):
            raise InputError(
                f"{self._about(what)} must have the shape {str(shape).replace('-1', 'any')}, not "
                f"{array.shape}; an item keeps its row even when none of its ratings is kept"
            )
        if not np.isfinite(array).all():
            raise InputError(
                f"{self._about(what)} holds NaN or infinity: did training diverge, or is an item "
                "left without ratings?"
            )
        return array

    def _about(self, what: str) -> str:
        return f"{what} of the model {self._name!r}"

    def _scores(self, user: int) -> Any:
        if not self.is_torch:
            return self.returned.scores(user)
        from contrashift.models.own.autograd import module_scores

        return module_scores(self.returned, user, self._ratings.n_items)

    @contextmanager
    def _on_one_thread(self) -> Iterator[None]:
        """Sums round differently on more, and a job's threads must not change a result."""
        torch = sys.modules.get("torch")
        before = torch.get_num_threads() if torch else 1
        with self._pools.limit(limits=1):
            if torch:
                torch.set_num_threads(1)
            try:
                yield
            finally:
                if torch:
                    torch.set_num_threads(before)
