"""LXR (Barkan et al., 2024): a network, trained once a model, that masks a history for an item.

Its loss keeps the item's score high under the mask, low under the mask's complement, and the mask
sparse. It is trained through the model's scores under soft masks, where the model has those, and
else through their linear estimate. Each function imports torch itself, since planning imports this.
"""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.margin import NEEDS, estimated_falls
from contrashift.explain.masking import masks_in_steps, passing_counts
from contrashift.explain.method import Method, one_by_one
from contrashift.models.family import values_to_try
from contrashift.models.probe import Probe, SoftScore
from contrashift.seeds import derive_seed, random_stream

# Within the ranges that the authors search.
_HIDDEN, _BATCH, _EPOCHS, _RATE = 64, 64, 40, 0.005
# With few users, batches are made smaller, or the network would take too few steps.
_LEAST_BATCHES = 8
# With more users, the network learns from a sample of them.
_MOST_USERS = 2048
# The authors keep the epoch with the lowest POS@20 over 200 users.
_TOP, _CHECKED_USERS = 20, 200
# Checking several epochs at once is quicker, but holds a network for each.
_EPOCHS_A_CHECK = 10
_LEAST_PROBABILITY = 1e-30
_WEIGHT = {"type": "number", "minimum": 0}


@dataclass(frozen=True)
class Example:
    """One user's recommendation, and its score under soft masks."""

    history: Ints
    item: int
    score: SoftScore
    is_probability: bool
    unmasked: float
    # With this scale, one grid of weights serves every model.
    scale: float

    @classmethod
    def of(cls, case: Case) -> Self:
        falls = estimated_falls(case, *case.contrast)
        is_linear = METHOD.is_linearised_on(case.probe)

        def linear(masks: Floats) -> tuple[Floats, Floats]:
            return masks @ falls, falls[None]

        score = linear if is_linear else case.probe.soft_score(case.user, *case.contrast)
        is_bounded = case.scores.min() >= 0 and case.scores.max() <= 1
        is_probability = bool(is_bounded) and not is_linear and not case.about_lead
        unmasked, scale = score(np.ones((1, len(falls))))[0][0], np.abs(falls).sum() or 1
        return cls(case.history, case.item, score, is_probability, unmasked, scale)


def log_probabilities(examples: Sequence[Example], masks: Floats) -> tuple[Floats, Floats]:
    """The log of a score that is a probability, or else of the sigmoid of its scaled change.

    A row of `masks` has one history after another. It gets a log an example, and a slope a rating.
    """
    lengths, start = [len(each.history) for each in examples], 0
    values, slopes = np.empty((len(masks), len(examples))), np.empty(masks.shape)
    for n, (each, length) in enumerate(zip(examples, lengths, strict=True)):
        own = slice(start, start := start + length)
        values[:, n], slopes[:, own] = each.score(masks[:, own])
    unmasked, scales = np.transpose([(each.unmasked, each.scale) for each in examples])
    logs = -np.logaddexp(0, (unmasked - values) / scales)
    factors = -np.expm1(logs) / scales
    if any(direct := [each.is_probability for each in examples]):
        floored = np.maximum(values, _LEAST_PROBABILITY)
        logs = np.where(direct, np.log(floored), logs)
        factors = np.where(direct, (values == floored) / floored, factors)
    return logs, slopes * factors.repeat(lengths, axis=1)


