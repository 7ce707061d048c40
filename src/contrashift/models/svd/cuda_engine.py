"""The engine of `device: cuda`: the compiled engine's updates, for thousands of replicas."""

import importlib.util
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.kernels import cuda
from contrashift.models.base import Retraining
from contrashift.models.svd import SvdSettings
from contrashift.models.svd.engine import Replicas, Starts
from contrashift.models.svd.tiles import user_by_user

# A processor has registers for no more, and further programs would wait for these to end.
_WARPS_A_PROCESSOR = 24
_FREE_MEMORY_SHARE = 0.8
# It comes with torch 2.7. Earlier ones cannot compile the kernel's tuples.
_OLDEST_TRITON = (3, 3)


class CudaEngine:
    def __init__(self, ratings: Ratings, settings: SvdSettings, biased: bool) -> None:
        card = cuda.card()
        _require_triton()
        from contrashift.models.svd import cuda_kernel

        pairs = np.sort(ratings.users.astype(np.int64) * ratings.n_items + ratings.items)
        if (pairs[1:] == pairs[:-1]).any():
            raise InputError("SVD on cuda needs ratings in which no user rates an item twice")
        self._ratings, self._settings, self._biased = ratings, settings, biased
        self._device, self._kernel = card.device, cuda_kernel.run_epoch
        self._shape = cuda_kernel.kernel_shape(settings.factors)
        self._starts = Starts(ratings, settings, biased)
        runs, padding = user_by_user(ratings), (0, cuda_kernel.AT_ONCE.value)
        self._visit_of = runs.visit_of_position()
        self._visits = (
            self._tensor(runs.starts, np.int32),
            self._tensor(np.pad(ratings.items[runs.positions], padding), np.int32),
            self._tensor(np.pad(ratings.values[runs.positions], padding), np.float32),
        )
        self.group_size = self._shape["BLOCK"] * self._programs_for(cuda.card())

    def fit(self, group: Sequence[Retraining]) -> Iterator[dict[str, np.ndarray]]:
        """The parameters of up to `group_size` models, fetched as they are asked for."""
        settings, block = self._settings, self._shape["BLOCK"]
        padded = [*group, *[Retraining(0, np.empty(0, dtype=np.int64))] * (-len(group) % block)]
        sizes = (self._ratings.n_users, self._ratings.n_items)
        rates = (float(settings.learning_rate), float(settings.regularisation))
        with self._using_gpu(), cuda.room_for(len(padded), "free its memory, or set device to cpu"):
            state, removals = self._start(padded), self._removals(padded)
            arguments = (*state, *self._visits, *removals, *sizes, *rates)
            for _ in range(settings.epochs):
                self._kernel[(len(padded) // block,)](
                    *arguments, BIASED=self._biased, **self._shape
                )
        for program, first in enumerate(range(0, len(group), block)):
            # Not held while the caller has control, who may never ask for the rest.
            with self._using_gpu():
                p, q, b_u, b_i, mean = (each[program].cpu().numpy() for each in state)
            trained = Replicas(p, q, b_u, b_i, mean, settings.factors)
            yield from map(trained.parameters, range(min(block, len(group) - first)))

    @contextmanager
    def _using_gpu(self) -> Iterator[None]:
        """Triton launches on the calling thread's GPU, which need not be the one with our data."""
        with cuda.exclusive_use(), torch.cuda.device_of(self._visits[0]):
            yield

    def _programs_for(self, card: cuda.Card) -> int:
        rows = self._ratings.n_users + self._ratings.n_items
        program_bytes = 4 * rows * self._shape["BLOCK"] * (self._shape["WIDTH"] + 1)
        fitting = int(_FREE_MEMORY_SHARE * card.free_bytes / program_bytes)
        resident = _WARPS_A_PROCESSOR * card.processors // self._shape["num_warps"]
        return max(min(fitting, resident), 1)

    def _start(self, group: Sequence[Retraining]) -> tuple[torch.Tensor, ...]:
        """`p`, `q`, `b_u`, `b_i` and the means, by program. The padding is zero, and stays so."""
        block, factors = self._shape["BLOCK"], self._settings.factors
        means = self._tensor([self._starts.mean(each.removed) for each in group], np.float32)
        counts = [self._ratings.n_users, self._ratings.n_items]
        b_u, b_i = (means.new_zeros((len(group) // block, count, block)) for count in counts)
        p, q = (means.new_zeros((*biases.shape, self._shape["WIDTH"])) for biases in (b_u, b_i))

        def drawn(seed: int | None) -> Sequence[torch.Tensor]:
            return self._tensor(self._starts.rows(seed), np.float32).split(counts)

        p[..., :factors], q[..., :factors] = (rows[:, None] for rows in drawn(None))
        for number, retraining in enumerate(group):
            if retraining.seed is not None:
                own = np.s_[number // block, :, number % block, :factors]
                p[own], q[own] = drawn(retraining.seed)
        return p, q, b_u, b_i, means.view(-1, block)

    def _removals(self, group: Sequence[Retraining]) -> tuple[torch.Tensor, torch.Tensor]:
        lists = [np.append(np.unique(self._visit_of[each.removed]), -1) for each in group]
        starts = np.cumsum([0, *map(len, lists[:-1])])
        return self._tensor(np.concatenate(lists), np.int32), self._tensor(starts, np.int64)

    def _tensor(self, array: Any, dtype: type) -> torch.Tensor:
        return torch.tensor(np.asarray(array, dtype), device=self._device)


def _require_triton() -> None:
    if not importlib.util.find_spec("triton"):
        raise InputError(
            "SVD on cuda needs Triton, which comes with torch's CUDA build for Linux: "
            "install that, or set device to cpu"
        )
    version = importlib.import_module("triton").__version__
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_TRITON:
        raise InputError(
            f"SVD on cuda needs a later Triton than {version}: install torch 2.7 or "
            "later, or set device to cpu"
        )
