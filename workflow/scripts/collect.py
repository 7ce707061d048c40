"""Stack the parts of each table, in the order given."""

from pathlib import Path

import pandas as pd

from contrashift.tables import read_table, write_table
from scripts.step import run_step


def main(parts: list[Path], tables: list[Path]) -> None:
    """`parts` lists the first table's parts, then as many for the second, and so on."""
    each = len(parts) // len(tables)
    for index, table in enumerate(tables):
        read = [read_table(path) for path in parts[index * each : (index + 1) * each]]
        write_table(pd.concat([part for part in read if len(part)] or read[:1]), table)


if __name__ == "__main__":
    run_step(main)
