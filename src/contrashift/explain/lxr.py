"""LXR (Barkan et al., 2024): a network, trained once a model, that masks a history for an item.

Its loss keeps the item's score high under the mask, low under the mask's complement, and the mask
sparse. A soft mask needs a score that is smooth in it, so the score is taken as linear in the mask.
Each function imports torch itself, since planning imports this file.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.explain.case import Case, Ranking
from contrashift.explain.margin import NEEDS, estimated_falls
from contrashift.explain.method import Method, one_by_one
from contrashift.models.family import values_to_try
from contrashift.models.probe import Probe
from contrashift.seeds import derive_seed, random_stream

# Within the ranges that the authors search.
_HIDDEN, _BATCH, _EPOCHS, _RATE = 64, 64, 40, 0.005
# With few users, batches are made smaller, or the network would take too few steps.
_LEAST_BATCHES = 8
# With more users, the network learns from a sample of them.
_MOST_USERS = 2048
_WEIGHT = {"type": "number", "minimum": 0}


@dataclass(frozen=True)
class Example:
    """One user's recommendation, and what each rating adds to its score."""

    history: Ints
    item: int
    # Scaled so that their sizes sum to 1, which lets one grid serve every model.
    effects: Floats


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

    def mask(self, history: Ints, item: int) -> Floats:
        """The soft mask, in double precision, since in single many ratings would tie at 1."""
        with _one_thread():
            return self.logits([history], [item]).detach().double().sigmoid().numpy()

    def loss(self, examples: Sequence[Example], lambda_pos: float, lambda_neg: float) -> Any:
        """LXR's loss. An item's probability is the sigmoid of the change in its score."""
        import torch

        mask = self.logits([e.history for e in examples], [e.item for e in examples]).sigmoid()
        effects = mask.new_tensor(np.concatenate([each.effects for each in examples]))
        owners = torch.repeat_interleave(torch.tensor([len(each.history) for each in examples]))

        def log_probability(dropped: Any) -> Any:
            falls = mask.new_zeros(len(examples)).index_add(0, owners, dropped * effects)
            return torch.nn.functional.logsigmoid(-falls).mean()

        return (
            lambda_neg * log_probability(mask)
            - lambda_pos * log_probability(1 - mask)
            + mask.mean()
        )


def trained_network(
    examples: Sequence[Example], n_items: int, seed: int, lambda_pos: float, lambda_neg: float
) -> MaskNetwork:
    import torch

    random = np.random.default_rng(seed)
    batches = min(max(-(-len(examples) // _BATCH), _LEAST_BATCHES), len(examples))
    with _one_thread(), torch.enable_grad():
        network = MaskNetwork(n_items, random)
        optimiser = torch.optim.Adam(network.parameters.values(), _RATE, fused=True)
        for _ in range(_EPOCHS):
            for rows in np.array_split(random.permutation(len(examples)), batches):
                batch = [examples[n] for n in rows]
                optimiser.zero_grad()
                network.loss(batch, lambda_pos, lambda_neg).backward()
                optimiser.step()
    return network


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
class _Learnt:
    examples: list[Example]
    # The trained networks, by the two weights of the loss.
    networks: dict[tuple[float, ...], MaskNetwork] = field(default_factory=dict)


# For each probe, by the length of the list whose lead is explained, or by None for the score.
_LEARNT: WeakKeyDictionary[Probe, dict[int | None, _Learnt]] = WeakKeyDictionary()
# Threads that explain other users wait for the network, and do not each train it.
_ONE_AT_A_TIME = threading.Lock()


def lxr(case: Case, lambda_pos: float = 1, lambda_neg: float = 1) -> Ranking:
    """Rank by the item's mask, less the mask of `instead_of` if there is one."""
    with _ONE_AT_A_TIME:
        network = _network(case, lambda_pos, lambda_neg)
        mask = network.mask(case.history, case.item)
        if case.instead_of is not None:
            mask = mask - network.mask(case.history, case.instead_of)
    return Ranking.by_weight(case, mask)


def _network(case: Case, *lambdas: float) -> MaskNetwork:
    by_task, task = (
        _LEARNT.setdefault(case.probe, {}),
        case.list_length if case.about_lead else None,
    )
    if task not in by_task:
        by_task[task] = _Learnt(_examples(case))
    learnt = by_task[task]
    if lambdas not in learnt.networks:
        seed, n_items = derive_seed("lxr", case.model.settings["seed"]), case.model.ratings.n_items
        learnt.networks[lambdas] = trained_network(learnt.examples, n_items, seed, *lambdas)
    return learnt.networks[lambdas]


def _examples(case: Case) -> list[Example]:
    ratings, examples = case.model.ratings, []
    lengths = np.diff(ratings.user_starts)
    users = np.flatnonzero((lengths > 0) & (lengths < ratings.n_items))
    random = random_stream("lxr users", case.model.settings["seed"])
    for user in random.permutation(users)[:_MOST_USERS].tolist():
        each = replace(case, user=user, asked=None, instead_of=None)
        effects = estimated_falls(each, *each.contrast)
        examples.append(Example(each.history, each.item, effects / (np.abs(effects).sum() or 1)))
    return examples


METHOD = Method(
    "lxr",
    one_by_one(lxr),
    label="LXR",
    origin="published",
    colour="#661100",
    marker="D",
    grid={
        "lambda_pos": values_to_try([1, 10], _WEIGHT),
        "lambda_neg": values_to_try([1, 5], _WEIGHT),
    },
    needs=NEEDS,
    masks_suffice=True,
    needs_torch=True,
    explains_score=True,
)
