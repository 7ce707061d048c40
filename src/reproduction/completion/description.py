"""Table 1, and whether a data set meets the theorems' premise."""

import numpy as np
import pandas as pd

from contrashift.completion.determined import components
from contrashift.completion.support import unsupported_entry
from contrashift.completion.tensor import Tensor


def describe_matrix(matrix: Tensor) -> pd.DataFrame:
    users, items = matrix.shape
    row = {
        "users": users,
        "items": items,
        "ratings": len(matrix),
        "sparsity": 100 * (1 - len(matrix) / (users * items)),
        "min": matrix.values.min(),
        "max": matrix.values.max(),
        "components": len(np.unique(np.concatenate(components(matrix)))),
        "fully_supported": unsupported_entry(matrix) is None,
    }
    return pd.DataFrame([row])
