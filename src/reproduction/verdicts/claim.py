"""A claim with its findings, and the row of claims.csv that they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan

from reproduction.names import listed
from reproduction.verdicts.rules import MOST_REPLICATES, POWER, Finding, Verdict
from reproduction.verdicts.scope import Note

CONTRA_PLUS = "Contra+"
# What we ask of Contra+, and its paper does not claim.
OUR_CHECKS = "Our checks on Contra+"
SHIFT_CONSISTENT = "Shift-consistent"

_PAPER_PRESET = "--cores all --configfile workflow/presets/paper.yaml"
_VERBS = {
    Verdict.HOLDS: "holds",
    Verdict.FAILS: "does not hold",
    Verdict.TIE: "is a tie",
    Verdict.INCONCLUSIVE: "is inconclusive",
}


@dataclass(frozen=True, kw_only=True)
class Claim:
    # The name by which code and claims.csv refer to it. It stays when the text is reworded.
    id: str
    paper: str
    section: str
    text: str
    rule: str
    # The one reading of the paper that decides, in words, and what it comes to.
    reading: str
    finding: Finding
    # Other readings, each by the one choice that it changes, as in "with biases".
    others: Mapping[str, Finding] = field(default_factory=dict)
    # How the data or protocol fall short of the paper's, and other doubts.
    scope: Sequence[Note] = ()
    # The verdict under each variant of the sensitivity study, if that ran on the claim's data.
    variants: Mapping[str, Verdict] = field(default_factory=dict)
    # Whether it rests on studies that can be replicated.
    is_sampled: bool = False
    # Whether it is one of the few on which the paper's contribution rests.
    is_main: bool = False
    # Whether the same claim is judged on a stand-in for this data set, and is counted there.
    has_stand_in: bool = False
    # Its line in a run's short answer, if it can have one.
    gist: str = ""
    # The answer shows the first claim of each topic that was run. So a claim on one data set, with
    # the id of a main claim as its topic, speaks for that claim in a small run.
    topic: str = ""

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict

    @property
    def other_findings(self) -> dict[str, Finding]:
        return {name: f for name, f in self.others.items() if f.verdict != Verdict.NOT_RUN}

    @property
    def disagreement(self) -> str:
        """A sentence for each other verdict, with the choices that lead to it."""
        named = _by_verdict({name: f.verdict for name, f in self.other_findings.items()})
        named.pop(self.verdict, None)
        return " ".join(f"It {_VERBS[v]} {listed(names, 'or')}." for v, names in named.items())

    @property
    def agreement(self) -> str:
        """The choices that change the verdict, and the number of other readings that agree."""
        count = sum(each.verdict == self.verdict for each in self.other_findings.values())
        which = "other reading agrees" if count == 1 else f"{count} other readings agree"
        return f"{self.disagreement} The {which}.".strip() if count else self.disagreement

    @property
    def notes(self) -> Sequence[Note]:
        return self.scope if self.finding.evidence else ()

    @property
    def caveats(self) -> list[str]:
        """The doubts that bear on this claim in particular, and so stand beside its verdict."""
        phrases = [note.phrase for note in self.notes if not note.is_general]
        return list(dict.fromkeys([*filter(None, [self._to_decide()]), *phrases]))

    @property
    def command(self) -> str:
        target = "completion" if self.paper == SHIFT_CONSISTENT else "explanations"
        return f"snakemake {target} {_PAPER_PRESET}"

    def row(self) -> dict[str, str | int]:
        variants = [f"{v}: {', '.join(names)}" for v, names in _by_verdict(self.variants).items()]
        readings = {self.reading: self.finding} | self.other_findings
        run_it = f" Run it with: {self.command}" if self.verdict == Verdict.NOT_RUN else ""
        return {
            "paper": self.paper,
            "claim": self.text,
            "verdict": str(self.verdict),
            "evidence": (self.finding.evidence + run_it).strip(),
            "place": self.section,
            "rule": self.rule,
            "scope": " ".join(dict.fromkeys(note.text for note in self.notes)),
            "readings": "; ".join(f"{name}: {f.verdict}" for name, f in readings.items()),
            "sensitivity": "; ".join(variants),
            "command": self.command,
            "reading": self.reading,
            "other_readings": self.agreement,
            "to_decide": self._to_decide(),
            "main": self.is_main,
            "replicates": self.finding.replicates if self.is_sampled and self.finding.cells else "",
            "id": self.id,
        }

    def _to_decide(self) -> str:
        if self.verdict != Verdict.INCONCLUSIVE or not self.is_sampled:
            return ""
        needed = self.finding.replicates_needed
        if needed is None and any(isnan(cell.measured.low) for cell in self.finding.cells):
            return "a measurement has no interval, so the replicates that it needs are unknown"
        if needed is None:
            return f"even {MOST_REPLICATES:,} replicates of these studies would not decide it"
        # One replicate shows only the users' part of the spread.
        roughly = "about" if self.finding.replicates > 1 else "at least"
        return f"{roughly} {needed} replicates would decide it with {POWER:.0%} power"


def _by_verdict(verdicts: Mapping[str, Verdict]) -> dict[Verdict, list[str]]:
    named = {v: [name for name, each in verdicts.items() if each == v] for v in Verdict}
    return {verdict: names for verdict, names in named.items() if names}
