"""The engine of each device. It is imported only when used, so the CPU never waits for torch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from contrashift.arrays import Ints
from contrashift.data.ratings import Ratings
from contrashift.errors import InputError
from contrashift.models.devices import require_torch
from contrashift.models.mlp.network import Network, Trained
from contrashift.models.mlp.settings import Settings


class Engine(Protocol):
    """A group of replicas with one start and batch order, each without some ratings."""

    def train_epoch(self, number: int) -> None: ...

    def trained(self, index: int) -> Trained: ...


def sized_for_device(settings: Settings, ratings: Ratings) -> Settings:
    """The settings of a new model: on a GPU, with as many `replicas` as suit the card."""
    if settings.device == "cpu" or settings.replicas is not None:
        return settings
    require_torch()
    from contrashift.models.mlp.batched import replicas_for_card

    return replace(settings, replicas=replicas_for_card(ratings, settings))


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
    require_torch()
    from contrashift.models.mlp.batched import BatchedEngine

    if settings.replicas is None:
        raise InputError(
            "this MLP was trained on cuda by an earlier version, whose rounding its retrainings "
            "could not repeat: train it again"
        )
    for group in _groups(removals, settings.replicas):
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
