"""Where the kernels keep a network's layers: one flat, padded array."""

from typing import NamedTuple

import numpy as np

from contrashift.arrays import Floats
from contrashift.kernels.compiled import inlined
from contrashift.models.mlp.blocks import LANES, padded, padded_size
from contrashift.models.mlp.network import Network


class Layers(NamedTuple):
    """Flat views of the layers, or of anything shaped like them. `w_1` is `w_p`, then `w_q`."""

    w_1: Floats
    b_1: Floats
    w_2: Floats
    b_2: Floats
    w_3: Floats
    b_3: Floats


def padded_widths(network: Network) -> tuple[int, int]:
    """A padded unit has no weights, so it stays at 0 and never learns."""
    d, h = network.w_2.shape
    return padded_size(d), padded_size(h)


def pack_layers(network: Network, dtype: type) -> Floats:
    parts = zip(network[2:], _padded_shapes(network), strict=True)
    flat = np.concatenate([padded(array, shape, dtype).ravel() for array, shape in parts])
    return padded(flat, flat.shape, dtype)


def unpack_layers(flat: Floats, like: Network) -> list[Floats]:
    """The fields of a `Network` after `p` and `q`, as views without the padding."""
    shapes = _padded_shapes(like)
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
    return [
        part.reshape(shape)[tuple(map(slice, array.shape))]
        for part, shape, array in zip(parts, shapes, like[2:], strict=True)
    ]


def _padded_shapes(network: Network) -> list[tuple[int, ...]]:
    d, h = padded_widths(network)
    return [(d, d), (d, d), (d,), (d, h), (h,), (h,), (LANES,)]


@inlined
def layers_of(flat: Floats, d: int, h: int) -> Layers:
    b_1 = 2 * d * d
    w_2 = b_1 + d
    b_2 = w_2 + d * h
    return Layers(flat, flat[b_1:], flat[w_2:], flat[b_2:], flat[b_2 + h :], flat[b_2 + 2 * h :])
