"""What several functions of the library take alike: ratings and ids."""

from collections.abc import Iterable
from typing import Unpack

from contrashift.data.ratings import Ratings
from contrashift.data.reading.cells import id_text
from contrashift.data.reading.options import ReadKeywords
from contrashift.data.reading.reader import Source, Titles, read_ratings, with_titles
from contrashift.errors import InputError


def as_ratings(
    ratings: Ratings | Source, titles: Titles | None = None, **options: Unpack[ReadKeywords]
) -> Ratings:
    if not isinstance(ratings, Ratings):
        return read_ratings(ratings, titles=titles, **options)
    if options:
        raise InputError(f"these ratings are already read, so {min(options)} does not apply")
    return ratings if titles is None else with_titles(ratings, titles)


def user_list(users: Iterable[object]) -> list[object]:
    if isinstance(users, str | bytes) or not isinstance(users, Iterable):
        raise InputError(f"users must be a list of ids, such as [{users!r}]")
    return list(users)


def item_row(ratings: Ratings, item: object) -> int:
    text = id_text(item)
    if text in ratings.item_ids:
        return ratings.item_ids.index(text)
    if ratings.titles and text in ratings.titles:
        meant = ratings.item_ids[ratings.titles.index(text)]
        raise InputError(f"unknown item {text!r}: that is a title, whose id is {meant!r}")
    examples = ", ".join(map(repr, ratings.item_ids[:3]))
    raise InputError(f"unknown item {text!r}; ids look like {examples}")
