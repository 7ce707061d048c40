"""The MLP's engine for `device: cuda`, which launches the kernels of `cuda_kernels.py`.

The starts, the batches and Adam's steps for rows outside a batch are those of the CPU's engine.
"""

import traceback
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from triton.runtime.errors import OutOfResources  # type: ignore[import-untyped]

from contrashift.arrays import Floats, Ints
from contrashift.errors import InputError
from contrashift.models.base import Retraining
from contrashift.models.cuda_engine import CudaEngine, ordered_product
from contrashift.models.mlp import MlpSettings
from contrashift.models.mlp.adam import adam_tables
from contrashift.models.mlp.batches import Batches, prepare_batches
from contrashift.models.mlp.blocks import pack_layers, unpack_layers
from contrashift.models.mlp.cuda_kernels import SHAPES, Shape, through_layers, update_rows
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import (
    activated,
    check_convergence,
    group_by_seed,
    starting_network,
    visiting_order,
)


class _Lists(NamedTuple):
    """An epoch's `Batches` on the card. Each has a row for each seed, all of one length."""

    # By place in the visiting order: the rating, and its user's and its item's row of the table.
    values: Tensor
    pairs: Tensor
    # After the batches, these three list the rows that wait for their first batch.
    starts: Tensor
    rows: Tensor
    waits: Tensor
    # `places` lists where each slot's ratings stand in their batch, from the slot's `firsts` on.
    firsts: Tensor
    places: Tensor


class _Group(NamedTuple):
    """The replicas on the card, one row each. `cuda_kernels.py` says what the tensors hold."""

    table: Tensor
    layers: Tensor
    back: Tensor
    losses: Tensor
    kept: Tensor
    offsets: Tensor


