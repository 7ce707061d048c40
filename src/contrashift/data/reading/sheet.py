"""A table of cells whose columns have no roles yet, from text or from a frame."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from contrashift.data.reading.cells import Place, id_text, text_of
from contrashift.data.reading.text import check_size
from contrashift.errors import InputError

SAMPLE_ROWS = 200
_SHOWN_COLUMNS = 40


@dataclass(frozen=True, eq=False)
class Sheet:
    """`head` is the first rows. `load` gives whole columns, and says where each row stood."""

    source: object
    form: str
    header: list[str] | None
    head: pd.DataFrame
    load: Callable[[list[int]], tuple[pd.DataFrame, Place]]

    @property
    def width(self) -> int:
        return self.head.shape[1]

    def name(self, position: int) -> str:
        return self.header[position] if self.header else ""

    def sample(self, position: int) -> list[str]:
        """The text of a column's first cells, without the empty ones."""
        cells = self.head.iloc[:, position].dropna().tolist()
        return [text for cell in cells if (text := id_text(cell).strip())]

    def refusal(self, cause: str) -> InputError:
        """An error that shows the columns and the flags. A guessed hint might misread the file."""
        shown = list(range(min(self.width, _SHOWN_COLUMNS)))
        cells, _ = self.load(shown)
        names = [f"{self.name(position)!r:.30}" if self.header else "" for position in shown]
        pad = max(map(len, [*names, "name"]))
        lines = [f"  column  {'name':{pad}}  distinct  sample"]
        for position, name in enumerate(names):
            found = text_of(cells[position]).categories.drop("", "ignore")
            sample = ", ".join(repr(cell[:24]) for cell in found[:3])
            lines.append(f"  {position + 1:6}  {name:{pad}}  {len(found):8,}  {sample}")
        if self.width > _SHOWN_COLUMNS:
            lines.append(f"  and {self.width - _SHOWN_COLUMNS:,} more")
        flags = (
            "Give the columns by number or name: --axes USER,ITEM with --value RATING, or with "
            "--clicks if each row is a click. If each row is a user and each column an item, set "
            "--matrix; if each line lists a user's items, --lines users or --lines baskets"
        )
        return InputError("\n".join([f"{self.source}: {cause}.", *lines, flags]))


def sheet_of(frame: pd.DataFrame, source: object, form: str) -> Sheet:
    """A frame whose columns are labelled 0, 1, 2 and so on has no header."""
    check_size(source, len(frame))
    names, rows = [id_text(name) for name in frame.columns.get_level_values(-1)], frame.index
    header = None if names == [str(position) for position in range(len(names))] else names

    def load(positions: list[int]) -> tuple[pd.DataFrame, Place]:
        cells = frame.iloc[:, positions].set_axis(positions, axis="columns")
        return cells, lambda row: f"{source}, row {rows[row]}"

    return Sheet(source, form, header, frame.iloc[:SAMPLE_ROWS], load)
