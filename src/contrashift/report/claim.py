"""A claim with its findings, and the row of claims.csv that they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isnan

from contrashift.report.names import listed
from contrashift.report.rules import MOST_REPLICATES, POWER, Finding, Verdict
from contrashift.report.scope import Note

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


@dataclass(frozen=True)
class Claim:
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

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict

    @property
    def other_findings(self) -> dict[str, Finding]:
        return {name: f for name, f in self.others.items() if f.verdict != Verdict.NOT_RUN}

    @property
    def agreement(self) -> str:
        """In words: whether the other readings agree, and which choices change the verdict."""
        named = _by_verdict({name: f.verdict for name, f in self.other_findings.items()})
        agreeing = len(named.pop(self.verdict, []))
        said = [f"It {_VERBS[verdict]} {listed(names, 'or')}." for verdict, names in named.items()]
        if agreeing:
            which = "other reading agrees" if agreeing == 1 else f"{agreeing} other readings agree"
            said.append(f"The {which}.")
        return " ".join(said)

    @property
    def caveats(self) -> list[str]:
        """What must stand beside the verdict, however little room there is."""
        phrases = [note.phrase for note in self.scope if self.finding.evidence]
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
            "scope": " ".join(dict.fromkeys(n.text for n in self.scope if self.finding.evidence)),
            "readings": "; ".join(f"{name}: {f.verdict}" for name, f in readings.items()),
            "sensitivity": "; ".join(variants),
            "command": self.command,
            "reading": self.reading,
            "other_readings": self.agreement,
            "to_decide": self._to_decide(),
            "main": self.is_main,
            "replicates": self.finding.replicates if self.is_sampled and self.finding.cells else "",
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


def tally(claims: Sequence[Claim], paper: str) -> str:
    own = [claim for claim in claims if claim.paper == paper and not claim.has_stand_in]
    main = [claim.verdict for claim in own if claim.is_main]
    others = [claim.verdict for claim in own if not claim.is_main]
    if set(main + others) <= {Verdict.NOT_RUN}:
        return "None of its claims was run."
    counts = f"Of its {len(main)} main claims, {_counted(main)}"
    return f"{_answer(main, others)}. {counts}. Of the other {len(others)}, {_counted(others)}."


def _answer(main: Sequence[Verdict], others: Sequence[Verdict]) -> str:
    """The main claims decide, unless too few of them were run."""
    every = {*main, *others} - {Verdict.NOT_RUN}
    has_main = 2 * main.count(Verdict.NOT_RUN) < len(main)
    deciding = set(main) - {Verdict.NOT_RUN} if has_main else every
    if deciding == {Verdict.HOLDS}:
        return "It reproduces" if every == deciding else "Its main claims reproduce"
    if not every & {Verdict.FAILS, Verdict.TIE}:
        return "Nothing speaks against it so far"
    if Verdict.HOLDS in deciding:
        return "It reproduces in part"
    return (
        "Its main claims are undecided"
        if Verdict.INCONCLUSIVE in deciding and has_main
        else "It does not reproduce"
    )


def _counted(verdicts: Sequence[Verdict]) -> str:
    words = {
        Verdict.HOLDS: ("holds", "hold"),
        Verdict.FAILS: ("does not hold", "do not hold"),
        Verdict.TIE: ("is a tie", "are ties"),
        Verdict.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
        Verdict.NOT_RUN: ("was not run", "were not run"),
    }
    counts = ((verdicts.count(verdict), *forms) for verdict, forms in words.items())
    return listed([f"{n} {one if n == 1 else several}" for n, one, several in counts if n])
