"""What a method that explains a score explains when the question is "why X instead of Y"."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.explain.case import Case


def contrast(case: Case) -> tuple[Ints, Floats]:
    """Items and signs: the item's score, less that of `instead_of` if there is one."""
    items = np.array([case.item] if case.instead_of is None else [case.item, case.instead_of])
    return items, np.array([1.0, -1.0])[: len(items)]
