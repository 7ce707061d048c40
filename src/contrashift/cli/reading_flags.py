"""The flags that say how a file is read: one for each field of `ReadOptions`."""

import argparse
from typing import get_args

from contrashift.data.reading.options import SEPARATORS, Duplicates, Lines

FILE_HELP = "ratings or clicks: a file, a folder, or a data set such as ml-100k"


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def add_reading_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading the file (inspect shows how it is read)").add_argument
    add(
        "--axes",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B",
        help="columns of the user, the item and further axes, by name or counted from 1",
    )
    add("--value", metavar="COLUMN", help="column of the ratings")
    add("--time", metavar="COLUMN", help="column of the ratings' times")
    add("--separator", metavar="TEXT", help=f"{', '.join(SEPARATORS)}, or the characters")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="such as utf-16-le or shift_jis")
    add("--matrix", action=argparse.BooleanOptionalAction, help="a row a user, a column an item")
    add("--lines", choices=get_args(Lines), help="each line is a user and items, or a basket")
    add("--unrated", metavar="VALUE", help="what stands for no rating, such as 0, -1 or NA")
    add("--scale", type=numbers, metavar="LOW,HIGH", help="such as --scale=-10,10")
    add("--clicks", action=argparse.BooleanOptionalAction, help="rows are clicks, not ratings")
    add("--clicks-from", type=float, metavar="R", help="every value of at least R is a click")
    add(
        "--duplicates",
        choices=get_args(Duplicates),
        default="last",
        help="which rating of a repeated entry counts, by time or else by row (default last)",
    )
