"""Results on standard output: JSON for programs, CSV for many users, and tables for people."""

import csv
import io
import json
import logging
import math
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Any, TypeVar

import pandas as pd

from contrashift.api.explanation import printable

Result = TypeVar("Result")

_log = logging.getLogger(__name__)

_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[=+\-@]")


def is_many(arguments: Namespace) -> bool:
    """The flags decide the form of the output, and the data never do."""
    return arguments.all_users or len(arguments.user) > 1


def prints_aside() -> AbstractContextManager[Any]:
    """What a user's own model or explainer prints must not land among the results."""
    return redirect_stdout(sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=1))


def print_json_lines(records: Iterable[Any]) -> None:
    for record in _after_the_bar(records):
        print(json.dumps(record))


def json_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """With null for what is missing, since JSON has no NaN."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], for_spreadsheet: bool) -> None:
    """Text comes back as it was written, unless it is for a spreadsheet or a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    at_terminal, has_formula = sys.stdout.isatty(), False

    def cell(value: Any) -> Any:
        nonlocal has_formula
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.15g}"
        if not isinstance(value, str):
            return value
        if _FORMULA.match(value):
            has_formula = True
            value = "'" * for_spreadsheet + value
        return printable(value) if at_terminal else value

    rows = _after_the_bar(rows)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(cell, header))
    writer.writerows(map(cell, row) for row in rows)
    if has_formula and not for_spreadsheet:
        _log.warning("a spreadsheet would run some of this text as formulas; see --spreadsheet")


def print_notes(table: pd.DataFrame) -> None:
    """Why a method has no numbers."""
    for method, note in zip(table["method"], table["note"], strict=True):
        if note:
            print(f"{method}: {note}")


def _after_the_bar(results: Iterable[Result]) -> Iterator[Result]:
    """At a terminal, results and the progress bar would write over each other."""
    return iter(list(results) if sys.stdout.isatty() else results)
