"""The flags of `contrashift benchmark`. Like the parser, this imports nothing heavy."""

from argparse import ArgumentParser

from contrashift.cli import flags


def add_benchmark(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--methods",
        type=_names,
        action="extend",
        metavar="A,B",
        help="names as for explain --method, or file.py:function (default: all built in, and "
        "their NAME-lead)",
    )
    add("--against", metavar="METHOD", help="to test the others against (default: random, if run)")
    add("--users", type=int, metavar="N", help="users to score (default 100)")
    add("--subsets", type=int, metavar="N", help="random removals for each user (default 100)")
    add("--tuning-users", type=int, metavar="N", help="other users, to tune on (default 20)")
    add("--replicates", type=int, metavar="N", help="studies, each with a new seed (default 1)")
    add("--sizes", type=sizes, metavar="K,L", help="of the explanations (default 1,2,3,5)")
    add("--top", type=sizes, metavar="K,L", help="lists that the item must leave (default 1)")
    add(
        "--judge-seeds",
        type=int,
        metavar="N",
        help="judge by the mean of N models from other seeds, which no method sees",
    )
    add("--masking-only", action="store_true", help="fit once, and hide ratings from that model")
    add("--allow-noise", action="store_true", help="go on even if training is mostly noise")
    add("--min-ratings", type=int, metavar="N", help="that a user needs to be drawn (default 20)")
    add("--removed-may-return", action="store_true", help="a removed item may be recommended")
    add("--name", help="of the data; it seeds the draw of users and subsets (default: FILE's)")
    add("--output", metavar="FOLDER", help="write all results there, and resume from it")
    form = command.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print JSON, one entry a method, metric and size")
    form("--latex", action="store_true", help="print the table as LaTeX")
    form("--csv", action="store_true", help="print the table as CSV")
    flags.add_shared(command, "spreadsheet", "threads")
    flags.add_model(command, "svd")


def sizes(text: str) -> list[int]:
    return [int(size) for size in _names(text)]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
