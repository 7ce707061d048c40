"""The figures of both papers by name. Planning imports this, so it must not load pandas."""

from collections.abc import Collection

from reproduction.catalogue import Contents, Entry
from reproduction.completion import figures as completion
from reproduction.contra import figures as contra


def figures_of(contents: Contents) -> dict[str, Entry]:
    """Every figure that a run with these contents can have, in the order of the page."""
    return dict([*contra.entries(contents), *completion.entries(contents)])


def figure_names(tables: Collection[str], contents: Contents) -> list[str]:
    """The figures that can be drawn from these tables."""
    return [name for name, entry in figures_of(contents).items() if entry.table in tables]
