"""What `benchmark` returns: the workflow's tables, and their layouts for a paper."""

import importlib.util
import logging
import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from contrashift.api.output_folder import replacing
from contrashift.report.catalogue import SCORE_TABLES
from contrashift.report.leaderboard.board import boards, wide_table
from contrashift.report.leaderboard.latex import as_latex
from contrashift.report.leaderboard.layouts import as_html, as_text
from contrashift.report.leaderboard.page import page
from contrashift.report.leaderboard.pairs import all_pairs
from contrashift.report.pooling import Pooled, pooled_table
from contrashift.report.results import STUDY, Results
from contrashift.tables import write_table

_log = logging.getLogger(__name__)

_FIGURE = "leaderboard.png"
_TABLES = (
    *SCORE_TABLES,
    *("tuning", "skipped", "transfer", "datamodel", "replicates", "pooled", "leaderboard", "pairs"),
)
SAVED_FILES = (
    *(f"{name}.csv" for name in _TABLES if name != "protocol"),
    *(_FIGURE, "leaderboard.pdf", "leaderboard.txt", "leaderboard.tex", "report.html"),
)


class Benchmark:
    """The result of `benchmark`. It prints as the leaderboard; `tables` has each table by name."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], against: str | None = None) -> None:
        self._results = results = Pooled.of(Results(tables))
        self._boards = boards(results, against)
        self._leaderboard = wide_table(self._boards)
        self.tables = {
            **tables,
            "pooled": pooled_table(results),
            "leaderboard": self._leaderboard,
            "pairs": all_pairs(results),
        }
        if self._boards[0].is_masking_only:
            self.tables = {name: _without_retraining(own) for name, own in self.tables.items()}

    def __repr__(self) -> str:
        return "\n".join(map(as_text, self._boards)).rstrip("\n")

    def _repr_html_(self) -> str:
        return "".join(map(as_html, self._boards))

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each `method`, `metric`, `size` and `top`, with `value` and its interval."""
        first = ["method", "metric", "size", "value", "ci_low", "ci_high"]
        facts = ["variant", "method", "label", "uses", "recurs", "pos", "neg", "seconds"]
        table = self._results["explanations"].merge(self._leaderboard[facts], "left")
        unwanted = {*STUDY, "half_width"} - {"judge_seeds", "masking_only"}
        table = table.assign(top=table["list_length"]).drop(columns=[*unwanted], errors="ignore")
        return table[list(dict.fromkeys([*first, *table.columns]))]

    def to_latex(self) -> str:
        return "\n".join(map(as_latex, self._boards))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write every table as CSV, the wide one also as text and LaTeX, the figure and a page.

        Nothing is written if that would replace a file that `save` did not write.
        """
        with replacing(Path(folder), SAVED_FILES) as scratch:
            for name, table in self.tables.items():
                write_table(table, scratch / f"{name}.csv")
            figure = scratch / _FIGURE if self._save_figure(scratch / _FIGURE) else None
            texts = {
                "leaderboard.txt": f"{self!r}\n",
                "leaderboard.tex": self.to_latex(),
                "report.html": page(Pooled.of(Results(self.tables)), self._boards, figure),
            }
            for name, text in texts.items():
                (scratch / name).write_text(text, "utf-8")

    def _save_figure(self, png: Path) -> bool:
        if not importlib.util.find_spec("seaborn"):
            _log.warning("no figure was drawn: that needs seaborn (pip install seaborn)")
            return False
        import matplotlib

        from contrashift.report.leaderboard.figure import leaderboard_figure
        from contrashift.report.style import save_figure, use_style

        # The style must not leak into the caller's own plots.
        with matplotlib.rc_context():
            use_style()
            save_figure(leaderboard_figure(self._boards), png)
        return True


def _without_retraining(table: pd.DataFrame) -> pd.DataFrame:
    """The table without the columns about retraining, for a study that has none."""
    return table.drop(columns=["shares_retrainings", "users_per_retraining"], errors="ignore")
