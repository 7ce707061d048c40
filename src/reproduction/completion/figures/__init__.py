"""Figures 1 to 7: which a run has, what draws each, and what the page says under it."""

from collections.abc import Iterator

from contrashift.report.names import dataset_label
from reproduction.catalogue import Contents, Entry

_DRAW = "reproduction.completion.figures.drawing"
_FIRST_ERROR_FIGURE = {"ml-100k": 1, "ml-1m": 3, "ml-10m": 5}
_ERRORS = {
    "rmse": "Error on held-out ratings against the training fraction.",
    "mae": "Mean absolute error against the training fraction.",
}
_SHIFT = "Other users whose top-N list changes. The table shift_users has every user tried."


def entries(contents: Contents) -> Iterator[tuple[str, Entry]]:
    for dataset in contents.completed:
        first = _FIRST_ERROR_FIGURE.get(dataset)
        for later, (metric, caption) in enumerate(_ERRORS.items()):
            number = f"Figure {first + later}" if first else "As Figures 1 to 6"
            title = f"{number}: {dataset_label(dataset)}, {metric.upper()}"
            drawing = (f"{_DRAW}:errors", [dataset, metric], "completion")
            yield (
                f"completion_{metric}_{dataset}",
                Entry("completion", title, caption, "completion", *drawing),
            )
    for dataset in contents.shifted:
        number = "Figure 7" if dataset == "ml-1m" else "As Figure 7"
        title = f"{number}: {dataset_label(dataset)}, one user shifts"
        drawing = (f"{_DRAW}:shift_one", [dataset], "completion")
        yield f"shift_one_{dataset}", Entry("completion", title, _SHIFT, "shift", *drawing)
