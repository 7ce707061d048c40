"""One epoch of Surprise's SGD for thousands of replicas, as a Triton kernel.

Each program owns a block of replicas and visits every rating in Surprise's order. Replicas share
no arithmetic, so a result depends neither on its place nor on the others.

Triton orders a store and a later load only across a barrier. No user rates an item twice, so one
barrier after each user is enough for that, and within a user item rows can be loaded ahead.
"""

# Triton reads annotations as the types of a kernel's arguments, and has none for a tensor.
# mypy: ignore-errors

import triton
import triton.language as tl

# Ratings whose rows are fetched together; `items` and `values` are padded by as many.
AT_ONCE = tl.constexpr(4)
# A warp loads this many floats at once, in 16 bytes for each of its threads.
_WARP_FLOATS = 128
_NARROWEST = 16


def kernel_shape(factors: int) -> dict[str, int]:
    """The launch options. They decide the rounding, so they depend on the factors alone."""
    width = max(1 << (factors - 1).bit_length(), _NARROWEST)
    block, warps = max(_WARP_FLOATS // width, 1), max(width // (2 * _WARP_FLOATS), 1)
    return {
        "BLOCK": block,
        "WIDTH": width,
        "num_warps": warps,
        "num_stages": 1,
        # Left out, it would follow an environment variable and Triton's default.
        "enable_fp_fusion": True,
    }


@triton.jit
def run_epoch(
    p,
    q,
    b_u,
    b_i,
    means,
    user_starts,
    items,
    values,
    removed,
    removed_starts,
    n_users,
    n_items,
    learning_rate,
    regularisation,
    BLOCK: tl.constexpr,
    WIDTH: tl.constexpr,
    BIASED: tl.constexpr,
):
    """`p` and `q` are (programs, rows, BLOCK, WIDTH), and the biases (programs, rows, BLOCK).

    `removed` lists each replica's removed visits in ascending order, and then a -1.
    """
    program = tl.program_id(0).to(tl.int64)
    replica = tl.arange(0, BLOCK)[:, None]
    row = replica * WIDTH + tl.arange(0, WIDTH)[None, :]
    p += program * n_users * (BLOCK * WIDTH)
    q += program * n_items * (BLOCK * WIDTH)
    b_u += program * n_users * BLOCK
    b_i += program * n_items * BLOCK
    mean = tl.load(means + program * BLOCK + replica)
    cursor = tl.load(removed_starts + program * BLOCK + replica)
    next_removed = tl.load(removed + cursor)
    for user in range(n_users):
        end = tl.load(user_starts + user + 1)
        p_u = tl.load(p + row)
        user_bias = tl.load(b_u + replica)
        for first in range(tl.load(user_starts + user), end, AT_ONCE):
            # An update waits for the one before it, but these loads wait for memory side by side.
            fetched = ()
            for ahead in tl.static_range(AT_ONCE):
                item = tl.load(items + first + ahead).to(tl.int64)
                q_i = tl.load(q + item * (BLOCK * WIDTH) + row)
                item_bias = tl.load(b_i + item * BLOCK + replica) if BIASED else user_bias
                fetched = fetched + ((item, tl.load(values + first + ahead), q_i, item_bias),)  # noqa: RUF005
            # Without this, the compiler moves each load down to its use.
            tl.debug_barrier()
            for ahead in tl.static_range(AT_ONCE):
                item, value, q_i, item_bias = fetched[ahead]
                is_own = first + ahead < end
                is_removed = (next_removed == first + ahead) & is_own
                cursor += is_removed.to(cursor.dtype)
                next_removed = tl.load(removed + cursor, mask=is_removed, other=next_removed)
                # A rate of 0 leaves every parameter exactly as it is.
                rate = tl.where(is_own & ~is_removed, learning_rate, 0.0)
                error = value - tl.sum(p_u * q_i, axis=1, keep_dims=True)
                if BIASED:
                    error -= mean + user_bias + item_bias
                step, decay = rate * error, rate * regularisation
                if BIASED:
                    user_bias += step - decay * user_bias
                    item_bias += step - decay * item_bias
                    tl.store(b_i + item * BLOCK + replica, item_bias, mask=is_own)
                new_q = q_i + (step * p_u - decay * q_i)
                tl.store(q + item * (BLOCK * WIDTH) + row, new_q, mask=is_own)
                p_u += step * q_i - decay * p_u
        tl.store(p + row, p_u)
        if BIASED:
            tl.store(b_u + replica, user_bias)
        p += BLOCK * WIDTH
        b_u += BLOCK
        tl.debug_barrier()
