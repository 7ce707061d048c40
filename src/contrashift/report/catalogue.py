"""The names of a run's tables, and a figure's entry. Planning imports this: no pandas."""

from collections.abc import Sequence
from dataclasses import dataclass

# One job writes these for a study, so a study that has them all is finished.
SCORE_TABLES = (
    *("explanations", "summary", "comparisons", "user_scores", "studies", "controls"),
    *("comebacks", "contingency", "timings", "diagnostics", "examples", "protocol"),
    "masking",
)
# Those of which every replicate's values are kept. The others are the first replicate's alone.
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
# What is kept of a sensitivity variant's tables, each as `sensitivity_<name>`.
VARIANT_TABLES = (
    *("explanations", "summary", "comparisons", "controls", "user_scores", "protocol", "sharing"),
)


@dataclass(frozen=True)
class Contents:
    """What decides which figures a run has, besides its tables."""

    # Data set, model and variant.
    studies: Sequence[tuple[str, str, str]] = ()
    completed: Sequence[str] = ()
    shifted: Sequence[str] = ()


@dataclass(frozen=True)
class Entry:
    section: str
    title: str
    caption: str
    # The table that the figure is drawn from.
    table: str
    # `module:function`, which gets the results and `arguments`; loaded late, as seaborn is slow.
    drawer: str
    arguments: Sequence[str] = ()
    # The Snakemake target that makes it.
    target: str = "explanations"
