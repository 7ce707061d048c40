"""The Contra+ evaluation of any model and methods, in one process and without Snakemake."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from contrashift import progress
from contrashift.api.benchmark_result import SAVED_FILES, Benchmark
from contrashift.api.inputs import as_ratings
from contrashift.api.keywords import Keywords, documents_keywords, split_keywords
from contrashift.api.output_folder import check_output, claim_folders
from contrashift.api.parallel import thread_count
from contrashift.arguments import check_count
from contrashift.data.ratings import Ratings
from contrashift.data.reading.reader import Source
from contrashift.errors import InputError
from contrashift.evaluation.checks import check_study
from contrashift.evaluation.design import LONGEST_LIST, Design, model_key, replicate_settings
from contrashift.evaluation.further import method_tables
from contrashift.evaluation.judges import Masking
from contrashift.evaluation.replicates import replicate_values
from contrashift.evaluation.steps import Steps
from contrashift.evaluation.store import Store
from contrashift.evaluation.stored_models import stored_with_judge
from contrashift.evaluation.study import Tables
from contrashift.explain.registry import built_in_methods, default_benchmark_methods, split_name
from contrashift.models.fit_check import warn_of_poor_fit
from contrashift.models.own import Fit
from contrashift.models.registry import family_of, named_model, train_model
from contrashift.own_code import is_reference, split_reference
from contrashift.processes import end_workers

Explainer = str | Callable[..., Any]

# The most work that is lost when a run is stopped, for each of the judge's models.
_SAVE_EVERY_SECONDS = 8


@documents_keywords
def benchmark(
    ratings: Ratings | Source,
    model: str | Fit = "svd",
    methods: Sequence[Explainer] | None = None,
    *,
    against: Explainer | None = None,
    users: int = Design.users,
    subsets: int = Design.subsets,
    tuning_users: int = Design.tuning_users,
    replicates: int = 1,
    sizes: Sequence[int] = Design.sizes,
    top: int | Sequence[int] = Design.top,
    min_ratings: int = Design.min_ratings,
    removed_may_return: bool = False,
    allow_noise: bool = False,
    judge_seeds: int = 0,
    masking_only: bool = False,
    name: str | None = None,
    output: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    device: str = "cpu",
    **keywords: Unpack[Keywords],
) -> Benchmark:
    """Tune each method on some users, and score it on others by real retraining.

    `model` is a name, `file.py:fit` or a function, and so is each of `methods`; by default they
    are all the built-in ones and their `NAME-lead`. `name` is the data's, and seeds the draw of
    users and subsets. It defaults to the file's name without its ending. Retrainings are kept in
    the folder `output`, and those already there are reused; `Benchmark.save` writes the tables.

    The table marks the methods that differ significantly from `against`, which is one of them: by
    default `random`, or else the first.

    Each of the `replicates` repeats the study with a new seed, users and subsets. With several,
    the intervals come from their spread. With `device="cuda"`, the SVDs and MLPs train on a GPU.

    With `judge_seeds`, the recommendations and their changes are those of the mean of so many
    models from other seeds, which no method sees. With `masking_only`, the model is fitted once,
    and removed ratings are only hidden from it.
    """
    check_count("replicates", replicates)
    check_count("judge_seeds", judge_seeds, least=0)
    if masking_only and (judge_seeds or replicates > 1):
        raise InputError(
            "`masking_only` fits one model, and `judge_seeds` and `replicates` need several: leave "
            "them out. More `users` give narrower intervals"
        )
    counts: dict[str, Any] = {
        "users": users,
        "subsets": subsets,
        "tuning_users": tuning_users,
        "min_ratings": min_ratings,
    }
    for key, value in counts.items():
        check_count(key, value)
    names, own = _named(default_benchmark_methods() if methods is None else methods)
    reference = None if against is None else _name_among(against, names, own)
    lengths = top if isinstance(top, Iterable) else [top]
    design = Design(
        name_of(ratings) if name is None else name,
        names,
        **counts,
        sizes=_checked_counts("sizes", sizes, min_ratings - 1, "sizes smaller than `min_ratings`"),
        removed_may_return=bool(removed_may_return),
        top=_checked_counts("top", lengths, LONGEST_LIST, f"lengths up to {LONGEST_LIST}"),
        allow_noise=bool(allow_noise),
        judge_seeds=int(judge_seeds),
        masking_only=bool(masking_only),
        as_printed=False,
        explainers=own,
    )
    settings, options = split_keywords(keywords)
    threads, ratings = thread_count(threads), as_ratings(ratings, **options)
    settings = {"seed": 0, "device": device} | settings
    # Refuse unknown methods, too few users and a bad folder before the long work starts.
    design.find_methods()
    design.draw_users(ratings)
    if output is not None:
        check_output(Path(output), SAVED_FILES)
    # Masks are quick, and the next fit need not give the same model, so none are kept.
    kept_in = None if masking_only else output
    if kept_in is not None:
        claim_folders(Path(kept_in))
    if isinstance(model, str) and is_reference(model):
        # However its path is spelt, it is the same model.
        file, function = split_reference(model)
        model = f"{os.path.relpath(file)}:{function}"
    with ExitStack() as stack:
        root = Path(stack.enter_context(TemporaryDirectory()) if kept_in is None else kept_in)
        stack.callback(end_workers)
        studies = [
            _run_study(root, replace(design, replicate=number), model, ratings, settings, threads)
            for number in range(1, replicates + 1)
        ]
    return Benchmark(studies[0] | {"replicates": replicate_values(studies)}, reference)


def _run_study(
    root: Path,
    design: Design,
    model: str | Fit,
    ratings: Ratings,
    settings: dict[str, Any],
    threads: int,
) -> Tables:
    progress.log.info("replicate %d: training the model", design.replicate)
    if design.masking_only:
        trained = train_model(model, ratings, settings, retrainable=False)
        store = Store(root, trained, Masking(trained))
        check_study(design, store)
        return Steps(design, store, root).run()
    name, fixed = named_model(model)
    key = model_key(name, family_of(name, fixed), settings, design.replicate, design.judge_seeds)
    folder, own = design.model_folder(root, key), replicate_settings(settings, design.replicate)
    trained, judge = stored_with_judge(folder, model, ratings, own)
    # Shorter batches would leave each of the judge's models too few retrainings to run in step.
    save_every = _SAVE_EVERY_SECONDS * max(design.judge_seeds, 1)
    store = Store(folder, trained, judge, threads=threads, save_every=save_every)
    steps = Steps(design, store, design.study_folder(root, key))
    if design.replicate > 1:
        return steps.run()
    warn_of_poor_fit(trained)
    check_study(design, store)
    return steps.run() | method_tables(steps, steps.studies)


def name_of(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        return "ratings"
    return Path(source).absolute().name.partition(".")[0] or "ratings"


def _checked_counts(name: str, given: Iterable[int], most: int, wanted: str) -> list[int]:
    """The distinct numbers in order. `wanted` describes what is allowed, for the error."""
    listed = list(given) if isinstance(given, Iterable) else []
    for each in listed:
        check_count(f"each of {name}", each)
    if not listed or max(listed) > most:
        raise InputError(f"{name} must be a list of {wanted}, not {given!r}")
    return sorted(set(map(int, listed)))


def _named(
    methods: Sequence[Explainer], known: dict[str, Explainer] | None = None
) -> tuple[list[str], dict[str, Explainer]]:
    """The methods' names, and the user's own explainers by theirs, with those already `known`."""
    listed = list(methods) if isinstance(methods, Iterable) and not isinstance(methods, str) else []
    if not listed:
        raise InputError(f"methods must be a list such as ['contra', 'accent'], not {methods!r}")
    names, own = [], dict(known or {})
    for method in listed:
        if isinstance(method, str) and not is_reference(method):
            names.append(method)
            continue
        if not (isinstance(method, str) or callable(method)):
            raise InputError(f"a method is a name, file.py:function or a function, not {method!r}")
        plain = split_name(method).plain if isinstance(method, str) else method
        key = _free_name(plain, own)
        own[key] = plain
        names.append(key + split_name(method).suffixes if isinstance(method, str) else key)
    return list(dict.fromkeys(names)), own


def _name_among(method: Explainer, names: list[str], own: dict[str, Explainer]) -> str:
    """The name in the tables of `against`, which may be given as it was among the methods."""
    (name,), _ = _named([method], own)
    if name not in names:
        raise InputError(f"`against` must be one of the methods, {', '.join(names)}; not {name!r}")
    return name


def _free_name(explainer: Explainer, own: dict[str, Explainer]) -> str:
    """The function's name, with a number if a built-in method or another function has it."""
    if isinstance(explainer, str):
        name = split_reference(explainer)[1]
    else:
        name = getattr(explainer, "__name__", "own").strip("<>")
    numbered = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(
        n for n in numbered if n not in built_in_methods() and own.get(n, explainer) == explainer
    )
