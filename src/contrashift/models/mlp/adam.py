"""Dense Adam, with the steps that an embedding spends outside every batch taken in one go.

Without a gradient the moments only decay, so k steps after step t a parameter falls by

    m · gain[k] / (√v + guard[k])

with the moments m and v of step t, `gain[k] = rateₜ₊ₖ · β₁ᵏ · c / (1 − β₁ᵗ⁺ᵏ)`, `guard[k] = ε · c`
and `c = √((1 − β₂ᵗ⁺ᵏ) / β₂ᵏ)`. This is `torch.optim.Adam` with its terms regrouped.
"""

from typing import Any, NamedTuple

import numpy as np

from contrashift.arrays import Floats
from contrashift.kernels.compiled import inlined
from contrashift.kernels.simd import (
    absolute,
    element,
    load,
    multiply_add,
    square_root,
    store,
    where_positive,
)
from contrashift.models.mlp import MlpSettings
from contrashift.models.mlp.blocks import LANES

# As in `torch.optim.Adam`.
BETA_1, BETA_2 = 0.9, 0.999


class Adam(NamedTuple):
    """Tables by step of the training, and by number of steps without a gradient."""

    rates: Floats
    corrections: Floats
    decay_1: Floats
    decay_2: Floats
    # `1 / √β₂ᵏ`, for every k whose term can still change the sum.
    stretches: Floats
    # Moments below it become 0: denormal numbers are slow on many CPUs.
    floor: Any
    epsilon: float


def adam_tables(settings: MlpSettings, n_ratings: int, dtype: type) -> Adam:
    limits, schedule = np.finfo(dtype), settings.rates(n_ratings)
    steps = len(schedule)
    horizon = int(np.log(limits.eps / 100) / np.log(BETA_1))
    decay_1, decay_2 = _powers(BETA_1, steps + horizon), _powers(BETA_2, steps + horizon)
    corrections = np.sqrt(1 - decay_2[1:])
    tables = (
        np.pad(schedule, (0, horizon)) / (1 - decay_1[1:]),
        corrections,
        np.where(np.arange(len(decay_1)) < horizon, decay_1, 0),
        decay_2,
        1 / np.sqrt(decay_2[:horizon]),
    )
    rates, corrections, decay_1, decay_2, stretches = (table.astype(dtype) for table in tables)  # type: ignore[var-annotated]
    floor = limits.tiny / limits.eps
    return Adam(rates, corrections, decay_1, decay_2, stretches, floor, settings.epsilon)


def _powers(base: float, highest: int) -> Floats:
    """The powers from 0 on, by multiplication: `pow` may round differently on another machine."""
    return np.cumprod(np.concatenate([[1], np.full(highest, base)]))


@inlined
def fill_terms(terms: Floats, adam: Adam, step: int, count: int) -> None:
    """Write `gain[k]` and `guard[k]` in turns, for updates of up to `count` steps from `step`."""
    for k in range(min(count, len(adam.stretches))):
        c = element(adam.corrections, step + k) * element(adam.stretches, k)
        terms[2 * k] = element(adam.rates, step + k) * element(adam.decay_1, k) * c
        terms[2 * k + 1] = adam.epsilon * c


@inlined
def update(state: Any, size: int, gradient: Any, steps: int, adam: Adam, terms: Floats) -> None:
    """Take one step with `gradient`, and then `steps − 1` without one.

    `state` and `gradient` are `(array, offset)`. The state is `size` parameters, their m, their v.
    """
    values, at = state
    gradients, gradient_at = gradient
    count = min(steps, len(adam.stretches))
    decay_1, decay_2 = element(adam.decay_1, steps - 1), element(adam.decay_2, steps - 1)
    for j in range(0, size, LANES):
        g = load(gradients, gradient_at + j, LANES)
        m = multiply_add(BETA_1, load(values, at + size + j, LANES), g * (1 - BETA_1))
        v = multiply_add(BETA_2, load(values, at + 2 * size + j, LANES), g * g * (1 - BETA_2))
        store(values, at + j, load(values, at + j, LANES) - m * _reach(v, terms, count))
        m, v = m * decay_1, v * decay_2
        store(values, at + size + j, where_positive(absolute(m) - adam.floor, m))
        store(values, at + 2 * size + j, where_positive(v - adam.floor, v))


@inlined
def _reach(v: Any, terms: Floats, count: int) -> Any:
    """`Σ gain[k] / (√v + guard[k])`. Division is slow, so two terms share one."""
    root = square_root(v)
    if count & 1:
        reach = element(terms, 2 * count - 2) / (root + element(terms, 2 * count - 1))
    else:
        reach = root * 0
    for pair in range(count >> 1):
        first, second = root + element(terms, 4 * pair + 1), root + element(terms, 4 * pair + 3)
        above = multiply_add(element(terms, 4 * pair), second, element(terms, 4 * pair + 2) * first)
        reach = reach + above / (first * second)
    return reach
