"""Fills the templates. Everything that reaches the page is escaped."""

import base64
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from contrashift.report.catalogue import FIGURES, describe_figure
from contrashift.report.claims.claim import Claim
from contrashift.report.claims.rules import Verdict
from contrashift.report.page import grids
from contrashift.report.page.agreement import agreement, published_caveats
from contrashift.report.page.examples import examples
from contrashift.report.results import Results
from contrashift.storage import written_whole

_PAPERS = {
    "Contra+": "Explaining Recommendation Systems Through Contrapositive Perturbations",
    "Shift-consistent": "An Admissible Shift-Consistent Method for Recommender Systems",
}
_PRESETS = ("smoke", "reduced", "paper")


@dataclass(frozen=True)
class Report:
    # The folder under results/.
    name: str
    results: Results
    claims: Sequence[Claim]
    figures: Sequence[Path]
    # Each run record, with the settings that it made where there are several.
    runs: Sequence[tuple[Mapping[str, Any], Sequence[str]]]
    # What to compare the run with; None for the published results themselves.
    published: Results | None = None

    def write_page(self, path: Path) -> None:
        order = {name: number for number, name in enumerate(FIGURES)}
        pngs = sorted(self.figures, key=lambda png: order.get(png.stem, len(order)))
        compared = None if self.published is None else agreement(self.results, self.published)
        self._write(
            "report.html",
            path,
            figures=[self._figure(png) for png in pngs],
            examples=list(examples(self.results)),
            agreement=compared,
        )

    def write_summary(self, path: Path) -> None:
        self._write("summary.md", path)

    def _write(self, template: str, path: Path, **more: Any) -> None:
        page = _environment().get_template(template)
        text = page.render(report=self, papers=self._papers(), grids=grids, **more)
        with written_whole(path) as scratch:
            scratch.write_text(text, "utf-8")

    def _papers(self) -> list[dict[str, Any]]:
        papers = []
        for name, title in _PAPERS.items():
            own = [claim for claim in self.claims if claim.paper == name]
            counted = Counter(claim.verdict for claim in own)
            rows = [self._claim(claim) for claim in own]
            counts = {str(verdict): counted[verdict] for verdict in Verdict}
            papers.append({"name": name, "title": title, "claims": rows, "counts": counts})
        return papers

    def _claim(self, claim: Claim) -> dict[str, Any]:
        caveats = claim.caveats + published_caveats(claim, self.published)
        return {**claim.row(), "findings": claim.findings, "caveats": caveats}

    def _figure(self, png: Path) -> dict[str, Any]:
        entry = describe_figure(png.stem)
        return asdict(entry) | _embedded(png) | {"command": self._command(entry.target)}

    def _command(self, target: str) -> str:
        preset = "reduced" if self.name == "published" else self.name
        overlay = f"workflow/presets/{preset}.yaml" if preset in _PRESETS else "YOUR_CONFIG.yaml"
        command = f"snakemake {target} --cores all"
        return command if preset == "default" else f"{command} --configfile {overlay}"


def _embedded(png: Path) -> dict[str, Any]:
    with Image.open(png) as image:
        return {"data": base64.b64encode(png.read_bytes()).decode(), "width": image.width}


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("contrashift.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
    # A table's cell may wrap before an interval, but not inside it.
    environment.filters["unbroken"] = lambda cell: re.sub(r", (?=[-\d.]+\])", ",\xa0", str(cell))
    environment.filters["md"] = lambda text: re.sub(r"([\\`*|<>]|(?<!\w)_|_(?!\w))", r"\\\1", text)
    return environment
