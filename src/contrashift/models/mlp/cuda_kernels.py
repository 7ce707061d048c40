"""One training step of the MLP as two Triton kernels, for any number of replicas.

A program owns one replica and sums in a fixed order, so a result depends neither on the size of
the group nor on the replica's place in it, and torch's TF32 and autocast settings do not reach it.

D and H are the padded hidden widths, and T the ratings or rows that a program takes at once.
`table` and `layers` are laid out as on the CPU, and `kept` is 0 at a removed rating's place in the
visiting order. Replicas with one seed share their batches, whose lists start at their `offsets`.
"""

# Triton reads annotations as the types of a kernel's arguments, and has none for a tensor.
# mypy: ignore-errors

from typing import NamedTuple

import triton
import triton.language as tl


class Shape(NamedTuple):
    """How the kernels divide their work. It decides the rounding, so no group's size enters it."""

    ratings_at_once: int
    layer_warps: int
    rows_at_once: int
    row_warps: int
    # Three TF32 products on the tensor cores come close to one in single precision.
    products: str = "tf32x3"

    def options(self, d: int, h: int, horizon: int) -> tuple[dict, dict]:
        """The keywords of `through_layers` and of `update_rows`."""
        both = {"D": d, "H": h, "HORIZON": horizon, "PRODUCTS": self.products, "num_stages": 1}
        # Left out, it would follow an environment variable and Triton's default.
        both["enable_fp_fusion"] = True
        return (
            both | {"T": self.ratings_at_once, "num_warps": self.layer_warps},
            both | {"T": self.rows_at_once, "num_warps": self.row_warps},
        )


# By D, the fastest first. A card takes the first that fits its shared memory.
SHAPES = {
    16: [Shape(32, 2, 16, 1)],
    32: [Shape(32, 2, 16, 1)],
    64: [Shape(32, 4, 16, 2)],
    128: [Shape(32, 8, 32, 8), Shape(16, 8, 16, 8, "ieee")],
}


@triton.jit
def _unit(z, SMOOTH: tl.constexpr):
    """The activation and its slope."""
    if SMOOTH:
        t = tl.minimum(tl.maximum(z * 0.5, -1.0), 1.0)
        output, slope = z * (0.5 + t * (0.75 - 0.25 * (t * t))), 0.5 + t * (1.5 - t * t)
    else:
        output, slope = tl.maximum(z, 0.0), tl.where(z > 0, 1.0, 0.0)
    return output, slope


@triton.jit
def _adam(at, stride, gradient, terms):
    """One step of Adam for the parameters `at`, whose two moments lie `stride` apart."""
    m = 0.9 * tl.load(at + stride) + 0.1 * gradient
    v = 0.999 * tl.load(at + 2 * stride) + 0.001 * gradient * gradient
    tl.store(at, tl.load(at) - m * tl.load(terms) / (tl.sqrt(v) + tl.load(terms + 1)))
    tl.store(at + stride, m)
    tl.store(at + 2 * stride, v)


@triton.jit(do_not_specialize=["first", "size", "step"])
def through_layers(
    table, layers, back, losses, kept, offsets, pairs, values, terms,
    n_rows, n_ratings, batch_size, first, size, step,
    D: tl.constexpr, H: tl.constexpr, T: tl.constexpr, HORIZON: tl.constexpr,
    SMOOTH: tl.constexpr, PRODUCTS: tl.constexpr,
):  # fmt: skip
    """Take one batch forward and back, and update all that lies above the first layer's weights.

    Each rating's gradient at the first layer is left in `back`, and its squared error in `losses`.
    """
    SIZE: tl.constexpr = 2 * D * D + D * H + D + 2 * H + 16
    replica = tl.program_id(0).to(tl.int64)
    table += replica * n_rows * (3 * D)
    layers += replica * (3 * SIZE)
    back += replica * batch_size * D
    kept += replica * n_ratings
    own = tl.load(offsets + replica)
    pairs, values = pairs + own, values + own
    d, h, t = tl.arange(0, D), tl.arange(0, H), tl.arange(0, T)
    at_w_p = layers + d[:, None] * D + d[None, :]
    at_b_1 = layers + 2 * D * D
    at_w_2 = at_b_1 + D + d[:, None] * H + h[None, :]
    at_b_2 = at_b_1 + D + D * H
    at_w_3, at_b_3 = at_b_2 + H, at_b_2 + 2 * H
    w_2 = tl.load(at_w_2)
    if D <= 32:
        w_p, w_q = tl.load(at_w_p), tl.load(at_w_p + D * D)
    b_1, b_2, w_3 = tl.load(at_b_1 + d), tl.load(at_b_2 + h), tl.load(at_w_3 + h)
    b_3 = tl.load(at_b_3)
    of_w_2, of_b_1 = tl.zeros((D, H), tl.float32), tl.zeros((T, D), tl.float32)
    of_b_2, of_w_3 = tl.zeros((T, H), tl.float32), tl.zeros((T, H), tl.float32)
    of_b_3, squares = tl.zeros((T,), tl.float32), tl.zeros((T,), tl.float32)
    for start in range(0, size, T):
        inside, place = start + t < size, first + start + t
        user = tl.load(pairs + 2 * place, mask=inside, other=0)
        item = tl.load(pairs + 2 * place + 1, mask=inside, other=0)
        at_p, at_q = table + user[:, None] * (3 * D), table + item[:, None] * (3 * D)
        if D <= 32:
            z_1 = tl.dot(tl.load(at_p + d[None, :]), w_p, input_precision=PRODUCTS)
            z_1 = tl.dot(tl.load(at_q + d[None, :]), w_q, z_1, input_precision=PRODUCTS)
        else:
            # Whole, these weights would not fit in shared memory.
            z_1 = tl.zeros((T, D), tl.float32)
            for k in range(0, 2 * D, 32):
                some = k + tl.arange(0, 32)
                inputs = tl.load(tl.where(k < D, at_p, at_q - D) + some[None, :])
                w = tl.load(layers + some[:, None] * D + d[None, :])
                z_1 = tl.dot(inputs, w, z_1, input_precision=PRODUCTS)
        h_1, slope_1 = _unit(z_1 + b_1[None, :], SMOOTH)
        h_2, slope_2 = _unit(tl.dot(h_1, w_2, input_precision=PRODUCTS) + b_2[None, :], SMOOTH)
        error = tl.sum(h_2 * w_3[None, :], axis=1) + b_3 - tl.load(values + place, inside, 0.0)
        error = tl.where(tl.load(kept + place, inside, 0) != 0, error, 0.0)
        squares += error * error
        at_score = error * (2.0 / size)
        at_2 = at_score[:, None] * w_3[None, :] * slope_2
        at_1 = tl.dot(at_2, tl.trans(w_2), input_precision=PRODUCTS) * slope_1
        tl.store(back + (start + t)[:, None] * D + d[None, :], at_1, mask=inside[:, None])
        of_w_2 = tl.dot(tl.trans(h_1), at_2, of_w_2, input_precision=PRODUCTS)
        of_b_1 += at_1
        of_b_2 += at_2
        of_w_3 += at_score[:, None] * h_2
        of_b_3 += at_score
    tl.debug_barrier()
    terms += step * (2 * HORIZON)
    _adam(at_w_2, SIZE, of_w_2, terms)
    _adam(at_b_1 + d, SIZE, tl.sum(of_b_1, axis=0), terms)
    _adam(at_b_2 + h, SIZE, tl.sum(of_b_2, axis=0), terms)
    _adam(at_w_3 + h, SIZE, tl.sum(of_w_3, axis=0), terms)
    lanes = tl.arange(0, 16)
    _adam(at_b_3 + lanes, SIZE, tl.where(lanes == 0, tl.sum(of_b_3), 0.0), terms)
    tl.store(losses + replica, tl.load(losses + replica) + tl.sum(squares).to(tl.float64))


