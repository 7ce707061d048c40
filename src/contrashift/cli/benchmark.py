"""`contrashift benchmark`: the Contra+ evaluation of a model's explainers."""

import logging
import sys
from argparse import Namespace

from contrashift.api.benchmark import benchmark, name_of
from contrashift.api.benchmark_result import Benchmark
from contrashift.cli.flags import given, training_flags
from contrashift.cli.main import logged_to_stderr
from contrashift.cli.output import json_records, print_csv, print_json, prints_aside
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_source, to_ratings
from contrashift.errors import InputError

_CHOICES = (
    "model",
    "methods",
    "against",
    "users",
    "subsets",
    "tuning_users",
    "replicates",
    "sizes",
    "top",
    "allow_noise",
    "judge_seeds",
    "masking_only",
    "removed_may_return",
    "min_ratings",
    "output",
    "threads",
)


def run(arguments: Namespace, options: ReadOptions) -> None:
    ratings = to_ratings(read_source(arguments.file, options))
    # What a user's model or explainer prints must not land in the JSON or the table.
    with prints_aside(), logged_to_stderr("contrashift.progress", "progress", logging.INFO):
        try:
            result = benchmark(
                ratings,
                name=arguments.name or name_of(arguments.file),
                **given(arguments, *_CHOICES),
                **training_flags(arguments),
            )
        except InputError as error:
            # The library's messages name keywords, where this command has flags.
            for name in _CHOICES:
                error.args = (str(error).replace(f"`{name}`", f"--{name.replace('_', '-')}"),)
            raise
    # Either of printing and saving may fail, and the other must still be done.
    try:
        _print(result, arguments)
    finally:
        if arguments.output is not None:
            result.save(arguments.output)


def _print(result: Benchmark, arguments: Namespace) -> None:
    if arguments.json:
        print_json(json_records(result.scores))
    elif arguments.csv:
        table = result.tables["leaderboard"]
        print_csv(list(table.columns), table.itertuples(index=False), arguments.spreadsheet)
    else:
        print(result.to_latex().rstrip() if arguments.latex else result)
    sys.stdout.flush()
