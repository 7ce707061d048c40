"""Fills the templates. Everything that reaches the page is escaped."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from contrashift.report.names import dataset_label, method_label, model_label
from contrashift.report.page import Picture, _environment, controls_grid, render
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results
from contrashift.storage import written_whole
from reproduction.catalogue import Entry
from reproduction.names import data_in_words
from reproduction.publishing.versions import mixed_code_warning
from reproduction.report import grids
from reproduction.report.agreement import Compared, agreement, agreement_grid, published_caveats
from reproduction.report.examples import examples
from reproduction.verdicts.claim import CONTRA_PLUS, OUR_CHECKS, SHIFT_CONSISTENT, Claim
from reproduction.verdicts.rules import Verdict

_PAPERS = {
    CONTRA_PLUS: "Explaining Recommendation Systems through Contrapositive Perturbations",
    OUR_CHECKS: OUR_CHECKS,
    SHIFT_CONSISTENT: "An Admissible Shift-Consistent Method for Recommender Systems",
}
_PRESETS = ("smoke", "reduced", "paper")


@dataclass(frozen=True)
class Report:
    # The folder under results/.
    name: str
    results: Pooled
    claims: Sequence[Claim]
    # What prose takes its numbers and conditions from. Every template gets these by name.
    facts: Mapping[str, Any]
    figures: Sequence[tuple[Entry, Path]]
    # Each run record, with the settings that it made where there are several.
    runs: Sequence[tuple[Mapping[str, Any], Sequence[str]]]
    # The study that speaks for each setting.
    headline: Sequence[Mapping[str, Any]]
    # Those on which all methods are compared.
    compared: Sequence[Mapping[str, Any]]
    # What to compare the run with; None for the published results themselves.
    published: Results | None = None
    # A run on someone's own data, model or method is not about the papers' claims: its page
    # opens with these tables, one for each study, in HTML that is already escaped.
    boards: Sequence[str] | None = None

    @property
    def is_own(self) -> bool:
        return self.boards is not None

    @property
    def warning(self) -> str:
        return mixed_code_warning(self.runs)

    @cached_property
    def opening(self) -> list[str]:
        return self.paragraphs("opening.md")

    @cached_property
    def agreement(self) -> list[Compared]:
        """A published study's first replicate is what a run with one replicate computes."""
        return [] if self.published is None else agreement(self.results.first, self.published)

    def paragraphs(self, template: str) -> list[str]:
        """Each on one line."""
        parts = re.split(r"\n\s*\n", self.render(template).strip())
        return [" ".join(part.split()) for part in parts]

    def write_page(self, path: Path) -> None:
        self.write(
            "report.html",
            path,
            figures={png.stem: self._figure(entry, png) for entry, png in self.figures},
            examples=list(examples(self.results, self.headline)),
            controls=controls_grid(self.results),
            agreement=agreement_grid(self.agreement),
        )

    def write(self, template: str, path: Path, **more: Any) -> None:
        with written_whole(path) as scratch:
            scratch.write_text(self.render(template, **more), "utf-8")

    def render(self, template: str, **more: Any) -> str:
        return render(
            template,
            "reproduction.report",
            report=self,
            papers=self._papers,
            grids=grids,
            **self.facts,
            **more,
        )

    @cached_property
    def _papers(self) -> list[dict[str, Any]]:
        papers = []
        for name, title in _PAPERS.items():
            own = [claim for claim in self.claims if claim.paper == name]
            own = [claim for claim in own if claim.verdict != Verdict.NOT_RUN or not self.is_own]
            own.sort(key=lambda claim: (not claim.is_main, claim.verdict == Verdict.NOT_RUN))
            notes = [note.phrase for claim in own for note in claim.notes if note.is_general]
            # Our checks rest on the paper's studies, whose notes stand just above them.
            notes = [] if name == OUR_CHECKS else list(dict.fromkeys(notes))
            if own:
                papers.append({"title": title, "notes": notes, "claims": [*map(self._claim, own)]})
        return papers

    def _claim(self, claim: Claim) -> dict[str, Any]:
        is_completion = claim.paper == SHIFT_CONSISTENT
        figures = [
            png.stem
            for entry, png in self.figures
            if (entry.section == "completion") == is_completion
            and entry.title.startswith(claim.section.partition(",")[0])
        ]
        return claim.row() | {
            "findings": claim.other_findings,
            "disagreement": claim.disagreement,
            "caveats": claim.caveats + published_caveats(claim, self.published),
            "figures": figures,
        }

    def _figure(self, entry: Entry, png: Path) -> dict[str, Any]:
        shown = Picture(png, entry.title)
        file = {"png": png, "source": shown.source, "width": shown.width}
        return asdict(entry) | file | {"command": self._command(entry.target)}

    def _command(self, target: str) -> str:
        preset = "reduced" if self.name == "published" else self.name
        overlay = f"workflow/presets/{preset}.yaml" if preset in _PRESETS else "YOUR_CONFIG.yaml"
        command = f"snakemake {target} --cores all"
        return command if preset == "default" else f"{command} --configfile {overlay}"


_FILTERS = _environment("reproduction.report").filters
_FILTERS["pretty"] = lambda value: json.dumps(value, indent=1, ensure_ascii=False)
_FILTERS["md"] = lambda text: re.sub(r"([\\`*|<>]|(?<!\w)_|_(?!\w))", r"\\\1", text)
for _label in (data_in_words, dataset_label, method_label, model_label):
    _FILTERS[_label.__name__] = _label
