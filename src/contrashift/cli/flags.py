"""Flags that several commands share. Like the parser, this imports nothing heavy."""

import argparse
from typing import Any, get_args

from contrashift.api.keywords import EASE_KEYWORDS, TRAINING_KEYWORDS

# Tests hold these to the registries, which take too long to load for `--help`.
MODELS_HELP = "ease, svd, svd-biased, mlp, mlp-smooth, bpr, or your own file.py:fit"
METHODS_HELP = (
    "leave-one-out, replay, margin, influence, contra, contra-rating, similarity, "
    "random, blind, accent, fia, tracin, lime, shap, lxr, jaccard, or your own file.py:function; "
    "NAME-lead explains the lead over the rivals, and NAME-liked names liked items first"
)
COMPARED_HELP = "sc, uc, sc-svd, centred-svd, svd, svd-biased"


class Once(argparse.Action):
    """For an id, where keeping only the last of several would answer another question."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} can be given only once")
        setattr(namespace, self.dest, value)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The flags that were used. Defaults are the library's."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def training_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, *(name for name in TRAINING_KEYWORDS if name in arguments))


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_users(command: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    who = command.add_mutually_exclusive_group(required=True)
    who.add_argument(
        "--user", action="append", metavar="ID", help="a user's id, as in the file; may be repeated"
    )
    who.add_argument("--all-users", action="store_true", help="every user")
    return who


def add_top(command: argparse.ArgumentParser) -> None:
    command.add_argument("--top", type=int, metavar="N", help="length of a list (default 10)")


def add_titles(command: argparse.ArgumentParser) -> None:
    command.add_argument("--titles", metavar="FILE", help="a table of item ids and titles")


def add_json(command: argparse.ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print JSON")


def add_threads(command: argparse.ArgumentParser) -> None:
    command.add_argument("--threads", type=int, metavar="N", help="cores to use (default: all)")


def add_listing(command: argparse.ArgumentParser) -> None:
    add_titles(command)
    command.add_argument(
        "--json", action="store_true", help="print JSON; for many users, one a line"
    )
    add_spreadsheet(command)


def add_spreadsheet(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--spreadsheet",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="in CSV, put ' before text that a spreadsheet would run (default), or not",
    )


def add_methods(command: argparse.ArgumentParser, others: str) -> None:
    command.add_argument(
        "--methods",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B",
        help=f"some of {COMPARED_HELP}{others} (default: all)",
    )


def add_keywords(group: argparse._ArgumentGroup, *names: str) -> None:
    """Add a flag for each of these training keywords."""
    for name in names:
        optional, metavar, text = TRAINING_KEYWORDS[name]
        group.add_argument(flag_of(name), type=get_args(optional)[0], metavar=metavar, help=text)


def add_training(command: argparse.ArgumentParser, title: str) -> argparse._ArgumentGroup:
    group = command.add_argument_group(title)
    add_keywords(group, *(name for name in TRAINING_KEYWORDS if name not in EASE_KEYWORDS))
    return group


def add_ease(command: argparse.ArgumentParser) -> None:
    add_keywords(command.add_argument_group("ease"), *EASE_KEYWORDS)


def add_model(
    command: argparse.ArgumentParser, may_be_saved: bool = True, default: str = "svd"
) -> None:
    add = add_training(command, "training").add_argument
    add("--model", metavar="NAME", help=f"{MODELS_HELP} (default: {default})")
    if may_be_saved:
        add("--trained", metavar="MODEL", help="use what `train` saved, in place of training")
