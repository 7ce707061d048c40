"""Heat maps of Contra+ over its options: γ and S on SVD, k and η on the MLP."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from contrashift.report.names import method_label
from contrashift.report.pooling import Pooled
from contrashift.report.results import STUDY, groups, records, where
from reproduction.contra.figures.parts import panels, studies_in, study_title

_SYMBOLS = {"gamma": "γ", "target": "S", "steps": "k", "eta": "η"}


def gamma_and_target(results: Pooled) -> Figure:
    rows = results["grid"].dropna(subset="gamma")
    cells = rows.assign(crossed=rows["ignores_item"] > 0.5)
    return _HeatMaps("gamma", "target", "ignores the recommended item").draw(results, cells)


def steps_and_eta(results: Pooled) -> Figure:
    fell = results.rows("mlp_sensitivity", metric="score_under_liked")
    key = [*STUDY, "method", "liked_by", "steps", "eta"]
    crossed = fell[key].assign(crossed=fell["value"] < 50)
    cells = results.rows("mlp_sensitivity", metric="m_contra").merge(crossed, on=key)
    return _HeatMaps("steps", "eta", "most scores stay liked").draw(results, cells)


@dataclass(frozen=True)
class _HeatMaps:
    """A panel for each study and ranking, with the liking that tuning chose."""

    x: str
    y: str
    cross_means: str

    def draw(self, results: Pooled, cells: pd.DataFrame) -> Figure:
        studies = studies_in(results, cells)
        parts = [
            (study | key, rows)
            for study in studies
            for key, rows in groups(where(cells, **study), "method")
        ]
        values = pd.concat(rows["value"] for _, rows in parts).dropna()
        scale = {"vmin": values.min(), "vmax": values.max()} if len(values) else {}
        figure, axes = panels(len(parts), 2, 4, 2.3)
        for panel, (key, rows) in zip(axes, parts, strict=True):
            chosen = next(iter(records(results.rows("tuning", chosen=True, **key))), {})
            liking = chosen.get("liked_by", rows["liked_by"].iloc[0])
            mesh = self._draw_panel(panel, where(rows, liked_by=liking), chosen, scale)
            ranking = f"{method_label(key.pop('method'))}, liked by {liking}"
            panel.set_title(f"{study_title(results, key)}\n{ranking}", fontsize="small")
        figure.colorbar(mesh, ax=axes, label="Mean M_contra (%)", fraction=0.03, aspect=30)
        note = f"Box: chosen by the first replicate's tuning. Cross: {self.cross_means}."
        figure.supxlabel(note, size="medium")
        return figure

    def _draw_panel(
        self, axes: Axes, rows: pd.DataFrame, chosen: dict[str, Any], scale: dict[str, Any]
    ) -> QuadMesh:
        values, crossed = (
            rows.pivot(index=self.y, columns=self.x, values=name) for name in ("value", "crossed")
        )
        mesh = axes.pcolormesh(values, cmap=sns.light_palette("#B34700", as_cmap=True), **scale)
        y, x = np.nonzero(crossed.to_numpy())
        axes.plot(x + 0.5, y + 0.5, "x", color="black", markeredgewidth=0.8)
        if chosen:
            corner = list(values).index(chosen[self.x]), list(values.index).index(chosen[self.y])
            axes.add_patch(Rectangle(corner, 1, 1, fill=False, ec="black", lw=2, clip_on=False))
        for axis, ticks in ((axes.xaxis, values.columns), (axes.yaxis, values.index)):
            axis.set_ticks(np.arange(len(ticks)) + 0.5, [f"{t:g}" for t in ticks], size="small")
        axes.set(xlabel=_SYMBOLS[self.x], ylabel=_SYMBOLS[self.y])
        axes.grid(False)
        return mesh
