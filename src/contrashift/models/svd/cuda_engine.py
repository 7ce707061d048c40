"""SVD's engine for `device: cuda`: the compiled engine's updates, for thousands of replicas."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from contrashift.errors import InputError
from contrashift.models.base import NOTHING_REMOVED, Retraining
from contrashift.models.cuda_engine import CudaEngine, ordered_product
from contrashift.models.factor_model import checked_parameters
from contrashift.models.svd.cuda_kernel import AT_ONCE, kernel_shape, run_epoch
from contrashift.models.svd.engine import Replicas, Starts
from contrashift.models.svd.model import Svd
from contrashift.models.svd.tiles import user_by_user

# A processor has registers for no more, and further programs would wait for these to end.
_WARPS_A_PROCESSOR = 24


class SvdCudaEngine(CudaEngine):
    """Trains groups of SVDs: `p`, `q`, `b_u`, `b_i` and the means, as `run_epoch` has them."""

    def __init__(self, model: Svd, threads: int = 1) -> None:
        ratings, self._settings, self._biased = model.ratings, model.settings, model.biased
        self._shape = kernel_shape(model.settings.factors)
        self._block = self._shape["BLOCK"]
        programs = _WARPS_A_PROCESSOR // self._shape["num_warps"]
        super().__init__(model, threads, replicas_per_processor=programs * self._block)
        pairs = np.sort(ratings.users.astype(np.int64) * ratings.n_items + ratings.items)
        if (pairs[1:] == pairs[:-1]).any():
            raise InputError("SVD on cuda needs ratings in which no user rates an item twice")
        self._starts = Starts(ratings, model.settings, model.biased)
        self._runs = user_by_user(ratings)

    def _bytes_of(self, retraining: Retraining) -> int:
        return 4 * (self._ratings.n_users + self._ratings.n_items) * (self._shape["WIDTH"] + 1)

    def _train(self, group: Sequence[Retraining]) -> Sequence[Tensor]:
        ratings, settings, runs = self._ratings, self._settings, self._runs
        padded = [*group, *[NOTHING_REMOVED] * (-len(group) % self._block)]
        state, padding = self._start(padded), (0, AT_ONCE.value)
        arguments = (
            *state,
            self._tensor(runs.starts, np.int32),
            self._tensor(np.pad(ratings.items[runs.positions], padding), np.int32),
            self._tensor(np.pad(ratings.values[runs.positions], padding), np.float32),
            *self._removals(padded),
            *(ratings.n_users, ratings.n_items),
            *(float(settings.learning_rate), float(settings.regularisation)),
        )
        for _ in range(settings.epochs):
            run_epoch[(len(padded) // self._block,)](*arguments, BIASED=self._biased, **self._shape)
        extremes = np.array([(each.min().item(), each.max().item()) for each in state])
        checked_parameters({"extremes": extremes}, settings.learning_rate, "SVD")
        return state

    def _parameters(self, trained: Sequence[Tensor], replica: int) -> dict[str, np.ndarray]:
        program, place = divmod(replica, self._block)
        p, q, b_u, b_i, mean = (each[program].cpu().numpy() for each in trained)
        return Replicas(p, q, b_u, b_i, mean, self._settings.factors).parameters(place)

    def _scores(self, trained: Sequence[Tensor], replicas: Tensor, users: Tensor) -> Tensor:
        (p, q, b_u, b_i, means), factors = trained, self._settings.factors
        programs, places = replicas // self._block, replicas % self._block
        p_u = p[programs, users, places].double()
        dots = ordered_product(q[programs, :, places][:, :, :factors], p_u[:, :, None])[:, :, 0]
        of_users = means[programs, places].double() + b_u[programs, users, places]
        return dots + b_i[programs, :, places] + of_users[:, None]

    def _start(self, group: Sequence[Retraining]) -> Sequence[Tensor]:
        """The untrained group. Its padding is zero, and stays so."""
        block, factors = self._block, self._settings.factors
        means = self._tensor([self._starts.mean(each.removed) for each in group], np.float32)
        counts = [self._ratings.n_users, self._ratings.n_items]
        b_u, b_i = (self._zeros(len(group) // block, count, block) for count in counts)
        p, q = (self._zeros(*biases.shape, self._shape["WIDTH"]) for biases in (b_u, b_i))
        shared = self._tensor(self._starts.rows(None), np.float32)
        p[..., :factors], q[..., :factors] = shared[:, None].split(counts)
        seeds = {number: each.seed for number, each in enumerate(group) if each.seed is not None}
        drawn = self._in_threads(self._starts.rows, list(seeds.values()))
        for number, rows in zip(seeds, drawn, strict=True):
            own = np.s_[number // block, :, number % block, :factors]
            p[own], q[own] = self._tensor(rows, np.float32).split(counts)
        return p, q, b_u, b_i, means.view(-1, block)

    def _removals(self, group: Sequence[Retraining]) -> tuple[Tensor, Tensor]:
        """Each replica's removed visits in ascending order and then a -1, and where each starts."""
        # One sort serves the whole group: each replica has its own range of keys, with an end mark.
        span = len(self._ratings) + 1
        origins = np.arange(len(group)) * span
        removed = np.concatenate([each.removed for each in group]).astype(np.int64)
        keys = np.repeat(origins, [len(each.removed) for each in group])
        keys += self._runs.visit_of_position()[removed]
        # `np.unique` hashes, which on millions of keys is many times as slow as this.
        keys = np.sort(np.append(keys, origins + span - 1))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        visits = (keys + 1) % span - 1
        return self._tensor(visits, np.int32), self._tensor(np.searchsorted(keys, origins))
