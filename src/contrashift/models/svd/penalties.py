"""SVD's regularisers, of which a model fitted by Surprise can have four."""

from typing import Literal

import numpy as np

from contrashift.arrays import Floats
from contrashift.models.svd.model import Svd


def penalties(model: Svd, side: Literal["user", "item"]) -> Floats:
    """`λ` for each entry of a user's or an item's row: its factors, and then its bias if any."""
    given, usual = model.settings.regularisers or {}, model.settings.regularisation
    factor, bias = ("p", "b_u") if side == "user" else ("q", "b_i")
    names = [factor] * model.settings.factors + [bias] * model.biased
    return np.array([given.get(name, usual) for name in names], dtype=float)
