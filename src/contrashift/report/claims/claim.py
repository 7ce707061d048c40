"""A claim with its findings, and the row of claims.csv that they come to."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from contrashift.report.claims.rules import Finding, Verdict, across_readings
from contrashift.report.claims.scope import Note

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
    # How the data or protocol fall short of the paper's, and other doubts.
    scope: Sequence[Note] = ()
    # The verdict under each variant of the sensitivity study, if that ran on the claim's data.
    variants: Mapping[str, Verdict] = field(default_factory=dict)

    @property
    def findings(self) -> dict[str, Finding]:
        return {name: f for name, f in self.readings.items() if f.verdict != Verdict.NOT_RUN}

    @property
    def _before_variants(self) -> Verdict:
        return across_readings(list(self.findings.values()))

    @property
    def verdict(self) -> Verdict:
        verdict = self._before_variants
        is_rescued = verdict == Verdict.FAILS and bool(set(self.variants.values()) - {verdict})
        return Verdict.INCONCLUSIVE if is_rescued else verdict

    @property
    def command(self) -> str:
        target = "explanations" if self.paper == CONTRA_PLUS else "completion"
        return f"snakemake {target} {PAPER_PRESET}"

    @property
    def caveats(self) -> list[str]:
        """What must stand beside the verdict, however little room there is."""
        if not self.findings:
            return []
        tags = [note.tag for note in self.scope]
        return list(dict.fromkeys([*self._split_readings(), *self._other_variants(), *tags]))

    def row(self) -> dict[str, str]:
        ran = self.verdict != Verdict.NOT_RUN
        variants = [f"{v}: {', '.join(names)}" for v, names in _by_verdict(self.variants).items()]
        return {
            "paper": self.paper,
            "claim": self.text,
            "verdict": str(self.verdict),
            "evidence": self._evidence() if ran else f"Run it with: {self.command}",
            "place": self.place,
            "rule": self.rule,
            "scope": " ".join(dict.fromkeys(note.text for note in self.scope)) if ran else "",
            "readings": "; ".join(f"{name}: {f.verdict}" for name, f in self.findings.items()),
            "sensitivity": "; ".join(variants) if ran else "",
            "command": self.command,
        }

    def _split_readings(self) -> list[str]:
        counts, total = Counter(f.verdict for f in self.findings.values()), len(self.findings)
        decided = {"holds": counts[Verdict.HOLDS], "fails": counts[Verdict.FAILS]}
        if self.verdict != self._before_variants:
            return ["fails under every reading of the main studies"]
        parts = [f"{verb} under {count}" for verb, count in decided.items() if 0 < count < total]
        return [f"{' and '.join(parts)} of {total} readings"] if parts else []

    def _other_variants(self) -> Iterator[str]:
        for verdict, names in _by_verdict(self.variants).items():
            if verdict != self._before_variants:
                counted = f"{len(names)} of {len(self.variants)} variants"
                yield f"{verdict} in {f'the variant {names[0]}' if len(names) == 1 else counted}"

    def _evidence(self) -> str:
        findings = self.findings
        best = self._before_variants
        deciding = [name for name, finding in findings.items() if finding.verdict == best]
        name = max(deciding, key=lambda each: findings[each].support)
        if best != self.verdict:
            tally = f"Fails under {'; '.join(findings)}, but not in every sensitivity variant. "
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


def _by_verdict(variants: Mapping[str, Verdict]) -> dict[Verdict, list[str]]:
    named = {v: [name for name, each in variants.items() if each == v] for v in Verdict}
    return {verdict: names for verdict, names in named.items() if names}
