"""The command's arguments. Nothing heavy is imported here, so that `--help` answers at once.

A command is a row of `COMMANDS`: its summary, what adds its flags, and the function that runs it.
"""

from argparse import ArgumentParser
from collections.abc import Callable
from typing import NoReturn

from contrashift.cli import flags
from contrashift.cli.benchmark_flags import add_benchmark
from contrashift.cli.reading_flags import FILE_HELP, add_reading_flags

_PLAIN_SVDS = "The fair SVDs choose their own epochs, learning rate and regularisation."
_DEFAULT_MODEL = "ease, or svd with a flag that ease does not take"
_DEFAULT_METHODS = "(default: leave-one-out on ease, and replay on others)"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="contrashift",
        description="Recommend, explain and complete tables, from your own ratings.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, (summary, add_own, run) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        count = "?" if name in ("recommend", "explain") else None
        command.add_argument("file", nargs=count, metavar="FILE", help=FILE_HELP)
        command.set_defaults(run=f"contrashift.cli.{run}")
        add_own(command)
        add_reading_flags(command)
    return parser


def _add_inspect(command: ArgumentParser) -> None:
    flags.add_shared(command, "titles", "json")


def _add_train(command: ArgumentParser) -> None:
    command.add_argument("--output", required=True, metavar="MODEL", help="the file to write")
    command.add_argument(
        "--with-ratings", action="store_true", help="store the ratings too, so that it opens alone"
    )
    flags.add_shared(command, "titles")
    flags.add_model(command, _DEFAULT_MODEL)


def _add_serving(command: ArgumentParser) -> None:
    """The flags that `recommend` and `explain` share."""
    flags.add_users(command, required=False)
    for flag, text in (
        ("--history", "one person's items and any ratings: a visitor's, or in place of --user's"),
        ("--among", "the only items that may be listed, by id or title"),
    ):
        command.add_argument(flag, action=flags.Once, metavar="FILE", help=text)
    flags.add_shared(command, "titles", "json", "spreadsheet", "threads")
    add = flags.add_model(command, _DEFAULT_MODEL).add_argument
    add(
        "--trained",
        metavar="MODEL",
        help="use what `train` saved; FILE is optional if it has its ratings",
    )


def _add_recommend(command: ArgumentParser) -> None:
    _add_serving(command)
    flags.add_shared(command, "top")


def _add_explain(command: ArgumentParser) -> None:
    add = command.add_argument
    _add_serving(command)
    add("--top", type=int, metavar="N", help="explain each of the N best items")
    add("--item", action=flags.Once, metavar="X", help="why this unrated item keeps its place")
    add("--instead-of", action=flags.Once, metavar="Y", help="why it is ahead of this one")
    add("--method", metavar="NAME", help=f"{flags.METHODS_HELP} {_DEFAULT_METHODS}")
    add("--size", type=int, metavar="K", help="the most ratings to name (default 3)")
    add("--verify", action="store_true", help="retrain without them (on ease: always)")
    add("--smallest", action="store_true", help="name the fewest ratings that change the outcome")


def _add_complete(command: ArgumentParser) -> None:
    add = command.add_argument
    asked = flags.add_users(command)
    asked.add_argument("--predict", metavar="FILE", help="the entries to predict, by their ids")
    add(
        "--min-ratings",
        type=int,
        metavar="K",
        help="list only items with at least K ratings (default 50, or fewer in a small file)",
    )
    add(
        "--method",
        choices=["sc", "uc", "sc-svd", "centred-svd"],
        default="sc",
        help="shift-consistent (default), unit-consistent, or a fair SVD, whose lists are personal",
    )
    add("--k", type=int, help="dimension of the shifted subtensors (default: axes - 1)")
    add("--allow-unknown", action="store_true", help="leave entries with unknown ids empty")
    flags.add_shared(command, "top", "titles", "json", "spreadsheet")
    fair = command.add_argument_group("sc-svd and centred-svd")
    flags.add_keywords(fair, "factors", "seed")
    fair.add_argument(
        "--regularisation", type=float, metavar="L", help="default: chosen on a validation split"
    )


def _add_evaluate(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--lists", action="store_true", help="compare lists with popularity's, and not errors")
    flags.add_methods(command, "; with --lists also any model, or your own file.py:fit")
    add(
        "--fraction", type=float, metavar="F", help="share of the ratings to train on (default 0.8)"
    )
    add("--repeats", type=int, metavar="N", help="random splits (default 5)")
    flags.add_shared(command, "top", "json", "threads")
    flags.add_training(command, _PLAIN_SVDS)


def _add_audit(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--user", action=flags.Once, required=True, metavar="ID", help="who changes their ratings")
    add("--shift", type=float, metavar="S", help="added to each (default: a quarter of the scale)")
    add("--item", action=flags.Once, metavar="X", help="to push (default: the easiest under SC)")
    flags.add_methods(command, ", ease")
    flags.add_shared(command, "top", "titles", "json")
    flags.add_training(command, _PLAIN_SVDS)


COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None], str]] = {
    "inspect": ("say how a file of ratings is read", _add_inspect, "inspect:run"),
    "train": ("train a model, and save it", _add_train, "recommender:run_train"),
    "recommend": ("list a user's best unrated items", _add_recommend, "recommender:run_recommend"),
    "explain": ("recommend an item, and say why", _add_explain, "recommender:run_explain"),
    "complete": ("predict missing entries of a matrix or tensor", _add_complete, "complete:run"),
    "evaluate": ("compare errors or lists on held-out data", _add_evaluate, "compare:run_evaluate"),
    "audit": ("count the users whose lists one user can change", _add_audit, "compare:run_audit"),
    "benchmark": ("score explainers, yours too, by retraining", add_benchmark, "benchmark:run"),
}
