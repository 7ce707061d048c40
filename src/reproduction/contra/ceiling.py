"""How high M_contra can go, estimated by choosing explanations from the outcomes themselves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from contrashift.arrays import Floats
from contrashift.evaluation.design import Indicator
from contrashift.evaluation.metrics import Trials, m_contra
from contrashift.evaluation.statistics import bootstrap_mean
from contrashift.evaluation.study import Study
from contrashift.seeds import random_stream

_SPLITS = 20


def ceiling(study: Study) -> Iterator[dict[str, Any]]:
    """The rows of ceiling.csv, in percent, over the users whom M_contra counts."""
    sizes, indicator = study.design.sizes, study.design.indicator
    for name, estimate in (("held_out_half", held_out_half), ("in_sample", in_sample)):
        values = 100 * np.array([estimate(t, sizes, indicator) for t in study.trials])
        for size, column in zip(sizes, values.T, strict=True):
            yield {
                "estimate": name,
                "size": size,
                **bootstrap_mean(column),
                "users": len(column),
                "subsets": len(study.subsets[0]),
                "users_left_out": int(np.isnan(column).sum()),
            }


def in_sample(trials: Trials, sizes: Sequence[int], indicator: Indicator = "count") -> Floats:
    """An upper bound on M_contra for these subsets. With the count indicator it is attained."""
    if not trials.changed.any():
        return np.full(len(sizes), np.nan)
    shares = np.sort(trials.removed[trials.changed].mean(axis=0))[::-1]
    hits = np.array([shares[:size].sum() for size in sizes])
    return (hits if indicator == "count" else np.minimum(hits, 1)) / np.array(sizes)


def held_out_half(trials: Trials, sizes: Sequence[int], indicator: Indicator = "count") -> Floats:
    """Choose on half of the subsets and score on the others; the mean over many such splits."""
    stream, scores = random_stream("ceiling"), []
    for _ in range(_SPLITS):
        rows = np.array_split(stream.permutation(len(trials.changed)), 2)
        halves = [Trials(trials.removed[half], trials.changed[half]) for half in rows]
        for choosing, scoring in (halves, halves[::-1]):
            if scoring.changed.any() and len(choosing.changed):
                ties = stream.random(len(trials.removed[0]))
                order = np.lexsort((ties, -_association(choosing)))
                scores.append([m_contra(scoring, order[:size], indicator) for size in sizes])
    return np.mean(scores, axis=0) if scores else np.full(len(sizes), np.nan)


def _association(trials: Trials) -> Floats:
    """The covariance of each removal with a change, scaled to whole numbers so that ties tie."""
    return (len(trials.changed) * trials.changed - trials.changed.sum()) @ trials.removed
