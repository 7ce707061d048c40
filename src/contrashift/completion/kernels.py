"""The compiled passes over the known entries. Unsigned indices spare a test for negative ones."""

import numpy as np

from contrashift.arrays import Floats, Ints
from contrashift.kernels.compiled import kernel


@kernel
def count_numbers(numbers: Ints, size: int) -> Ints:
    """`np.bincount`, without its 64-bit copy of the input."""
    counts = np.zeros(size, np.int64)
    for number in numbers:
        counts[np.uint32(number)] += 1
    return counts


@kernel
def group_entries(
    groups: Ints, starts: Ints, numbers: Ints, values: Floats, column: Ints, grouped: Floats
) -> None:
    """Counting sort by `groups`, of `numbers` into `column` and `values` into `grouped`."""
    free = starts.astype(np.uint64)
    for entry in range(len(groups)):
        place = free[np.uint32(groups[entry])]
        free[np.uint32(groups[entry])] = place + np.uint64(1)
        column[place], grouped[place] = numbers[entry], values[entry]


@kernel
def subtract_shifts(values: Floats, shifts: Floats, numbers: Ints) -> None:
    for entry in range(len(values)):
        values[entry] -= shifts[np.uint32(numbers[entry])]


def _centre_groups(
    starts: Ints, columns: Ints, values: Floats, shifts: Floats, means: Floats, scratch: Floats
) -> Floats:
    """Subtract `shifts` from `values`, centre each group, and sum what is left by subtensor.

    Entries are sorted by group. `columns` has a row for each other family, and gives each entry's
    place in `shifts`. Empty `values` stand for zeros. The groups' means are left in `means`.
    """
    sums = np.zeros(len(shifts))
    for group in range(len(means)):
        start, end = starts[group], starts[group + 1]
        left = scratch[: end - start]
        column = columns[0, start:end]
        total = 0.0
        for entry in range(len(left)):
            left[entry] = value = -shifts[column[entry]]
            total += value
        for family in range(1, len(columns)):
            column = columns[family, start:end]
            for entry in range(len(left)):
                left[entry] -= shifts[column[entry]]
                total -= shifts[column[entry]]
        given = values[start:end]
        for entry in range(len(given)):
            left[entry] += given[entry]
            total += given[entry]
        means[group] = mean = total / max(len(left), 1)
        for family in range(len(columns)):
            column = columns[family, start:end]
            for entry in range(len(left)):
                sums[column[entry]] += left[entry] - mean
    return sums


centre_groups = kernel(_centre_groups, fastmath={"reassoc"})


@kernel
def label_components(users: Ints, items: Ints, n_users: int, n_items: int) -> Ints:
    """A label for each user, then each item, shared by those that ratings connect (union-find)."""
    parent = np.arange(n_users + n_items)
    for entry in range(len(users)):
        a, b = parent[users[entry]], parent[n_users + items[entry]]
        while a != parent[a]:
            parent[a] = parent[parent[a]]
            a = parent[a]
        while b != parent[b]:
            parent[b] = parent[parent[b]]
            b = parent[b]
        parent[max(a, b)] = parent[users[entry]] = parent[n_users + items[entry]] = min(a, b)
    # A parent is never above its child, so one rising pass reaches every root.
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return parent


@kernel
def pass_bits(bits: Ints, sources: Ints, targets: Ints, size: int) -> Ints:
    """For each target, the union of the bits of the sources that an entry links to it."""
    received = np.zeros(size, np.uint64)
    for entry in range(len(sources)):
        received[np.uint32(targets[entry])] |= bits[np.uint32(sources[entry])]
    return received
