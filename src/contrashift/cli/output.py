"""Results on standard output: JSON for programs, CSV for many users, and tables for people."""

import csv
import io
import json
import math
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Any, TypeVar

import pandas as pd

from contrashift.api.explanation import NOT_RATINGS, Recommendation, printable
from contrashift.tables import guard_formula

Result = TypeVar("Result")
Lists = Iterable[tuple[str | None, Sequence[Recommendation]]]

# A negative number, or text that starts with an apostrophe: a spreadsheet runs neither.
_HARMLESS = re.compile(r"-[0-9]+(\.[0-9]+)?\Z|'")


def is_many(arguments: Namespace) -> bool:
    """Whether several users are asked about. Only the flags decide the output's form."""
    return arguments.all_users or len(arguments.user or ()) > 1


def prints_aside() -> AbstractContextManager[Any]:
    """Send what a user's own model or explainer prints to standard error."""
    return redirect_stdout(sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1))


def print_users_json(records: Iterable[Any], arguments: Namespace, are_many: bool = False) -> None:
    """Print one record indented, and many one a line."""
    for record in _after_the_bar(records):
        print(json.dumps(record, indent=None if are_many or is_many(arguments) else 1))


def print_lists(
    lists: Lists, arguments: Namespace, score: str, **further: Callable[[Recommendation], Any]
) -> None:
    """Print users' lists as JSON, or as CSV with a column `score` and any further ones."""
    if arguments.json:
        records = ({"user": user, "recommendations": [*map(vars, items)]} for user, items in lists)
        print_users_json(records, arguments)
        return
    rows = (
        (user, rank, each.item, each.title, each.score, *(c(each) for c in further.values()))
        for user, items in lists
        for rank, each in enumerate(items, 1)
    )
    print_csv(("user", "rank", "item", "title", score, *further), rows, arguments.spreadsheet)


def json_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """The table's rows, with None for what is missing, since JSON has no NaN."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], for_spreadsheet: bool) -> None:
    """Print CSV. Users' text is escaped only for a spreadsheet or a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    at_terminal = sys.stdout.isatty()

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.15g}"
        if not isinstance(value, str):
            return value
        if for_spreadsheet and not _HARMLESS.match(value):
            value = guard_formula(value)
        return printable(value) if at_terminal else value

    rows = _after_the_bar(rows)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)


def note_unless_ratings(are_ratings: bool) -> None:
    """Tell a person at the terminal, beside CSV or JSON, that the scores only rank."""
    if not are_ratings and sys.stderr.isatty():
        print(NOT_RATINGS, file=sys.stderr)


def print_notes(table: pd.DataFrame) -> None:
    """Print the reason for each method that has no numbers."""
    for method, note in zip(table["method"], table["note"], strict=True):
        if note:
            print(f"{method}: {note}")


def _after_the_bar(results: Iterable[Result]) -> Iterator[Result]:
    """At a terminal, wait for all results, which would write over the progress bar."""
    return iter(list(results) if sys.stdout.isatty() else results)
