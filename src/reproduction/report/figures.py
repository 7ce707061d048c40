"""The one registry of figures, for both papers. Planning imports this: no pandas."""

from collections.abc import Collection

from contrashift.errors import InputError
from reproduction.catalogue import Contents, Entry
from reproduction.completion import figures as completion
from reproduction.contra import figures as contra


def figures_of(contents: Contents) -> dict[str, Entry]:
    """By name, in the order of the page."""
    return dict([*contra.entries(contents), *completion.entries(contents)])


def figure_names(tables: Collection[str], contents: Contents) -> list[str]:
    """The figures that these tables give."""
    return [name for name, entry in figures_of(contents).items() if entry.table in tables]


def find_figure(name: str, contents: Contents) -> Entry:
    figures = figures_of(contents)
    if name not in figures:
        raise InputError(f"unknown figure {name!r}; these results have {', '.join(figures)}")
    return figures[name]
