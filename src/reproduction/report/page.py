"""The report of a run: its page, and the short text that the run prints."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from contrashift.data.datasets import CLICKS_OF, DATASETS, PLANTED
from contrashift.explain.registry import built_in_methods, split_name
from contrashift.models.registry import families
from contrashift.report.leaderboard.board import Board, boards
from contrashift.report.leaderboard.layouts import as_html
from contrashift.report.names import study_label
from contrashift.report.page import Picture, controls_grid, render
from contrashift.report.pooling import Pooled
from contrashift.report.results import Results, distinct, groups, records
from contrashift.storage import written_whole
from reproduction.contra.paper import SVD
from reproduction.contra.readings import leaderboard_studies, on_papers_data, overview_studies
from reproduction.publishing.results_versions import outdated_note
from reproduction.report import grids
from reproduction.report.agreement import Compared, agreement, agreement_grid, agreement_in_words
from reproduction.report.claims import answers, judge_claims
from reproduction.report.figures import figures_of, remove_stale_figures
from reproduction.tables import contents_of
from reproduction.verdicts.claim import CONTRA_PLUS, OUR_CHECKS, SHIFT_CONSISTENT, Claim
from reproduction.verdicts.rules import Verdict
from reproduction.verdicts.scope import has_verdicts

_PAPERS = {
    CONTRA_PLUS: "Explaining Recommendation Systems through Contrapositive Perturbations",
    OUR_CHECKS: OUR_CHECKS,
    SHIFT_CONSISTENT: "An Admissible Shift-Consistent Method for Recommender Systems",
}
_PRESETS = ("smoke", "reduced", "paper")
_OWN_RUN = (
    "This run has your own data, model or method. Its report is about that, and not about whether"
    " the papers reproduce."
)
_COLUMNS = 80


@dataclass(frozen=True)
class _Figure(Picture):
    section: str = ""


@dataclass(frozen=True)
class Report:
    # The folder under results/.
    name: str
    tables: Results
    pngs: Sequence[Path] = ()
    # Each run's record, with the settings that it made where there are several runs.
    runs: Sequence[tuple[Mapping[str, Any], Sequence[str]]] = ()
    # What to compare the run with; None for the published results themselves.
    published: Results | None = None
    # The method that the leaderboards test the others against.
    against: str | None = None

    @cached_property
    def results(self) -> Pooled:
        return Pooled.of(self.tables)

    @cached_property
    def claims(self) -> list[Claim]:
        return judge_claims(self.results)

    @cached_property
    def is_own(self) -> bool:
        """Whether the run is about someone's own data, model or method, and not the papers."""
        studies, completions = self.results["studies"], self.results["completion"]
        datasets = distinct(studies, "dataset") + distinct(completions, "dataset")
        methods = {split_name(name).plain for name in distinct(self.results["summary"], "method")}
        return bool(
            set(datasets) - {*DATASETS, *CLICKS_OF, PLANTED}
            or (datasets and not any(map(has_verdicts, datasets)))
            or set(distinct(studies, "model")) - set(families())
            or methods - set(built_in_methods())
        )

    @cached_property
    def compared(self) -> list[Compared]:
        """The settings that are also published. Their first replicates are compared."""
        return [] if self.published is None else agreement(self.tables, self.published)

    @property
    def version_note(self) -> str:
        """What the code has changed since the published results were computed, if anything."""
        runs = (self.tables if self.published is None else self.published)["runs"]
        return outdated_note(
            {key["branch"]: own["results_version"].min() for key, own in groups(runs, "branch")}
        )

    def text(self) -> str:
        """The content of verdicts.txt. A default run's fits a terminal of 80 × 24."""
        parts = [textwrap.fill(_OWN_RUN, _COLUMNS)] if self.is_own else []
        for answer in [] if self.is_own else answers(self.results, self.claims):
            lines = [f"  {verdict:<15}{claim}" for verdict, claim in answer.lines]
            lines = [textwrap.fill(line, _COLUMNS, subsequent_indent=" " * 17) for line in lines]
            parts.append("\n".join([textwrap.fill(answer.headline, _COLUMNS), *lines]))
        if self.compared or not self.is_own:
            parts.append(textwrap.fill(self._agreement(), _COLUMNS))
        return "\n\n".join(parts) + "\n"

    def html(self) -> str:
        figures, studies = self._figures(), overview_studies(self.results)
        return render(
            "report.html",
            "reproduction.report",
            report=self,
            answers=answers(self.results, self.claims),
            papers=list(self._papers(figures)),
            figures=figures,
            grids=grids,
            overview=studies,
            leaderboard=leaderboard_studies(self.results),
            boards=map(as_html, self._own_boards()),
            controls=controls_grid(self.results),
            examples={study_label(study): list(self._examples(study)) for study in studies},
            agreement=agreement_grid(self.compared),
            agreement_in_words=self._agreement(),
            as_json=lambda value: json.dumps(value, indent=1, ensure_ascii=False),
        )

    def write(self, page: Path, verdicts: Path | None = None) -> None:
        """Write the page, and remove the figures beside it that no longer belong to it."""
        for path, content in ((page, self.html), (verdicts, self.text)):
            if path:
                with written_whole(path) as scratch:
                    scratch.write_text(content(), "utf-8")
        remove_stale_figures(page.parent, contents_of(self.results))

    def _agreement(self) -> str:
        main = [] if self.is_own else on_papers_data(self.results, SVD).studies
        return agreement_in_words(self.compared, main, is_outdated=bool(self.version_note))

    def _figures(self) -> dict[str, _Figure]:
        preset = "reduced" if self.name == "published" else self.name
        overlay = f"workflow/presets/{preset}.yaml" if preset in _PRESETS else "YOUR_CONFIG.yaml"
        flags = "--cores all" if preset == "default" else f"--cores all --configfile {overlay}"
        drawn = {png.stem: png for png in self.pngs}
        return {
            name: _Figure(
                drawn[name], e.title, e.caption, f"snakemake {e.target} {flags}", e.section
            )
            for name, e in figures_of(contents_of(self.results)).items()
            if name in drawn
        }

    def _papers(self, figures: Mapping[str, _Figure]) -> Iterator[dict[str, Any]]:
        for name, title in _PAPERS.items():
            own = [claim for claim in self.claims if claim.paper == name]
            own = [claim for claim in own if claim.verdict != Verdict.NOT_RUN or not self.is_own]
            own.sort(key=lambda claim: (not claim.is_main, claim.verdict == Verdict.NOT_RUN))
            notes = [note.phrase for claim in own for note in claim.notes if note.is_general]
            # Our checks rest on the paper's studies, whose notes stand just above them.
            notes = [] if name == OUR_CHECKS else list(dict.fromkeys(notes))
            if own:
                claims = [self._claim(claim, figures) for claim in own]
                yield {"name": name, "title": title, "notes": notes, "claims": claims}

    def _claim(self, claim: Claim, figures: Mapping[str, _Figure]) -> dict[str, Any]:
        caveats = claim.caveats
        if self.published is not None and claim.verdict != Verdict.NOT_RUN:
            # A run with fewer users or data sets than ours may come to another verdict.
            theirs = set(self.published.rows("claims", id=claim.id)["verdict"])
            caveats += [
                f"published verdict: {v}" for v in theirs - {claim.verdict, Verdict.NOT_RUN}
            ]
        return claim.row() | {
            "findings": claim.other_findings,
            "disagreement": claim.disagreement,
            "caveats": caveats,
            "figures": [
                name
                for name, figure in figures.items()
                if (figure.section == "completion") == (claim.paper == SHIFT_CONSISTENT)
                and figure.title.startswith(claim.section.partition(",")[0])
            ],
        }

    def _own_boards(self) -> list[Board]:
        """The boards except those as printed, which reward naming the user's favourite items."""
        every = boards(self.results, self.against) if self.is_own else []
        return [each for each in every if not each.study["as_printed"]]

    def _examples(self, study: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """For each sample user, every method's explanation and what retraining then did."""
        for user, rows in groups(self.results.rows("examples", **study), "user", "recommendation"):
            methods = groups(rows, "method")
            picks = {
                self.results.label(m["method"], **study): records(own.sort_values("rank"))
                for m, own in methods
            }
            yield user | {"picks": picks}
