"""`contrashift complete`: the asked entries, or users' best unknown ones, as CSV."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from contrashift.api.explanation import Recommendation
from contrashift.arguments import check_count
from contrashift.cli.flags import flag_of, given, training_flags
from contrashift.cli.output import print_csv, print_lists
from contrashift.completion.api import Completion, complete_known
from contrashift.completion.source import Known, known_of
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source
from contrashift.errors import InputError
from contrashift.progress import progress

_log = logging.getLogger(__name__)


def run(arguments: Namespace, options: ReadOptions) -> None:
    _check_flags(arguments, options)
    # Lists are of ratings, but any numbers can be predicted, and UC is made for amounts.
    takes_any_numbers = arguments.predict is not None or arguments.method == "uc"
    if takes_any_numbers and not options.clicks and options.clicks_from is None:
        options = replace(options, clicks=False)
    parsed = read_source(arguments.file, options)
    if arguments.predict is None:
        _print_lists(known_of(parsed, options, arguments.titles), arguments)
    else:
        without_titles = replace(parsed, titles_file=None)
        _print_predictions(known_of(without_titles, options), arguments)


def _check_flags(arguments: Namespace, options: ReadOptions) -> None:
    for name, count in given(arguments, "top", "min_ratings").items():
        check_count(flag_of(name), count, least=int(name == "top"))
    if arguments.predict is not None:
        for_lists = [*given(arguments, "top", "min_ratings", "titles")]
        if for_lists or arguments.json:
            flag = flag_of(for_lists[0]) if for_lists else "--json"
            raise InputError(f"{flag} goes with --user or --all-users, not with --predict")
    elif arguments.allow_unknown:
        raise InputError("--allow-unknown goes with --predict")
    elif len(options.axis_names) > 2:
        raise InputError("a user's list needs a matrix: ask for a tensor's entries with --predict")


def _completed(known: Known, arguments: Namespace) -> Completion:
    return complete_known(known, arguments.method, arguments.k, **training_flags(arguments))


def _print_predictions(known: Known, arguments: Namespace) -> None:
    asked = known.asked(arguments.predict)
    for axis, ids in zip(known.labels.axes, known.labels.ids, strict=True):
        unknown = asked.entries[axis][~asked.entries[axis].isin(ids)]
        if len(unknown) and not arguments.allow_unknown:
            raise InputError(
                f"{arguments.predict}: unknown {axis} {unknown.iloc[0]!r}, "
                f"which {arguments.file} does not have; --allow-unknown leaves such entries empty"
            )
    predictions = _completed(known, arguments).predict(asked.entries, allow_unknown=True)
    if empty := int(np.isnan(predictions).sum()):
        _log.warning("the data do not determine %d of the %d entries", empty, len(predictions))
    header = [name if isinstance(name, str) else axis for axis, name in asked.columns.items()]
    columns = [asked.entries[axis].tolist() for axis in known.labels.axes]
    rows = zip(*columns, predictions.tolist(), strict=True)
    print_csv([*header, "prediction"], rows, arguments.spreadsheet)


def _print_lists(known: Known, arguments: Namespace) -> None:
    for user in arguments.user or ():
        known.labels.row(0, user)
    counts = dict(zip(known.labels.ids[1], known.tensor.counts(1).tolist(), strict=True))
    lists = _lists(_completed(known, arguments), arguments)
    print_lists(lists, arguments, "prediction", ratings=lambda each: counts[each.item])


def _lists(
    completion: Completion, arguments: Namespace
) -> Iterator[tuple[str, list[Recommendation]]]:
    top, least = given(arguments, "top").get("top", 10), arguments.min_ratings
    lists = completion.top_n_many(arguments.user, top, min_ratings=least)
    total, empty = len(arguments.user or next(iter(completion.ids.values()))), []
    for user, best in progress(lists, doing="listing", unit="users", total=total):
        if not best:
            empty.append(user)
        yield user, [*map(Recommendation, best, map(completion.titles.get, best), best.values())]
    if empty:
        would_help = any(best for _, best in completion.top_n_many(empty, 1, min_ratings=1))
        rare = "; --min-ratings 1 admits items with few ratings" if would_help else ""
        _log.warning("no item is left to list for %d of the %d users%s", len(empty), total, rare)
