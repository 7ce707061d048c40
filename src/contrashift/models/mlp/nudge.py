"""Contra+ for the MLP (equation 6): k steps of `p_u ← p_u − η ∇ MLP([p_u; q_i])`."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import inlined
from contrashift.models.mlp.blocks import gate_at, sized_kernel, slope_at
from contrashift.models.mlp.model import Mlp
from contrashift.models.mlp.network import BEND


def nudged_embeddings(model: Mlp, users: Ints, items: Ints, steps: int, eta: float) -> Floats:
    """Each user's embedding after the steps. It does not depend on the other users."""
    net = model.network
    p = net.p[users]
    layers = (net.w_p, net.w_2, net.b_2, net.w_3, net.w_2.T.copy(), net.w_p.T.copy())
    scratch = (np.empty_like(net.b_1), np.empty_like(net.b_2), np.empty_like(net.b_1))
    fixed_inputs = model.item_inputs[items] + net.b_1
    _descend(p, fixed_inputs, layers, int(steps), float(eta), net.smooth, scratch)
    return p


@inlined
def _gate_and_slope(z: float, smooth: bool) -> tuple[float, float]:
    """The factor by which the unit multiplies `z`, and the unit's slope."""
    if smooth:
        t = min(max(z / BEND, -1.0), 1.0)
        return gate_at(t), slope_at(t)
    return (1.0, 1.0) if z > 0 else (0.0, 0.0)


@sized_kernel
def _descend(
    p: Floats,
    fixed_inputs: Floats,
    layers: tuple[Floats, ...],
    steps: int,
    eta: float,
    smooth: bool,
    scratch: tuple[Floats, ...],
) -> None:
    w_p, w_2, b_2, w_3, w_2_transposed, w_p_transposed = layers
    z_1, z_2, slope_1 = scratch
    d, h = w_2.shape
    for user in range(len(p)):
        for _ in range(steps):
            for j in range(d):
                z_1[j], slope_1[j] = fixed_inputs[user, j], 0
            for j in range(h):
                z_2[j] = b_2[j]
            for k in range(d):
                p_k = p[user, k]
                for j in range(d):
                    z_1[j] += p_k * w_p[k, j]
            for k in range(d):
                h_k = z_1[k] * _gate_and_slope(z_1[k], smooth)[0]
                if h_k:
                    for j in range(h):
                        z_2[j] += h_k * w_2[k, j]
            for k in range(h):
                slope_k = w_3[k] * _gate_and_slope(z_2[k], smooth)[1]
                if slope_k:
                    for j in range(d):
                        slope_1[j] += slope_k * w_2_transposed[k, j]
            for k in range(d):
                fall = eta * slope_1[k] * _gate_and_slope(z_1[k], smooth)[1]
                if fall:
                    for j in range(d):
                        p[user, j] -= fall * w_p_transposed[k, j]
