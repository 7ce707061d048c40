"""The words for completions, their errors and data sets, in the claims and the figures."""

from collections.abc import Sequence

from contrashift.report.names import dataset_label

_COMPLETIONS = {
    "sc": "SC",
    "uc": "UC",
    "svd": "SVD",
    "svd-biased": "SVD with biases",
    "puresvd": "PureSVD",
    "baseline": "Bias baseline",
    "sc-svd": "SC + SVD (beyond the paper)",
    "centred-svd": "Centred SVD (beyond the paper)",
}
_METRICS = {
    "m_contra": "M_contra",
    "m_contra_literal": "M_contra (literal)",
    "counterfactual": "Counterfactual",
    "masked": "Masked",
}
ERRORS = {"rmse": "RMSE", "mae": "MAE", "max_error": "Maximum error"}


def completion_label(method: str) -> str:
    return _COMPLETIONS.get(method, method)


def metric_label(metric: str) -> str:
    return _METRICS.get(metric, metric)


def data_in_words(datasets: Sequence[str]) -> str:
    """The data sets spelt out, for a reader who has not met their short labels."""
    parts = [name for name in datasets if name.startswith("netflix-")]
    names = [dataset_label(n).replace("ML-", "MovieLens-") for n in datasets if n not in parts]
    return listed([*names, "part of Netflix"] if parts else names)


def listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)
