"""What lists a run's figures and tables. Planning imports this, so it must not load pandas."""

from collections.abc import Sequence
from dataclasses import dataclass

# Every replicate's values are kept of these. The others hold the first replicate alone.
REPLICATED_TABLES = (
    *("explanations", "summary", "controls", "comebacks", "masking", "mlp_sensitivity"),
    *("studies", "timings", "tuning", "user_scores", "diagnostics"),
)
FURTHER_TABLES = (
    "ceiling",
    "datamodel",
    "transfer",
    "smallest",
    "smallest_summary",
    "smallest_compared",
)
# The tables that are kept of a sensitivity variant, each as `sensitivity_<name>`.
VARIANT_TABLES = (
    *("explanations", "summary", "comparisons", "controls", "user_scores", "protocol", "sharing"),
)


@dataclass(frozen=True)
class Contents:
    """The studies and data sets of a run, which decide the figures that it has."""

    # The data set, model and variant of each.
    studies: Sequence[tuple[str, str, str]] = ()
    # The data sets of the completion experiments, and of the shift experiment.
    completed: Sequence[str] = ()
    shifted: Sequence[str] = ()


@dataclass(frozen=True)
class Entry:
    """One figure: where it stands in the report, what is said of it, and what draws it."""

    section: str
    title: str
    caption: str
    # The table that the figure is drawn from.
    table: str
    # `module:function`, which gets the results and `arguments`; loaded late, as seaborn is slow.
    drawer: str
    arguments: Sequence[object] = ()
    # The Snakemake target that makes it.
    target: str = "explanations"
