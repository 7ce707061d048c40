"""The engine of each device. It is imported only when used, so the CPU never waits for torch."""

import importlib.util
from collections.abc import Iterator, Sequence
from typing import Protocol

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.mlp.network import Network, Trained
from contrashift.models.mlp.settings import Settings


class Engine(Protocol):
    """A group of replicas with one start and batch order, each without some ratings."""

    def train_epoch(self, number: int) -> None: ...

    def trained(self, index: int) -> Trained: ...


def start_engines(
    ratings: Ratings, settings: Settings, removals: Sequence[Ints], threads: int = 1
) -> Iterator[tuple[Engine, int]]:
    """One engine after another, each with its number of replicas, until all removals have one."""
    if settings.device == "cpu":
        from contrashift.models.mlp.cpu import CpuEngine

        size = threads * -(-CpuEngine.group_size(ratings, settings) // threads)
        for group in _groups(removals, size):
            yield CpuEngine(ratings, settings, group, threads), len(group)
        return
    if not importlib.util.find_spec("torch"):
        raise InputError("device cuda needs torch: install contrashift[mlp], or set device to cpu")
    from contrashift.models.mlp.batched import WIDTH, BatchedEngine

    for group in _groups(removals, WIDTH):
        yield BatchedEngine(ratings, settings, group), len(group)


def train_networks(
    ratings: Ratings, settings: Settings, removals: Sequence[Ints], threads: int = 1
) -> Iterator[Network]:
    """One network for each array of removed positions, in order."""
    for engine, count in start_engines(ratings, settings, removals, threads):
        for epoch in range(settings.epochs):
            engine.train_epoch(epoch)
        for index in range(count):
            yield engine.trained(index).checked(ratings)


def _groups(removals: Sequence[Ints], size: int) -> list[Sequence[Ints]]:
    return [removals[first : first + size] for first in range(0, len(removals), size)]
