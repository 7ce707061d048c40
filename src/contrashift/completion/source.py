"""The known entries, from whatever the reader takes, and the entries that are then asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype, is_string_dtype

from contrashift.completion.labels import Labels, has_columns, labelled_tensor
from contrashift.completion.tensor import Tensor
from contrashift.data.ratings import Ratings, require_ratings
from contrashift.data.reading.asked import read_asked
from contrashift.data.reading.cells import RATING, TITLE, id_text, text_of
from contrashift.data.reading.formats import as_frame
from contrashift.data.reading.names import columns_named
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import (
    ParsedRatings,
    Source,
    Titles,
    read_source,
    to_ratings,
    with_titles,
)
from contrashift.data.reading.table import Table
from contrashift.errors import InputError

_USUAL_AXES = ("user", "item")


@dataclass(frozen=True, eq=False)
class Known:
    """The known entries. `options` and `columns` say how the reader found them, if it did."""

    tensor: Tensor
    labels: Labels
    titles: dict[str, str]
    options: ReadOptions | None = None
    columns: dict[str, str | int] | None = None

    def asked(self, source: Source) -> Table:
        """The entries to predict, with one column for each axis, under the axis's name."""
        axes = self.labels.axes
        if _is_frame(source) and has_columns(frame := as_frame(source), axes):
            return Table(frame, "frame", {axis: axis for axis in axes})
        options = self.options or ReadOptions(axes=None if axes == _USUAL_AXES else axes)
        ids = zip(options.axis_names, self.labels.ids, strict=True)
        no_entries = pd.DataFrame({axis: pd.Categorical([], known) for axis, known in ids})
        data = Table(no_entries, "frame", self.columns or {a: a for a in options.axis_names})
        table = read_asked(source, data, options)
        return replace(table, entries=table.entries.set_axis(list(axes), axis="columns"))


def read_known(data: Ratings | Source, titles: Titles | None, options: Mapping[str, Any]) -> Known:
    """Read the known entries of a matrix or tensor. `options` are `ReadKeywords`."""
    axes, value = options.get("axes"), options.get("value")
    axes = _USUAL_AXES if axes is None else axes
    labels = [*axes, RATING if value is None else value]
    if isinstance(axes, str) or len(axes) < 2 or len(set(labels)) < len(labels):
        raise InputError(
            f"axes must be two or more different columns besides {labels[-1]!r}: {axes!r}"
        )
    if isinstance(data, Ratings):
        if extra := options.keys() - {"axes", "value"}:
            raise InputError(f"these ratings are already read, so {min(extra)} does not apply")
        require_ratings(data.kind, "completion")
        return _of_ratings(data if titles is None else with_titles(data, titles), axes)
    if options.get("clicks_from") is None:
        # Any table of numbers can be completed, even one whose values are all equal.
        options = {"clicks": False, **options}
    if _is_frame(data) and has_columns(frame := as_frame(data), labels):
        return _of_columns(frame, labels, titles, options)
    chosen = ReadOptions(**options)
    return known_of(read_source(data, chosen), chosen, titles)


def known_of(parsed: ParsedRatings, options: ReadOptions, titles: Titles | None = None) -> Known:
    require_ratings(parsed.kind, "completion")
    axes, table = options.axis_names, parsed.table
    if len(axes) == 2:
        known = _of_ratings(to_ratings(parsed, titles), axes)
        known = known if table.labels is None else _in_order(known, table.labels)
    elif titles is None:
        known = Known(*labelled_tensor(table.entries, axes, RATING), {})
    else:
        raise InputError(f"titles are for the items of a matrix, and this has {len(axes)} axes")
    return replace(known, options=options, columns=table.columns)


def _of_columns(
    frame: pd.DataFrame, labels: list[Any], titles: Titles | None, options: Mapping[str, Any]
) -> Known:
    """The entries in a frame's columns of exactly these labels, even `0`, `rating` or `title`."""
    names = [f"{axis} id" for axis in labels[:-1]]
    others = [name for name in frame.columns.unique() if name not in labels]
    times = [others[p] for p in columns_named([*map(str, others)], "time")]
    wanted = (TITLE, options.get("time"), *times[:1])
    extra = [name for name in others if name in wanted and has_columns(frame, [name])]
    frame = frame[labels + extra].set_axis([*names, RATING, *extra], axis="columns")
    # Other ids, such as dates, get the text by which `predict` will look them up.
    odd = [n for n in names if not (is_numeric_dtype(frame[n]) or is_string_dtype(frame[n]))]
    frame = frame.assign(**{n: frame[n].map(id_text, na_action="ignore") for n in odd})
    frame = frame.astype({RATING: "Float64"}) if is_bool_dtype(frame[RATING]) else frame
    chosen = ReadOptions(**{"duplicates": "error", **options, "axes": names, "value": RATING})
    known = known_of(read_source(frame, chosen), chosen, titles)
    return Known(known.tensor, replace(known.labels, axes=tuple(labels[:-1])), known.titles)


def _of_ratings(ratings: Ratings, axes: Sequence[Any]) -> Known:
    if len(axes) != 2:
        raise InputError(f"Ratings have two axes, not {len(axes)}; give a tensor as a DataFrame")
    ids = (pd.Index(ratings.user_ids), pd.Index(ratings.item_ids))
    named = zip(ratings.item_ids, ratings.titles or (), strict=False)
    titles = {item: title for item, title in named if title}
    return Known(Tensor.from_ratings(ratings), Labels(tuple(axes), ids), titles)


def _in_order(known: Known, labels: Sequence[pd.Index]) -> Known:
    """The entries in their matrix's shape and order, with its rows and columns that are empty."""
    ids = tuple(pd.Index(text_of(axis).categories.drop("", "ignore").tolist()) for axis in labels)
    axes = zip(ids, known.labels.ids, known.tensor.index, strict=True)
    index = tuple(new.get_indexer(old)[rows] for new, old, rows in axes)
    tensor = Tensor(index, known.tensor.values, tuple(map(len, ids)))
    return replace(known, tensor=tensor, labels=replace(known.labels, ids=ids))


def _is_frame(source: object) -> bool:
    return hasattr(source, "columns")
