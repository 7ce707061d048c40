"""What readers see in place of the tables' keys. An unknown key is shown as it is."""

from collections.abc import Iterable, Mapping
from typing import Any

from contrashift.explain.method import LINEARISED
from contrashift.explain.registry import built_in_method, split_name
from contrashift.models.registry import families

CONTROLS = {
    "nothing_removed": "Nothing removed",
    "placebo": "Placebo",
    "own_subset": "The user's own subset",
    "new_seed": "New seed",
}

_DATASETS = {
    "ml-100k": "ML-100k",
    "ml-100k-clicks": "ML-100k as clicks",
    "ml-1m": "ML-1M",
    "ml-10m": "ML-10M",
    "netflix": "Netflix",
    "netflix-600k": "Netflix 600k cut",
    "netflix-sample": "Netflix excerpt",
    "planted": "Planted (synthetic)",
    "planted-tensor": "Planted tensor (synthetic)",
    "lastfm-2k": "Last.fm",
    "depaulmovie": "DePaulMovie",
}


def method_label(method: str, recorded: object = None, mark_ours: bool = True) -> str:
    """The label of an explainer. `recorded` is the one that a run noted for it."""
    name = split_name(method)
    known = built_in_method(method)
    if not known and isinstance(recorded, str):
        return recorded
    label = name.label(known.label if known else name.plain)
    if mark_ours and known and known.origin == "ours":
        return f"{label} (ours{known.origin_note})"
    return label + LINEARISED if str(recorded).endswith(LINEARISED) else label


def shared_label(labels: Iterable[str]) -> str:
    """One label for a method that has these labels in several studies."""
    shortest, *others = sorted(set(labels), key=len)
    return (
        f"{shortest} (linearised on some models)" if shortest + LINEARISED in others else shortest
    )


def dataset_label(dataset: str) -> str:
    return _DATASETS.get(dataset, dataset)


def model_label(model: str) -> str:
    return families()[model].labels[model] if model in families() else model


def study_label(study: Mapping[str, Any], separator: str = ", ") -> str:
    parts = [model_label(study["model"])]
    parts += [f"{study['factors']} factors"] if study.get("factors") else []
    parts += [f"seed {study['seed']}"] if study.get("seed") else []
    seeds = study.get("judge_seeds")
    parts += [f"judged by {seeds} other seed{'s' * (seeds > 1)}"] if seeds else []
    parts += ["masking only"] if study.get("masking_only") else []
    parts += ["as printed"] if study.get("as_printed") else []
    parts += ["wide"] if study.get("shares_retrainings") else []
    parts += [f"top {study['list_length']}"] if study.get("list_length", 1) > 1 else []
    return f"{dataset_label(study['dataset'])}{separator}{', '.join(parts)}"


def size_label(size: Mapping[str, Any], times: str = "×") -> str:
    """The size of a study. M_contra counts the users whose recommendation some subset changed."""
    counted = size["users"] - size["users_left_out"]
    label = f"{size['users']} users ({counted} in M_contra) {times} {size['subsets']} subsets"
    count = size.get("replicates", 1)
    return f"{label} {times} {count} replicates" if count > 1 else label
