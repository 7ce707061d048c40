"""`contrashift benchmark`: the Contra+ evaluation of a model's explainers."""

import sys
import tempfile
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from contrashift.api.benchmark import benchmark, name_of
from contrashift.cli.flags import given, training_flags
from contrashift.cli.output import json_records, print_csv, print_json
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source, to_ratings
from contrashift.errors import InputError

_CHOICES = (
    "model",
    "methods",
    "users",
    "subsets",
    "tuning_users",
    "sizes",
    "min_ratings",
    "threads",
)


def run(arguments: Namespace, options: ReadOptions) -> None:
    ratings = to_ratings(read_source(arguments.file, options))
    if arguments.output is not None:
        _check_writable(Path(arguments.output))
    # What a user's model or explainer prints must not land in the JSON or the table.
    with redirect_stdout(sys.stderr):
        result = benchmark(
            ratings,
            name=arguments.name or name_of(arguments.file),
            removed_may_return=arguments.removed_may_return,
            **given(arguments, *_CHOICES),
            **training_flags(arguments),
        )
    if arguments.output is not None:
        result.save(arguments.output)
    if arguments.json:
        print_json(json_records(result.scores))
    elif arguments.csv:
        table = result.tables["leaderboard"]
        print_csv(list(table.columns), table.itertuples(index=False), for_spreadsheet=True)
    else:
        print(result.to_latex().rstrip() if arguments.latex else result)


def _check_writable(folder: Path) -> None:
    """Now, and not when the work is done."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--output must be a folder that can be written: {error}") from None
