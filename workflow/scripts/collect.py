"""Stack each table from the parts that have its name, in the order given."""

from pathlib import Path

import pandas as pd

from step import run_step

from contrashift.tables import read_table, write_table


def main(parts: list[Path], tables: list[Path]) -> None:
    for table in tables:
        read = [read_table(p) for p in parts if p.name == table.name.removeprefix("sensitivity_")]
        write_table(pd.concat([part for part in read if len(part)] or read[:1]), table)


if __name__ == "__main__":
    run_step(main)
