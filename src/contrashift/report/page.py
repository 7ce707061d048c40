"""Builds an HTML page that needs no other file, from a template, tables and pictures."""

import base64
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from contrashift.evaluation.statistics import interval_ends
from contrashift.report.names import CONTROLS, study_label
from contrashift.report.results import Results, records, study_of

BLANK = "–"


@dataclass(frozen=True)
class Grid:
    """A table of text. The first cell of a row is its heading."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def without_blanks(self) -> "Grid":
        """The table without the rows and columns that hold no value."""
        rows = [row for row in self.rows if set(row[1:]) != {BLANK}]
        kept = [n for n in range(len(self.columns)) if any(row[n] != BLANK for row in rows)]
        columns, *body = ([row[n] for n in kept] for row in (self.columns, *rows))
        return Grid(self.title, columns, body)


@dataclass(frozen=True)
class Picture:
    """A PNG file to embed in a page."""

    png: Path
    title: str
    caption: str = ""
    # The command that draws it.
    command: str = ""

    @property
    def source(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png.read_bytes()).decode()}"

    @property
    def width(self) -> int:
        """The width in pixels, which a PNG's header holds at a fixed place."""
        return int.from_bytes(self.png.read_bytes()[16:20])


def render(template: str, package: str = "contrashift.report", /, **values: Any) -> str:
    """Fill a template from `templates/` in a package, escaping whatever reaches HTML.

    A page extends `page.html`, and shows a `Grid` or a `Picture` with the macros of `parts.html`.
    """
    return _environment(package).get_template(template).render(**values)


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            list(map(jinja2.PackageLoader, (package, "contrashift.report")))
        ),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def estimate(row: Mapping[str, Any], digits: int = 1) -> str:
    """A value with its interval."""
    if isnan(row["value"]):
        return BLANK
    value = f"{row['value']:z.{digits}f}"
    ends = ", ".join(interval_ends(row["ci_low"], row["ci_high"], digits))
    return (f"{value} [{ends}]" if ends else value).replace("-", "−")


def first_estimate(rows: pd.DataFrame, digits: int = 1) -> str:
    return estimate(records(rows)[0], digits) if len(rows) else BLANK


def controls_grid(results: Results) -> Grid:
    rows = [
        [study_label(study)]
        + [
            first_estimate(results.rows("controls", control=name, **study_of(study)))
            for name in CONTROLS
        ]
        + [f"{study['distinct_recommendations']:,} of {study['data_items']:,}"]
        for study in records(results["studies"])
    ]
    columns = ["Setting", *CONTROLS.values(), "Items recommended to anyone"]
    return Grid("Retrainings that changed the recommendation (%)", columns, rows)
