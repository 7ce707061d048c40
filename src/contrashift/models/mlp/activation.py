"""The hidden units of the two recipes: ReLU, and GELU with a cubic in place of the normal's Φ.

With `t = clip(z / 2, −1, 1)`, a smooth unit is `z · (1/2 + 3t/4 − t³/4)`. That is ReLU beyond ±2,
has a continuous slope, and costs a few multiplications. Both units are 0 at 0.
"""

from typing import Any

import numpy as np

from contrashift.arrays import Floats

BEND = 2.0


def smooth_gate(t: Any) -> Any:
    """Plain arithmetic, like `smooth_slope`, so that arrays, tensors and kernels share it."""
    return 0.5 + t * (0.75 - 0.25 * (t * t))


def smooth_slope(t: Any) -> Any:
    return 0.5 + t * (1.5 - t * t)


def activated(z: Any, smooth: bool) -> Any:
    """Of an array or a torch tensor."""
    return z * smooth_gate((z / BEND).clip(-1, 1)) if smooth else z.clip(0)


def slopes(z: Floats, smooth: bool) -> Floats:
    return smooth_slope(np.clip(z / BEND, -1, 1)) if smooth else (z > 0).astype(z.dtype)