class MlpCudaEngine(CudaEngine):
    """Trains groups of MLPs: the embeddings and the packed layers, with one row a replica."""

    def __init__(self, model: Mlp, threads: int = 1) -> None:
        super().__init__(model, threads, replicas_per_processor=16)
        ratings, self._settings = model.ratings, model.settings
        self._start = starting_network(ratings, model.settings)
        d, h = (max(16, 1 << (size - 1).bit_length()) for size in self._start.w_2.shape)
        self._widths, self._n_rows = (d, h), ratings.n_users + ratings.n_items
        self._layers_size = len(pack_layers(self._start, self._widths, np.float32))
        self._batch_size = min(model.settings.batch_size, len(ratings))
        self._steps = model.settings.steps_per_epoch(len(ratings))
        self._list_length = 2 * len(ratings) + self._n_rows
        self._adam = adam_tables(model.settings, len(ratings), np.float32)
        # The kernels take Adam's terms in pairs.
        self._horizon = len(self._adam.stretches) // 2 * 2
        sizes = (3 * d * self._n_rows, d * self._batch_size, 2 * self._horizon * self._steps)
        if max(*sizes, self._list_length) >= 2**31:
            raise InputError("these ratings overflow the GPU's 32-bit indices: set device to cpu")

    def _bytes_of(self, retraining: Retraining) -> int:
        floats = self._widths[0] * (3 * self._n_rows + self._batch_size) + 3 * self._layers_size
        if retraining.seed is not None:
            floats += len(_Lists._fields) * self._list_length
        return 4 * floats + len(self._ratings)

    def _train(self, group: Sequence[Retraining]) -> Sequence[Tensor]:
        for shape in SHAPES[self._widths[0]]:
            try:
                return self._train_in_shape(group, shape)
            except OutOfResources as error:
                # Triton refuses a kernel at its first launch. It may keep the error, whose frames
                # would keep the group's memory.
                traceback.clear_frames(error.__traceback__)
        raise InputError(
            f"the {self._card.name} has too little shared memory for an MLP of "
            f"{self._settings.factors} factors: lower them, or set device to cpu"
        )

    def _parameters(self, trained: Sequence[Tensor], replica: int) -> dict[str, np.ndarray]:
        embeddings, layers = (each[replica].cpu().numpy() for each in trained)
        p, q = np.split(embeddings, [self._ratings.n_users])
        network = type(self._start)(p, q, *unpack_layers(layers, self._widths, self._start))
        return network.astype(np.float32)._asdict()

    def _scores(self, trained: Sequence[Tensor], replicas: Tensor, users: Tensor) -> Tensor:
        (embeddings, layers), smooth = trained, self._settings.smooth
        unpack = partial(unpack_layers, widths=self._widths, like=self._start)
        # Users who share a retraining share what the items add to the first layer.
        distinct, of_user = replicas.unique(return_inverse=True)
        _, w_q, *_ = unpack(layers[distinct].double())
        from_items = ordered_product(embeddings[distinct, self._ratings.n_users :], w_q)[of_user]
        w_p, _, b_1, w_2, b_2, w_3, b_3 = unpack(layers[replicas].double())
        from_users = ordered_product(embeddings[replicas, users][:, None], w_p) + b_1[:, None]
        z_2 = ordered_product(activated(from_users + from_items, smooth), w_2) + b_2[:, None]
        return ordered_product(activated(z_2, smooth), w_3[:, :, None])[:, :, 0] + b_3

    def _train_in_shape(self, retrainings: Sequence[Retraining], shape: Shape) -> Sequence[Tensor]:
        by_seed = group_by_seed(self._settings, retrainings)
        group, seeds = self._untrained(len(retrainings), by_seed), [each for each, _ in by_seed]
        removals = [self._removals(retrainings, members) for _, members in by_seed]
        dtypes = [torch.float32] + [torch.int32] * (len(_Lists._fields) - 1)
        lists = _Lists(*(self._zeros(len(seeds), self._list_length, dtype=t) for t in dtypes))
        for epoch in range(self._settings.epochs):
            group.kept.fill_(1)
            # A launch does not wait for the card, so the host starts on this before an epoch ends.
            prepared = self._in_threads(partial(self._prepare, epoch), seeds)
            for row, (order, batches) in enumerate(prepared):
                self._upload(batches, lists, row)
                owners, removed = removals[row]
                group.kept[owners, self._tensor(order).argsort()[removed]] = 0
            self._launch_epoch(group, lists, epoch, shape)
        extremes = [(each.min().item(), each.max().item()) for each in (group.table, group.layers)]
        check_convergence(group.losses.max().item() / len(self._ratings), extremes, self._ratings)
        return group.table[:, :, 0, : self._settings.factors], group.layers[:, 0]

    def _untrained(self, count: int, by_seed: Sequence[tuple[MlpSettings, list[int]]]) -> _Group:
        group = _Group(
            table=self._zeros(count, self._n_rows, 3, self._widths[0]),
            layers=self._zeros(count, 3, self._layers_size),
            back=self._zeros(count, self._batch_size, self._widths[0]),
            losses=self._zeros(count, dtype=torch.float64),
            kept=self._zeros(count, len(self._ratings), dtype=torch.int8),
            offsets=self._zeros(count, dtype=torch.int64),
        )
        embeddings, layers = group.table[:, :, 0, : self._settings.factors], group.layers[:, 0]
        for row, (settings, members) in enumerate(by_seed):
            start, own = starting_network(self._ratings, settings), self._tensor(members)
            embeddings[own] = self._tensor(np.concatenate([start.p, start.q]), np.float32)
            layers[own] = self._tensor(pack_layers(start, self._widths, np.float32), np.float32)
            group.offsets[own] = row * self._list_length
        return group

    def _removals(self, retrainings: Sequence[Retraining], members: list[int]) -> list[Tensor]:
        """For each rating that one of `members` lacks: that replica, and the rating's position."""
        removed = [retrainings[index].removed for index in members]
        owners = np.repeat(members, [len(each) for each in removed])
        return [self._tensor(owners), self._tensor(np.concatenate(removed))]

    def _launch_epoch(self, group: _Group, lists: _Lists, epoch: int, shape: Shape) -> None:
        count, n, size = len(group.table), len(self._ratings), self._batch_size
        terms = self._tensor(self._terms(epoch), np.float32)
        decays = self._tensor(np.stack([self._adam.decay_1, self._adam.decay_2], -1), np.float32)
        for_layers = (*group, lists.pairs, lists.values, terms, self._n_rows, n, size)
        for_rows = (*group[:3], group.offsets, *lists[2:], terms, decays, self._n_rows, size)
        of_layers, of_rows = shape.options(*self._widths, self._horizon)
        of_layers["SMOOTH"] = self._settings.smooth
        if epoch:
            update_rows[(count, 1)](*for_rows, 2 * self._steps, 0, IN_BATCH=False, **of_rows)
        group.losses.zero_()
        for step, first in enumerate(range(0, n, size)):
            through_layers[(count,)](*for_layers, first, min(size, n - first), step, **of_layers)
            update_rows[(count, 2)](*for_rows, 2 * step, step, IN_BATCH=True, **of_rows)

    def _prepare(self, epoch: int, settings: MlpSettings) -> tuple[Ints, Batches]:
        order = visiting_order(self._ratings, settings, epoch)
        return order, prepare_batches(self._ratings, order, self._batch_size, np.float32)

    def _upload(self, batches: Batches, lists: _Lists, row: int) -> None:
        """Write one seed's batches into its row of the lists."""
        n, waiting = len(self._ratings), np.flatnonzero(batches.first_waits)
        waiting = waiting[np.argsort(batches.first_waits[waiting], kind="stable")]
        starts = self._tensor(np.append(batches.starts, 2 * n + len(waiting)))
        rows = self._tensor(np.append(batches.rows, waiting.astype(np.int32)), np.int32)
        waits = self._tensor(np.append(batches.waits, batches.first_waits[waiting]), np.int32)
        numbers = torch.arange(2 * n + 1, device=self._card.device)
        parts = 2 * (numbers[:n, None] // batches.size) + numbers[:2]
        slots = (starts[parts] + self._tensor(batches.slots, np.int32)).flatten()
        in_order, entries = slots.sort(stable=True)
        firsts, places = torch.searchsorted(in_order, numbers), entries // 2 % batches.size
        values = self._tensor(batches.values, np.float32)
        contents = _Lists(values, rows[slots], starts, rows, waits, firsts, places)
        for target, content in zip(lists, contents, strict=True):
            target[row, : len(content)] = content

    def _terms(self, epoch: int) -> Floats:
        """What `adam.fill_terms` gives, for every step of an epoch."""
        adam, k = self._adam, np.arange(self._horizon)
        later = epoch * self._steps + np.arange(self._steps)[:, None] + k
        c = adam.corrections[later] * adam.stretches[k]
        return np.stack([adam.rates[later] * adam.decay_1[k] * c, adam.epsilon * c], -1)
