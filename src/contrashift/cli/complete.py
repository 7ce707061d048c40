"""`contrashift complete`: the asked entries as CSV, each with its prediction."""

import io
import logging
import re
import sys
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd

from contrashift.arrays import Bools
from contrashift.completion.api import complete
from contrashift.data.reading.cells import RATING
from contrashift.data.reading.options import ReadOptions
from contrashift.data.reading.reader import read_queries, read_source
from contrashift.data.reading.table import Table
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

_FORMULA = r"^(?![-+]?[\d.]+$)(?=[=+\-@])"


def run(arguments: Namespace, options: ReadOptions) -> None:
    data = read_source(arguments.file, options).table
    asked = _read_asked(arguments.predict, data, options)
    known = _known(asked.entries, data.entries, arguments)
    axes = options.axis_names
    completion = complete(data.entries, method=arguments.method, axes=axes, k=arguments.k)
    predictions = np.full(len(known), np.nan)
    predictions[known] = completion.predict(asked.entries[known])
    if empty := int(np.isnan(predictions).sum()):
        _log.warning("the data do not determine %d of the %d entries", empty, len(known))
    headers = {axis: name for axis, name in asked.columns.items() if isinstance(name, str)}
    if arguments.spreadsheet:
        headers = {axis: re.sub(_FORMULA, "'", name) for axis, name in headers.items()}
    table = _guarded(asked.entries, arguments.spreadsheet).assign(prediction=predictions)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    table = table.rename(columns=headers)
    table.to_csv(sys.stdout, index=False, float_format="%.15g", lineterminator="\n")


def _read_asked(path: str, data: Table, options: ReadOptions) -> Table:
    """The file may call its columns as the data do or as usual, and be saved like them or not."""
    own_names = [name for axis, name in data.columns.items() if axis != RATING]
    attempts = [ReadOptions(axes=options.axes), replace(options, value=None)]
    if options.separator or options.encoding:
        attempts.reverse()
    if all(isinstance(name, str) for name in own_names):
        by_number = any(name.isdecimal() for name in options.axis_names)
        attempts.insert(len(attempts) if by_number else 0, replace(attempts[0], axes=own_names))
    failures = []
    for attempt in attempts:
        try:
            asked = read_queries(path, attempt)
        except InputError as error:
            failures.append(error)
        else:
            columns = dict(zip(options.axis_names, asked.columns.values(), strict=True))
            return Table(asked.entries.set_axis(list(columns), axis="columns"), asked.form, columns)
    raise failures[0]


def _known(asked: pd.DataFrame, data: pd.DataFrame, arguments: Namespace) -> Bools:
    known = np.ones(len(asked), dtype=bool)
    for axis in asked.columns:
        known &= asked[axis].isin(data[axis].cat.categories).to_numpy()
        if not known.all() and not arguments.allow_unknown:
            raise InputError(
                f"{arguments.predict}: unknown {axis} {asked[axis].iloc[int(known.argmin())]!r}, "
                f"which {arguments.file} does not have; --allow-unknown leaves such entries empty"
            )
    return known


def _guarded(ids: pd.DataFrame, for_spreadsheet: bool) -> pd.DataFrame:
    guarded = ids.replace(_FORMULA, "'", regex=True)
    if for_spreadsheet:
        return guarded
    if not guarded.equals(ids):
        _log.warning("a spreadsheet would run some of these ids as formulas; see --spreadsheet")
    return ids
