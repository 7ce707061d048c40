"""The commands `train`, `recommend` and `explain`."""

import json
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.api.explanation import (
    NOT_RATINGS,
    RATED,
    Explanation,
    Recommendation,
    aligned,
    printable,
    score_text,
)
from contrashift.api.inputs import item_row
from contrashift.api.recommender import Recommender
from contrashift.api.training import train
from contrashift.cli.flags import flag_of, given, training_flags
from contrashift.cli.output import (
    is_many,
    note_unless_ratings,
    print_csv,
    print_lists,
    print_users_json,
    prints_aside,
)
from contrashift.data.ratings import Ratings
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source, to_ratings
from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.own_code import is_reference

_COLUMNS = ("user", "method", "item", "title", "score", "reasons", "sentence")
_VERIFIED_COLUMNS = ("changed", "retrained_item", "retrained_place")
_PROOF_COLUMNS = ("at_least", "proved")


def run_train(arguments: Namespace, options: ReadOptions) -> None:
    _check_replaceable(Path(arguments.output))
    if is_reference(arguments.model or ""):
        raise InputError("your own model cannot be saved: give --model to recommend or explain")
    ratings = to_ratings(read_source(arguments.file, options))
    recommender = train(ratings, **_choices(arguments))
    recommender.save(arguments.output)
    counts = (
        f"{len(ratings):,} {ratings.kind} by {ratings.n_users:,} users of {ratings.n_items:,} items"
    )
    print(f"Trained on {counts}, and saved as {arguments.output}. Use it with --trained.")


def _checked_ratings(arguments: Namespace, options: ReadOptions) -> Ratings:
    """Read the ratings, and refuse a misspelt user before the wait for training."""
    if arguments.trained is not None and (choices := _choices(arguments)):
        raise InputError(f"--trained brings its own settings: leave out {flag_of(min(choices))}")
    ratings = to_ratings(read_source(arguments.file, options), arguments.titles)
    for user in arguments.user or ():
        ratings.user_row(user)
    return ratings


def _recommender(arguments: Namespace, ratings: Ratings) -> Recommender:
    if arguments.trained is not None:
        return Recommender.load(arguments.trained, ratings)
    with prints_aside():
        return train(ratings, **_choices(arguments))


def _choices(arguments: Namespace) -> dict[str, Any]:
    return given(arguments, "model") | training_flags(arguments)


def _check_replaceable(output: Path) -> None:
    """Refuse to overwrite anything but a saved model, such as the user's ratings."""
    if not output.exists():
        return
    try:
        if not output.is_file() or output.stat().st_size:
            formats.MODEL.load(output)
    except (InputError, OSError):
        raise InputError(
            f"{output} exists, and is not a saved model: it is left as it is"
        ) from None


def run_recommend(arguments: Namespace, options: ReadOptions) -> None:
    recommender = _recommender(arguments, _checked_ratings(arguments, options))
    lists = recommender.recommend_many(arguments.user, **given(arguments, "top", "threads"))
    if arguments.json or is_many(arguments):
        note_unless_ratings(recommender.predicts_ratings)
        print_lists(lists, arguments, "score")
    else:
        print(*(_for_a_person(recommender, user, items) for user, items in lists))


def _for_a_person(recommender: Recommender, user: str, items: Sequence[Recommendation]) -> str:
    if not items:
        rated = RATED[recommender.ratings.kind]
        return f"User {printable(user)} has {rated} every item: nothing is left to recommend."
    are_ratings = recommender.predicts_ratings
    rows = [("rank", "item", "score", "title" if any(each.title for each in items) else "")]
    rows += [
        (str(rank), each.item, score_text(each.score, are_ratings), each.title or "")
        for rank, each in enumerate(items, 1)
    ]
    return aligned(rows, "><><") + ("" if are_ratings else f"\n\n{NOT_RATINGS}")


def run_explain(arguments: Namespace, options: ReadOptions) -> None:
    with prints_aside():
        recommender, found = _explanations(arguments, options)
        if any(map(is_reference, given(arguments, "model", "method").values())):
            found = list(found)
    if arguments.json or is_many(arguments):
        note_unless_ratings(recommender.predicts_ratings)
    if arguments.json:
        print_users_json((each.to_dict() for each in found), arguments)
    elif not is_many(arguments):
        print(*found)
    else:
        header: tuple[str, ...] = _COLUMNS
        if arguments.verify or arguments.smallest or recommender.always_verifies:
            header += _VERIFIED_COLUMNS
        if arguments.smallest and recommender.always_verifies:
            header += _PROOF_COLUMNS
        print_csv(header, (_csv_row(each)[: len(header)] for each in found), arguments.spreadsheet)


def _explanations(
    arguments: Namespace, options: ReadOptions
) -> tuple[Recommender, Iterable[Explanation]]:
    choices, items = given(arguments, "method", "size"), given(arguments, "item", "instead_of")
    if arguments.smallest and choices:
        raise InputError("--smallest chooses its own ratings: leave out --method and --size")
    # A misspelt method or item is refused before the wait for reading or training.
    if arguments.method is not None:
        find_method(arguments.method)
    ratings = _checked_ratings(arguments, options)
    for item in items.values():
        item_row(ratings, item)
    recommender, asked = _recommender(arguments, ratings), items | given(arguments, "threads")
    if arguments.smallest:
        return recommender, recommender.smallest_explanations(arguments.user, **asked)
    found = recommender.explain_many(arguments.user, verify=arguments.verify, **asked, **choices)
    return recommender, found


def _csv_row(found: Explanation) -> tuple[Any, ...]:
    best, after = found.recommendation, found.verified
    reasons = json.dumps([reason.item for reason in found.reasons], ensure_ascii=False)
    verified = (after.changed, after.recommendation.item, after.place) if after else (None,) * 3
    answer = best.item, best.title, best.score, reasons, found.sentence
    return found.user, found.method, *answer, *verified, found.at_least, found.proved