class MaskNetwork:
    """The network that maps a history and an item to a soft mask over the history.

    It has a linear layer each on the history and the item, tanh, a layer, tanh, and a logit an
    item. The inputs are 0 or 1 and only the history is masked, so the wide layers are read by rows.
    """

    def __init__(self, n_items: int, random: np.random.Generator) -> None:
        import torch

        def start(inputs: int, *shape: int) -> Any:
            """Weights drawn as in `torch.nn.Linear`, but not from torch's global generator."""
            values = random.uniform(-1, 1, shape) / np.sqrt(inputs)
            return torch.tensor(values, dtype=torch.float32, requires_grad=True)

        self.parameters = {
            "history": start(n_items, n_items, _HIDDEN),
            # Started as small as the history's layer, the item is all but ignored.
            "item": start(1, n_items, _HIDDEN),
            "first_bias": start(n_items, 2 * _HIDDEN),
            "middle": start(2 * _HIDDEN, 2 * _HIDDEN, _HIDDEN),
            "middle_bias": start(2 * _HIDDEN, _HIDDEN),
            "last": start(_HIDDEN, n_items, _HIDDEN),
            "last_bias": start(_HIDDEN, n_items),
        }

    def logits(self, histories: Sequence[Ints], items: Sequence[int]) -> Any:
        """The mask's logit for each rating, one history after another."""
        import torch

        given, rated = self.parameters, np.concatenate(histories).astype(np.int64)
        lengths = np.array([len(each) for each in histories])
        starts = torch.tensor(lengths.cumsum() - lengths)
        users = torch.nn.functional.embedding_bag(
            torch.tensor(rated), given["history"], starts, mode="sum"
        )
        first = torch.cat([users, given["item"][list(items)]], dim=1) + given["first_bias"]
        hidden = (first.tanh() @ given["middle"] + given["middle_bias"]).tanh()
        is_read = np.bincount(rated) > 0
        read, columns = torch.tensor(np.flatnonzero(is_read)), (is_read.cumsum() - 1)[rated]
        every = hidden @ given["last"].index_select(0, read).T + given["last_bias"][read]
        rows = np.arange(len(lengths)).repeat(lengths)
        return every.flatten().index_select(0, torch.tensor(rows * len(read) + columns))

    def masks(self, histories: Sequence[Ints], items: Sequence[int]) -> list[Floats]:
        """The soft masks, in double precision, since in single many ratings would tie at 1."""
        with _one_thread():
            joined = self.logits(histories, items).detach().double().sigmoid().numpy()
        return np.split(joined, np.cumsum([len(each) for each in histories[:-1]], dtype=int))

    def loss(self, examples: Sequence[Example], lambda_pos: float, lambda_neg: float) -> Any:
        """LXR's loss, with its gradient passed on from the examples' own slopes."""
        histories = [each.history for each in examples]
        mask = self.logits(histories, [each.item for each in examples]).double().sigmoid()
        kept = mask.detach().numpy()
        (of_kept, of_rest), (in_kept, in_rest) = log_probabilities(
            examples, np.array([kept, 1 - kept])
        )
        value = lambda_neg * of_rest.sum() - lambda_pos * of_kept.sum()
        slopes = mask.new_tensor(-lambda_neg * in_rest - lambda_pos * in_kept)
        return (value + (mask - mask.detach()) @ slopes) / len(examples) + mask.mean()


