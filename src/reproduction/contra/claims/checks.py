"""Two questions that the paper does not ask, and on which its evaluation turns."""

from collections.abc import Iterator
from dataclasses import replace

from contrashift.report.names import dataset_label
from contrashift.report.results import Results, records
from reproduction.contra.claims.comparisons import Comparison
from reproduction.contra.claims.judging import FEWEST_USERS, judged, on_papers_data
from reproduction.contra.paper import CONTROL, SVD
from reproduction.contra.readings import Interpretation
from reproduction.verdicts.claim import OUR_CHECKS, Claim
from reproduction.verdicts.rules import NOTHING, Cell, Finding, Measured, every


def our_checks(results: Results) -> Iterator[Claim]:
    datasets = on_papers_data(results, SVD).datasets
    for dataset in datasets:
        blind = Comparison(
            [dataset], SVD, [CONTROL], "comparable", ["mean"], with_counterfactual=False
        )
        text = f"{dataset_label(dataset)}, SVD: on M_contra, a control that never looks at the"
        claim = blind.claim(
            results, "The blind control", f"{text} recommendation is on par with Contra+."
        )
        yield replace(claim, paper=OUR_CHECKS)
    for dataset in datasets:
        yield replace(_comebacks(results, dataset), paper=OUR_CHECKS)


def _comebacks(results: Results, dataset: str) -> Claim:
    def judge(reading: Interpretation) -> Finding:
        rows = reading.rows(results, "comebacks")
        if not len(rows) or reading.method != "contra":
            return NOTHING
        shares = [
            Measured.of("Share of the changes, in percent", row, row["users"] >= FEWEST_USERS)
            for row in records(rows[rows["method"].isna()])
        ]
        return every([Cell(share, above=50) for share in shares])

    return judged(
        results,
        Interpretation(SVD, [dataset]),
        judge,
        section="Removed items that come back",
        text=f"{dataset_label(dataset)}, SVD: most changes that random removals cause are a"
        " removed item taking first place.",
        rule="every: of the random subsets that change the recommendation, in over half a removed"
        " item takes first place.",
        uses_metrics=True,
        methods=(),
    )
