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
from typing import Any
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
    """One user's recommendation, and its log probability under soft masks."""

    history: Ints
    item: int
    log_probability: SoftScore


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

        given, lengths = self.parameters, torch.tensor([len(each) for each in histories])
        rated = torch.tensor(np.concatenate(histories)).long()
        users = torch.nn.functional.embedding_bag(
            rated, given["history"], lengths.cumsum(0) - lengths, mode="sum"
        )
        first = torch.cat([users, given["item"][list(items)]], dim=1) + given["first_bias"]
        hidden = (first.tanh() @ given["middle"] + given["middle_bias"]).tanh()
        read, columns = rated.unique(return_inverse=True)
        every = hidden @ given["last"].index_select(0, read).T + given["last_bias"][read]
        return every[torch.repeat_interleave(lengths), columns]

    def masks(self, histories: Sequence[Ints], items: Sequence[int]) -> list[Floats]:
        """The soft masks, in double precision, since in single many ratings would tie at 1."""
        with _one_thread():
            return _by_history(self.logits(histories, items).double().sigmoid(), histories)

    def loss(self, examples: Sequence[Example], lambda_pos: float, lambda_neg: float) -> Any:
        """LXR's loss, with its gradient passed on from the examples' own slopes."""
        histories = [each.history for each in examples]
        mask = self.logits(histories, [each.item for each in examples]).double().sigmoid()
        value, slopes = 0.0, []
        for each, own in zip(examples, _by_history(mask, histories), strict=True):
            (of_kept, of_rest), (in_kept, in_rest) = each.log_probability(np.array([own, 1 - own]))
            value += lambda_neg * of_rest - lambda_pos * of_kept
            slopes.append(-lambda_neg * in_rest - lambda_pos * in_kept)
        first_order = (mask - mask.detach()) @ mask.new_tensor(np.concatenate(slopes))
        return (value + first_order) / len(examples) + mask.mean()


def _by_history(mask: Any, histories: Sequence[Ints]) -> list[Floats]:
    return np.split(
        mask.detach().numpy(), np.cumsum([len(each) for each in histories[:-1]], dtype=int)
    )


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


# For each probe, by the length of the list whose lead is explained, if any, and the loss's weights.
_NETWORKS: WeakKeyDictionary[Probe, dict[tuple[float | None, ...], MaskNetwork]] = (
    WeakKeyDictionary()
)
# Threads that explain other users wait for the network, and do not each train it.
_ONE_AT_A_TIME = threading.Lock()


def lxr(case: Case, lambda_pos: float = 3, lambda_neg: float = 1) -> Ranking:
    """Rank by the item's mask, less the mask of `instead_of` if there is one."""
    key = (case.list_length if case.about_lead else None, lambda_pos, lambda_neg)
    with _ONE_AT_A_TIME:
        if key not in (known := _NETWORKS.setdefault(case.probe, {})):
            known[key] = trained_network(case, lambda_pos, lambda_neg)
        network = known[key]
        (mask,) = network.masks([case.history], [case.item])
        if case.instead_of is not None:
            mask = mask - network.masks([case.history], [case.instead_of])[0]
    return Ranking.by_weight(case, mask)


def trained_network(case: Case, lambda_pos: float, lambda_neg: float) -> MaskNetwork:
    ratings, seed, examples, checks = case.model.ratings, case.model.settings["seed"], [], []
    lengths = np.diff(ratings.user_starts)
    users = np.flatnonzero((lengths > 0) & (lengths < ratings.n_items))
    # The network serves every user, so nothing of this one's question may shape it.
    unasked = replace(case, asked=None, instead_of=None, listed=None, barred=case.barred[:0])
    for user in random_stream("lxr users", seed).permutation(users)[:_MOST_USERS].tolist():
        each = replace(unasked, user=user)
        examples.append(Example(each.history, each.item, _log_probability(each)))
        # Any user may be scored, so the epoch is chosen on runners-up, which no study scores.
        checks.append(replace(each, asked=int(np.append(each.rivals(1), each.item)[0])))
    networks = _epochs(examples, ratings.n_items, derive_seed("lxr", seed), lambda_pos, lambda_neg)
    return best_epoch(networks, checks[:_CHECKED_USERS])


def _log_probability(case: Case) -> SoftScore:
    """The log of a score that is a probability, or else of the sigmoid of its scaled change."""
    falls, is_linear = estimated_falls(case, *case.contrast), METHOD.is_linearised_on(case.probe)

    def linear(masks: Floats) -> tuple[Floats, Floats]:
        return masks @ falls, falls[None]

    score = linear if is_linear else case.probe.soft_score(case.user, *case.contrast)
    is_bounded = case.scores.min() >= 0 and case.scores.max() <= 1
    is_probability = is_bounded and not is_linear and not case.about_lead
    # With this scale, one grid of weights serves every model.
    unmasked, scale = score(np.ones((1, len(falls))))[0], np.abs(falls).sum() or 1

    def log_probability(masks: Floats) -> tuple[Floats, Floats]:
        values, slopes = score(masks)
        if is_probability:
            floored = np.maximum(values, _LEAST_PROBABILITY)
            return np.log(floored), slopes * ((values == floored) / floored)[:, None]
        logs = -np.logaddexp(0, (unmasked - values) / scale)
        return logs, slopes * -np.expm1(logs)[:, None] / scale

    return log_probability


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
