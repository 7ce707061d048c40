"""The figures of both papers by name. Planning imports this, so it must not load pandas."""

from collections.abc import Collection
from itertools import product
from pathlib import Path

from contrashift.data.datasets import CLICKS_OF, DATASETS, PLANTED
from reproduction.catalogue import Contents, Entry
from reproduction.completion import figures as completion
from reproduction.contra import figures as contra

# Earlier releases drew these too, and `shift_all` for each data set.
_RETIRED = (
    *("ceiling", "datamodel", "grid", "mlp_steps", "noise", "time", "transfer", "other_models"),
    *("figure_2_barred", "figure_3_barred", "figure_4_barred", "other_models_barred"),
)


def figures_of(contents: Contents) -> dict[str, Entry]:
    """Every figure that a run with these contents can have, in the order of the page."""
    return dict([*contra.entries(contents), *completion.entries(contents)])


def figure_names(tables: Collection[str], contents: Contents) -> list[str]:
    """The figures that can be drawn from these tables."""
    return [name for name, entry in figures_of(contents).items() if entry.table in tables]


def remove_stale_figures(run: Path, contents: Contents) -> None:
    """Remove the figures that a run no longer has. Files of any other name are the user's."""
    prepared = [record.stem for record in run.glob("data/*.json")]
    datasets = [*DATASETS, *CLICKS_OF, PLANTED, *prepared]
    ours = {*figures_of(Contents((), datasets, datasets)), *contra.COMPARISONS, *contra.FIGURES}
    ours |= {*_RETIRED, *(f"shift_all_{dataset}" for dataset in datasets)}
    for name, suffix in product(ours - set(figures_of(contents)), ("png", "pdf")):
        (run / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)
