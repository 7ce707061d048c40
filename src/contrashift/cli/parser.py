"""The command's arguments. Nothing heavy is imported here, so that `--help` answers at once."""

import argparse
from typing import NoReturn

from contrashift.cli.reading_flags import FILE_HELP, add_reading_flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="contrashift",
        description="Explain recommendations and complete tables, from your own ratings.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary, add_own in (
        ("inspect", "say how a file of ratings is read", _add_inspect),
        ("explain", "recommend an item to a user, and say why", _add_explain),
        ("complete", "predict missing entries of a matrix or tensor", _add_complete),
    ):
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument("file", metavar="FILE", help=FILE_HELP)
        add_own(command)
        add_reading_flags(command)
    return parser


def _add_inspect(command: argparse.ArgumentParser) -> None:
    command.add_argument("--titles", metavar="FILE", help="a table of item ids and titles")
    command.add_argument("--json", action="store_true", help="print JSON")


def _add_explain(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--user", required=True, metavar="ID", help="the user's id, as in the file")
    add("--model", default="svd", metavar="NAME", help="svd (default), svd-biased or mlp")
    add(
        "--method",
        metavar="NAME",
        help="replay (default), margin, influence, contra, contra-rating, similarity or random; "
        "NAME-liked names liked items first",
    )
    add("--size", type=int, metavar="K", help="how many ratings to name (default 3)")
    add("--factors", type=int, default=32, metavar="D", help="size of the embeddings (default 32)")
    add("--seed", type=int, default=0, metavar="S", help="seed of the training (default 0)")
    add("--verify", action="store_true", help="retrain without them, and say what happens")
    add("--smallest", action="store_true", help="name the fewest ratings that change the outcome")
    _add_inspect(command)


def _add_complete(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--predict", required=True, metavar="FILE", help="the entries to predict, by their ids")
    add("--method", choices=["sc", "uc"], default="sc", help="shift- (default) or unit-consistent")
    add("--k", type=int, help="dimension of the shifted subtensors (default: axes - 1)")
    add("--allow-unknown", action="store_true", help="leave entries with unknown ids empty")
    add("--spreadsheet", action="store_true", help="put ' before ids that would run as formulas")
