"""Does the completion paper reproduce? A few plain sentences, with numbers from the tables."""

from collections.abc import Sequence

from contrashift.report.claim import SHIFT_CONSISTENT, Claim, tally
from contrashift.report.names import dataset_label, listed, span
from contrashift.report.results import Results, distinct, where
from contrashift.report.scope import has_verdicts
from contrashift.studies.completion.claims import usual_fraction


def completion_answer(results: Results, claims: Sequence[Claim]) -> list[str]:
    """Empty if the run has none of the paper's data sets."""
    datasets = [name for name in distinct(results["completion"], "dataset") if has_verdicts(name)]
    if not datasets:
        return []
    sentences = [tally(claims, SHIFT_CONSISTENT)]
    gaps = results.rows("completion_gaps", dataset=datasets, method="uc", metric="rmse").dropna(
        subset="value"
    )
    if len(gaps):
        fraction = usual_fraction(gaps)
        sentences.append(
            f"Trained on {fraction:.0%} of {listed(list(map(dataset_label, datasets)))}, UC's RMSE "
            f"less SC's is {span(where(gaps, fraction=fraction)['value'], '.3f')}."
        )
    trials = results.rows("shift_users", dataset=datasets, experiment="shift", top_n=10)
    if len(trials := trials.dropna(subset="users_changed") if len(trials) else trials):
        most = trials.groupby("method")["users_changed"].max()
        sentences.append(
            f"One user's shift of their ratings changes the top ten of {most['sc']:,.0f} other "
            f"users under SC, of up to {most['svd']:,.0f} under SVD and of up to "
            f"{most['puresvd']:,.0f} under PureSVD, reorderings included."
        )
    rankings = results.rows("completion_lists", dataset=datasets, method="sc")
    if distinct(rankings, "distinct_rankings") == [1]:
        sentences.append("The price is that SC ranks the items alike for every user.")
    return sentences