@triton.jit(do_not_specialize=["part", "step"])
def update_rows(
    table, layers, back, offsets, starts, rows, waits, firsts, places, terms, decays,
    n_rows, batch_size, part, step,
    D: tl.constexpr, H: tl.constexpr, T: tl.constexpr, HORIZON: tl.constexpr,
    IN_BATCH: tl.constexpr, PRODUCTS: tl.constexpr,
):  # fmt: skip
    """Update a batch's users or items as far as their next batch, and their first-layer weights.

    Without `IN_BATCH`, the rows only take Adam's steps without a gradient (see `adam.py`).
    """
    SIZE: tl.constexpr = 2 * D * D + D * H + D + 2 * H + 16
    replica, side = tl.program_id(0).to(tl.int64), tl.program_id(1)
    table += replica * n_rows * (3 * D)
    back += replica * batch_size * D
    terms += step * (2 * HORIZON)
    own = tl.load(offsets + replica)
    starts, rows, waits = starts + own, rows + own, waits + own
    firsts, places = firsts + own, places + own
    d, t = tl.arange(0, D), tl.arange(0, T)
    at_w = layers + replica * (3 * SIZE) + side * (D * D) + d[:, None] * D + d[None, :]
    w, of_w = tl.load(at_w), tl.zeros((D, D), tl.float32)
    end = tl.load(starts + part + side + 1)
    for start in range(tl.load(starts + part + side), end, T):
        slot = start + t
        inside = slot < end
        at = table + tl.load(rows + slot, inside, 0)[:, None] * (3 * D) + d[None, :]
        wait = tl.load(waits + slot, inside, 1)
        row, m, v = tl.load(at), 0.9 * tl.load(at + D), 0.999 * tl.load(at + 2 * D)
        if IN_BATCH:
            first = tl.load(firsts + slot, inside, 0)
            count = tl.load(firsts + slot + 1, inside, 0) - first
            summed = tl.zeros((T, D), tl.float32)
            for k in range(tl.max(count)):
                place = tl.load(places + first + k, k < count, 0)
                summed += tl.load(back + place[:, None] * D + d[None, :], (k < count)[:, None], 0.0)
            of_w = tl.dot(tl.trans(row), summed, of_w, input_precision=PRODUCTS)
            gradient = tl.dot(summed, tl.trans(w), input_precision=PRODUCTS)
            m += 0.1 * gradient
            v += 0.001 * gradient * gradient
        root, reach = tl.sqrt(v), tl.zeros((T, D), tl.float32)
        # Division is slow, so two terms share one.
        for k in range(0, tl.minimum(tl.max(wait), HORIZON), 2):
            gain_a = tl.where(k < wait, tl.load(terms + 2 * k), 0.0)[:, None]
            gain_b = tl.where(k + 1 < wait, tl.load(terms + 2 * k + 2), 0.0)[:, None]
            a, b = root + tl.load(terms + 2 * k + 1), root + tl.load(terms + 2 * k + 3)
            reach += (gain_a * b + gain_b * a) / (a * b)
        tl.debug_barrier()
        tl.store(at, row - m * reach, inside[:, None])
        tl.store(at + D, m * tl.load(decays + 2 * wait - 2)[:, None], inside[:, None])
        tl.store(at + 2 * D, v * tl.load(decays + 2 * wait - 1)[:, None], inside[:, None])
    if IN_BATCH:
        _adam(at_w, SIZE, of_w, terms)