def _epochs(
    examples: Sequence[Example], n_items: int, seed: int, lambda_pos: float, lambda_neg: float
) -> Iterator[MaskNetwork]:
    """Train a network, and yield a copy of it after each epoch."""
    import torch

    random = np.random.default_rng(seed)
    batches = min(max(-(-len(examples) // _BATCH), _LEAST_BATCHES), len(examples))
    network = MaskNetwork(n_items, random)
    optimiser = torch.optim.Adam(network.parameters.values(), _RATE, fused=True)
    for _ in range(_EPOCHS):
        with _one_thread(), torch.enable_grad():
            for rows in np.array_split(random.permutation(len(examples)), batches):
                network.loss([examples[n] for n in rows], lambda_pos, lambda_neg).backward()
                optimiser.step()
                optimiser.zero_grad()
        yield copy.deepcopy(network)


def best_epoch(networks: Iterator[MaskNetwork], cases: Sequence[Case]) -> MaskNetwork:
    """The network with the lowest POS@20 on these cases, and among equals the last."""
    asked = [case.history for case in cases], [case.item for case in cases]
    best: list[MaskNetwork] = []
    while later := list(islice(networks, _EPOCHS_A_CHECK)):
        tried, stays = best + later, np.zeros(len(best + later))
        for case, *masks in zip(cases, *(each.masks(*asked) for each in tried), strict=True):
            kept = np.vstack([masks_in_steps(np.argsort(-mask, kind="stable")) for mask in masks])
            stays += (passing_counts(case, kept)[0] < _TOP).reshape(len(tried), -1).sum(axis=1)
        best = [tried[np.flatnonzero(stays == stays.min())[-1]]]
    return best[0]


@contextmanager
def _one_thread() -> Iterator[None]:
    """Run torch on one thread, so that sums always round alike. More would not be quicker."""
    import torch

    from contrashift.kernels.precision import full_precision

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with full_precision():
            yield
    finally:
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class _Lessons:
    """What all networks for one question learn from, and the networks, by the loss's weights."""

    examples: list[Example]
    networks: dict[tuple[float, float], MaskNetwork]


# For each probe, by the length of the list whose lead is explained, if any.
_LESSONS: WeakKeyDictionary[Probe, dict[int | None, _Lessons]] = WeakKeyDictionary()
# Threads that explain other users wait for the network, and do not each train it.
_ONE_AT_A_TIME = threading.Lock()


def lxr(case: Case, lambda_pos: float = 3, lambda_neg: float = 1) -> Ranking:
    """Rank by the item's mask, less the mask of `instead_of` if there is one."""
    question, weights = case.list_length if case.about_lead else None, (lambda_pos, lambda_neg)
    with _ONE_AT_A_TIME:
        if question not in (known := _LESSONS.setdefault(case.probe, {})):
            known[question] = _Lessons([Example.of(each) for each in _training_cases(case)], {})
        examples, networks = known[question].examples, known[question].networks
        if weights not in networks:
            networks[weights] = trained_network(case, examples, *weights)
        network = networks[weights]
        (mask,) = network.masks([case.history], [case.item])
        if case.instead_of is not None:
            mask = mask - network.masks([case.history], [case.instead_of])[0]
    return Ranking.by_weight(case, mask)


def trained_network(
    case: Case, examples: Sequence[Example], lambda_pos: float, lambda_neg: float
) -> MaskNetwork:
    # Any user may be scored, so the epoch is chosen on runners-up, which no study scores.
    checks = [
        replace(each, asked=int(np.append(each.rivals(1), each.item)[0]))
        for each in islice(_training_cases(case), _CHECKED_USERS)
    ]
    n_items, seed = case.model.ratings.n_items, derive_seed("lxr", case.model.settings["seed"])
    return best_epoch(_epochs(examples, n_items, seed, lambda_pos, lambda_neg), checks)


def _training_cases(case: Case) -> Iterator[Case]:
    ratings, random = case.model.ratings, random_stream("lxr users", case.model.settings["seed"])
    lengths = np.diff(ratings.user_starts)
    users = np.flatnonzero((lengths > 0) & (lengths < ratings.n_items))
    # The network serves every user, so nothing of this one's question may shape it.
    unasked = replace(case, asked=None, instead_of=None, listed=None, barred=case.barred[:0])
    return (replace(unasked, user=u) for u in random.permutation(users)[:_MOST_USERS].tolist())


METHOD = Method(
    "lxr",
    one_by_one(lxr),
    label="LXR",
    origin="published",
    colour="#661100",
    marker="D",
    # The authors' tuned weights run from 3.2 to 18.9, and from 0.14 to 4.4.
    grid={
        "lambda_pos": values_to_try([3, 20], _WEIGHT),
        "lambda_neg": values_to_try([0.1, 5], _WEIGHT),
    },
    needs=NEEDS,
    masks_suffice=True,
    needs_torch=True,
    uses_soft_masks=True,
    explains_score=True,
)
