"""What SVD and BPR share: the scores `⟨p_u, q_i⟩` plus any biases, and retraining in groups."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from contrashift.arrays import Floats
from contrashift.data.ratings import Ratings
from contrashift.errors import ConvergenceError
from contrashift.models.base import Model, Retraining
from contrashift.models.fold_in import fold_in
from contrashift.models.registry import probe_model

Parameters = dict[str, np.ndarray]

# No usable model comes near this, and a diverging one can end just short of infinity.
_LARGEST_PARAMETER = 1e6


class FactorModel(Model):
    takes_histories = True

    def scores(self, user: int, p_u: Floats | None = None) -> Floats:
        return _scores(self._scoring_parameters, user, p_u)

    def retrain(self, retrainings: Sequence[Retraining], threads: int = 1) -> Floats:
        rows = np.cumsum([0, *(len(each.users) for each in retrainings)])
        scores = np.empty((rows[-1], self.ratings.n_items))

        def retrain_group(group: Sequence[int]) -> None:
            for n, trained in zip(group, self._fit([retrainings[n] for n in group]), strict=True):
                parameters = _for_scoring(trained)
                for row, user in enumerate(retrainings[n].users, rows[n]):
                    scores[row] = _scores(parameters, user)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(retrain_group, self._groups(retrainings, threads)))
        return scores

    def for_history(self, history: Ratings, replaced: int | None) -> Self:
        """Fit the user with the items fixed. It is an estimate: training would move them too."""
        mean = replace(self, ratings=history, parameters=self._with_mean_user)
        probe, factors = probe_model(mean), self.parameters["p"].shape[1]
        theta = fold_in(probe, history, probe.user_parameters(0), mean.scores(0))
        bias = {"b_u": theta[factors:]} if len(theta) > factors else {}
        return replace(mean, parameters=mean.parameters | {"p": theta[None, :factors]} | bias)

    @cached_property
    def _with_mean_user(self) -> Parameters:
        """The parameters, with the users' mean as the only user."""
        names = self.parameters.keys() & {"p", "b_u"}
        means = {name: self.parameters[name].mean(0, float, keepdims=True) for name in names}
        return self._scoring_parameters | means

    @abstractmethod
    def _groups(self, retrainings: Sequence[Retraining], threads: int) -> Iterable[Sequence[int]]:
        """The retrainings' indices, in the groups that are trained together."""

    @abstractmethod
    def _fit(self, group: Sequence[Retraining]) -> Iterator[Parameters]:
        """Train one model for each retraining of a group."""

    @cached_property
    def _scoring_parameters(self) -> Parameters:
        return _for_scoring(self.parameters)


def checked_parameters(parameters: Parameters, learning_rate: float, model: str) -> Parameters:
    """The parameters, unless the training diverged."""
    if not all(np.abs(array).max() < _LARGEST_PARAMETER for array in parameters.values()):
        raise ConvergenceError(
            f"{model} training diverged (its factors overflowed or became NaN): the learning rate "
            f"{learning_rate} is too large for these ratings; lower it"
        )
    return parameters


def _for_scoring(parameters: Parameters) -> Parameters:
    """The parameters with `q` in float64, as every user's scores read the whole of it."""
    return parameters | {"q": np.asarray(parameters["q"], np.float64)}


def _scores(parameters: Parameters, user: int, p_u: Floats | None = None) -> Floats:
    p_u = parameters["p"][user] if p_u is None else p_u
    # BLAS would round differently with the number of threads.
    dots = np.einsum("if,f->i", parameters["q"], np.asarray(p_u, float))
    if "b_i" not in parameters:
        return dots
    return dots + parameters["b_i"] + (float(parameters["mean"]) + float(parameters["b_u"][user]))
