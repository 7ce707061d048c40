"""`contrashift inspect`: how a file was read."""

import json
import logging
from argparse import Namespace
from typing import Any

from contrashift.data.reading.cells import RATING, TIME
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import ParsedRatings, describe_columns, read_source, to_ratings

_log = logging.getLogger(__name__)


def run(arguments: Namespace, options: ReadOptions) -> None:
    parsed = read_source(arguments.file, options)
    facts = _facts(parsed, options.axis_names, arguments.titles)
    _hint_at_order(arguments.file, facts, options)
    print(json.dumps(facts, indent=1) if arguments.json else _describe(facts, parsed, options))


def _facts(parsed: ParsedRatings, axes: list[str], titles: str | None) -> dict[str, Any]:
    entries = parsed.table.entries
    found = to_ratings(parsed, titles).titles if len(axes) == 2 else None
    return {
        "kind": parsed.kind,
        "users": entries[axes[0]].nunique(),
        "items": entries[axes[1]].nunique(),
        "ratings": len(entries),
        "min": float(entries[RATING].min()),
        "max": float(entries[RATING].max()),
        "mean": float(entries[RATING].mean()),
        "duplicates": parsed.duplicates,
        "titles": sum(title is not None for title in found or ()),
        "format": parsed.table.form,
        "columns": {"time" if n == TIME else n: c for n, c in parsed.table.columns.items()},
    }


def _hint_at_order(file: str, facts: dict[str, Any], options: ReadOptions) -> None:
    """Warn if most items are rated once, since some data, such as Amazon's, have the item first."""
    is_by_order = options.axes is None and facts["columns"]["user"] == 1
    if is_by_order and facts["items"] > max(3 * facts["users"], facts["ratings"] / 2, 10):
        _log.warning(
            "%s has %d users and %d items, most rated once; if the item stands first, "
            "add --axes 2,1",
            *(file, facts["users"], facts["items"]),
        )


def _describe(facts: dict[str, Any], parsed: ParsedRatings, options: ReadOptions) -> str:
    entries, axes = parsed.table.entries, options.axis_names
    first, count = [repr(entries[axis].iloc[0]) for axis in axes], f"{facts['ratings']:,}"
    if parsed.kind == "ratings":
        first.append(f"{entries[RATING].iloc[0]:g}")
        count += f" from {facts['min']:g} to {facts['max']:g}, mean {facts['mean']:.4g}"
    lines = {
        "format": facts["format"],
        "columns": describe_columns(parsed.table, options),
        "first row": ", ".join(first),
        "users": f"{facts['users']:,}",
        "items": f"{facts['items']:,} ({facts['titles']:,} with a title)",
        parsed.kind: count,
        "duplicates": f"{facts['duplicates']:,}",
    }
    return "\n".join(f"{name:<12}{text}" for name, text in lines.items())
