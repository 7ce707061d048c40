"""Flags that several commands share. Like the parser, this imports nothing heavy."""

import argparse
from typing import Any, get_args

from contrashift.api.keywords import TRAINING_KEYWORDS

# Tests hold these to the registries, which take too long to load for `--help`.
MODELS_HELP = "ease, svd, svd-biased, mlp, mlp-smooth, bpr, or your own file.py:fit"
METHODS_HELP = (
    "leave-one-out, replay, margin, influence, contra, contra-rating, similarity, "
    "random, blind, accent, fia, tracin, lime, shap, lxr, jaccard, or your own file.py:function; "
    "NAME-lead explains the lead over the rivals, and NAME-liked names liked items first"
)
COMPARED_HELP = "sc, uc, sc-svd, centred-svd, svd, svd-biased"

_SHARED: dict[str, dict[str, Any]] = {
    "top": {"type": int, "metavar": "N", "help": "length of a list (default 10)"},
    "titles": {"metavar": "FILE", "help": "a table of item ids and titles"},
    "json": {"action": "store_true", "help": "print JSON; with many users, one a line"},
    "threads": {"type": int, "metavar": "N", "help": "cores to use (default: all)"},
    "spreadsheet": {
        "action": argparse.BooleanOptionalAction,
        "default": True,
        "help": "in CSV, put ' before text that a spreadsheet would run (default), or not",
    },
}


class Once(argparse.Action):
    """Refuses a repeated flag, where keeping only the last would answer another question."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} can be given only once")
        setattr(namespace, self.dest, value)


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these flags that were used. The others keep the library's defaults."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def training_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    return given(arguments, *(name for name in (*TRAINING_KEYWORDS, "device") if name in arguments))


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_users(
    command: argparse.ArgumentParser, required: bool = True
) -> argparse._MutuallyExclusiveGroup:
    who = command.add_mutually_exclusive_group(required=required)
    who.add_argument(
        "--user", action="append", metavar="ID", help="a user's id, as in the file; may be repeated"
    )
    who.add_argument("--all-users", action="store_true", help="every user")
    return who


def add_shared(command: argparse.ArgumentParser, *names: str) -> None:
    for name in names:
        command.add_argument(flag_of(name), **_SHARED[name])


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


def add_training(command: argparse.ArgumentParser, note: str = "") -> argparse._ArgumentGroup:
    group = command.add_argument_group("training", note or None)
    add_keywords(group, *TRAINING_KEYWORDS)
    return group


def add_model(command: argparse.ArgumentParser, default: str) -> argparse._ArgumentGroup:
    group = add_training(command)
    group.add_argument("--model", metavar="NAME", help=f"{MODELS_HELP} (default: {default})")
    group.add_argument(
        "--device", choices=["cpu", "cuda"], help="where the SVDs and MLPs train (default: cpu)"
    )
    return group
