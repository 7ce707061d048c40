"""The commands `train`, `recommend` and `explain`."""

import json
from argparse import Namespace
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from contrashift import formats
from contrashift.api.explanation import (
    ESTIMATE,
    Explanation,
    Recommendation,
    aligned,
    note_on,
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
from contrashift.data.reading.item_list import read_history, read_items
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source, to_ratings
from contrashift.errors import InputError
from contrashift.explain.registry import find_method
from contrashift.own_code import is_reference

_COLUMNS = ("user", "method", "item", "title", "score", "reasons", "sentence")
_VERIFIED_COLUMNS = ("changed", "retrained_item", "retrained_place")
_PROOF_COLUMNS = ("at_least", "proved")
_LAST_COLUMNS = ("basis", "estimate", "short_sentence")
_NOTHING_LEFT = "Every item that may be listed has been seen: nothing is left to recommend."


def run_train(arguments: Namespace, options: ReadOptions) -> None:
    _check_replaceable(Path(arguments.output))
    if is_reference(arguments.model or ""):
        raise InputError("your own model cannot be saved: give --model to recommend or explain")
    ratings = to_ratings(read_source(arguments.file, options), arguments.titles)
    recommender = train(ratings, **_choices(arguments))
    recommender.save(arguments.output, arguments.with_ratings)
    counts = (
        f"{len(ratings):,} {ratings.kind} by {ratings.n_users:,} users of {ratings.n_items:,} items"
    )
    print(f"Trained on {counts}, and saved as {arguments.output}. Use it with --trained.")


def _served(
    arguments: Namespace, options: ReadOptions, items: Iterable[str] = ()
) -> tuple[Recommender, dict[str, Any]]:
    """The recommender, and any `history` and `among`. Faults show before the wait for training."""
    if not (arguments.user or arguments.all_users or arguments.history):
        raise InputError("give --user ID, --all-users or --history FILE")
    if arguments.history and is_many(arguments):
        raise InputError("--history is one person's: give at most one --user")
    if arguments.trained is None and arguments.file is None:
        raise InputError("give a FILE of ratings, or --trained with a model that has its ratings")
    if arguments.trained is not None and (choices := _choices(arguments)):
        raise InputError(f"--trained brings its own settings: leave out {flag_of(min(choices))}")
    ratings: Any = arguments.file and to_ratings(
        read_source(arguments.file, options), arguments.titles
    )
    if arguments.trained is not None:
        titles = None if ratings else arguments.titles
        recommender = Recommender.load(arguments.trained, ratings, titles=titles)
        ratings = recommender.ratings
    elif not arguments.history:
        for user in arguments.user or ():
            ratings.user_row(user)
    for item in items:
        item_row(ratings, item)
    asked: dict[str, Any] = {}
    if arguments.history:
        asked["history"] = read_history(arguments.history, ratings, options)
    if arguments.among is not None:
        asked["among"] = read_items(arguments.among, ratings)
    if arguments.trained is None:
        with prints_aside():
            recommender = train(ratings, **_choices(arguments))
    return recommender, asked


def _people(arguments: Namespace, recommender: Recommender) -> Sequence[str | None]:
    return recommender.user_ids if arguments.all_users else arguments.user or [None]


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
    recommender, asked = _served(arguments, options)
    asked |= given(arguments, "top")
    lists: Iterable[tuple[str | None, list[Recommendation]]]
    if arguments.history:
        people = _people(arguments, recommender)
        lists = [(user, recommender.recommend(user, **asked)) for user in people]
    else:
        lists = recommender.recommend_many(arguments.user, **asked, threads=arguments.threads)
    if arguments.json or is_many(arguments):
        note_unless_ratings(recommender.predicts_ratings)
        print_lists(lists, arguments, "score", **{c: attrgetter(c) for c in _LAST_COLUMNS[:2]})
    else:
        print(*(_for_a_person(items, recommender.predicts_ratings) for _, items in lists))


def _for_a_person(items: Sequence[Recommendation], are_ratings: bool) -> str:
    if not items:
        return _NOTHING_LEFT
    rows = [("rank", "item", "score", "title" if any(each.title for each in items) else "")]
    rows += [
        (str(rank), each.item, score_text(each, are_ratings), each.title or "")
        for rank, each in enumerate(items, 1)
    ]
    notes = "\n".join(filter(None, [note_on(items[0], are_ratings), ESTIMATE * items[0].estimate]))
    return f"{aligned(rows, '><><')}\n\n{notes}".rstrip()


def run_explain(arguments: Namespace, options: ReadOptions) -> None:
    with prints_aside():
        recommender, found = _explanations(arguments, options)
        if any(map(is_reference, given(arguments, "model", "method").values())):
            found = list(found)
    is_list = arguments.top is not None
    if arguments.json or is_many(arguments):
        note_unless_ratings(recommender.predicts_ratings)
    if arguments.json:
        print_users_json((each.to_dict() for each in found), arguments, is_list)
    elif is_many(arguments):
        header: tuple[str, ...] = _COLUMNS
        if arguments.verify or arguments.smallest or recommender.always_verifies:
            header += _VERIFIED_COLUMNS
        if arguments.smallest and recommender.always_verifies:
            header += _PROOF_COLUMNS
        header += _LAST_COLUMNS + ("place",) * is_list
        rows = ([row[name] for name in header] for row in map(_csv_row, found))
        print_csv(header, rows, arguments.spreadsheet)
    elif not is_list:
        print(*found)
    elif found := list(found):
        note = note_on(found[0].recommendation, recommender.predicts_ratings)
        print("\n\n".join(filter(None, [*(each.sentence for each in found), note])))
    else:
        print(_NOTHING_LEFT)


def _explanations(
    arguments: Namespace, options: ReadOptions
) -> tuple[Recommender, Iterable[Explanation]]:
    choices, items = given(arguments, "method", "size"), given(arguments, "item", "instead_of")
    if arguments.smallest and choices:
        raise InputError("--smallest chooses its own ratings: leave out --method and --size")
    if arguments.top is not None and (items or arguments.smallest):
        raise InputError(
            "--top explains a whole list: leave out --item, --instead-of and --smallest"
        )
    # A misspelt method is refused before the wait for reading or training.
    if arguments.method is not None:
        find_method(arguments.method)
    recommender, asked = _served(arguments, options, items.values())
    asked |= items | ({} if arguments.smallest else choices | {"verify": arguments.verify})
    people = _people(arguments, recommender)
    if arguments.top is not None:
        lists = (recommender.explain_list(user, arguments.top, **asked) for user in people)
        # Named users are all checked before anything is printed.
        return recommender, chain.from_iterable(lists if arguments.all_users else list(lists))
    if arguments.history:
        one: Any = recommender.smallest_explanation if arguments.smallest else recommender.explain
        return recommender, [one(*people, **asked)]
    many: Any = (
        recommender.smallest_explanations if arguments.smallest else recommender.explain_many
    )
    return recommender, many(arguments.user, **asked, threads=arguments.threads)


def _csv_row(found: Explanation) -> dict[str, Any]:
    after = found.verified
    verified = (after.changed, after.recommendation.item, after.place) if after else (None,) * 3
    row = (
        vars(found.recommendation)
        | vars(found)
        | dict(zip(_VERIFIED_COLUMNS, verified, strict=True))
    )
    row["reasons"] = json.dumps([reason.item for reason in found.reasons], ensure_ascii=False)
    return row | {name: getattr(found, name) for name in ("sentence", "short_sentence", "proved")}
