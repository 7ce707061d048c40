"""A claim with its findings, and the row of claims.csv that they come to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from contrashift.report.claims.rules import Finding, Verdict, across_readings
from contrashift.report.claims.scope import SUBSTITUTE

CONTRA_PLUS = "Contra+"
SHIFT_CONSISTENT = "Shift-consistent"

PAPER_PRESET = "--cores all --configfile workflow/presets/paper.yaml"


@dataclass(frozen=True)
class Claim:
    paper: str
    place: str
    text: str
    rule: str
    # By the name of each reading of the paper that was run.
    readings: Mapping[str, Finding]
    # How the data or protocol fall short of the paper's.
    scope: Sequence[str] = ()
    # The verdict under each variant of the sensitivity study, if that ran on the claim's data.
    variants: Mapping[str, Verdict] = field(default_factory=dict)

    @property
    def findings(self) -> dict[str, Finding]:
        return {name: f for name, f in self.readings.items() if f.verdict != Verdict.NOT_RUN}

    @property
    def verdict(self) -> Verdict:
        verdict = across_readings(list(self.findings.values()))
        is_rescued = verdict == Verdict.FAILS and Verdict.HOLDS in self.variants.values()
        return Verdict.INCONCLUSIVE if is_rescued else verdict

    @property
    def command(self) -> str:
        target = "explanations" if self.paper == CONTRA_PLUS else "completion"
        return f"snakemake {target} {PAPER_PRESET}"

    @property
    def caveats(self) -> list[str]:
        """What must stand beside the verdict, however little room there is."""
        holding = sum(finding.verdict == Verdict.HOLDS for finding in self.findings.values())
        is_partial = 0 < holding < len(self.findings)
        caveats = [f"under {holding} of {len(self.findings)} readings"] if is_partial else []
        for note in self.scope if self.findings else ():
            caveats.append("substitute data" if note.startswith(SUBSTITUTE) else "reduced run")
        return list(dict.fromkeys(caveats))

    def row(self) -> dict[str, str]:
        ran = self.verdict != Verdict.NOT_RUN
        return {
            "paper": self.paper,
            "claim": self.text,
            "verdict": str(self.verdict),
            "evidence": self._evidence() if ran else f"Run it with: {self.command}",
            "place": self.place,
            "rule": self.rule,
            "scope": " ".join(dict.fromkeys(self.scope)) if ran else "",
            "readings": "; ".join(f"{name}: {f.verdict}" for name, f in self.findings.items()),
            "sensitivity": _by_verdict(self.variants) if ran else "",
            "command": self.command,
        }

    def _evidence(self) -> str:
        findings = self.findings
        best = across_readings(list(findings.values()))
        deciding = [name for name, finding in findings.items() if finding.verdict == best]
        name = max(deciding, key=lambda each: findings[each].support)
        if best != self.verdict:
            tally = "Fails under every reading, but holds in a sensitivity variant. "
        elif len(findings) == 1:
            tally = ""
        elif best == Verdict.FAILS:
            tally = f"Fails under every reading that was run: {'; '.join(findings)}. "
        else:
            counts = Counter(f.verdict for f in findings.values())
            parts = ", ".join(f"{v} under {counts[v]}" for v in Verdict if counts[v])
            tally = f"Of {len(findings)} readings, {parts}. "
        if name in findings[name].evidence:
            return f"{tally}{findings[name].evidence}"
        return f"{tally}{'Best reading' if tally else 'Reading'}: {name}. {findings[name].evidence}"


def _by_verdict(variants: Mapping[str, Verdict]) -> str:
    named = {v: [name for name, each in variants.items() if each == v] for v in Verdict}
    return "; ".join(f"{verdict}: {', '.join(names)}" for verdict, names in named.items() if names)
