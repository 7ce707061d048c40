"""One look for every figure: each method keeps its name, colour and marker throughout."""

from pathlib import Path

import seaborn as sns
from matplotlib.figure import Figure

from contrashift.storage import written_whole

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_METHODS = {
    "contra": ("Contra+ (score)", "#D55E00", "o"),
    "contra-rating": ("Contra+ (rating)", "#E69F00", "s"),
    "similarity": ("Item similarity", "#56B4E9", "^"),
    "influence": ("Influence", "#0072B2", "D"),
    "random": ("Random", "#999999", "X"),
    "margin": ("Margin (ours)", "#CC79A7", "v"),
    "replay": ("Replay (ours)", "#009E73", "P"),
    "sc": ("SC", "#0072B2", "o"),
    "uc": ("UC", "#D55E00", "s"),
    "svd": ("SVD", "#009E73", "^"),
    "puresvd": ("PureSVD", "#CC79A7", "D"),
    "baseline": ("Bias baseline", "#999999", "X"),
}


def method_label(method: str) -> str:
    return _METHODS[method][0]


def method_colour(method: str) -> str:
    return _METHODS[method][1]


def method_marker(method: str) -> str:
    return _METHODS[method][2]


def use_style() -> None:
    # Without parse_math, a title with two dollar signs would be read as a formula.
    sns.set_theme(context="paper", style="whitegrid", rc={"text.parse_math": False})


def save_figure(figure: Figure, png: Path) -> None:
    """Write the PNG and a PDF beside it, undated so that the same tables give the same bytes."""
    with written_whole(png) as scratch:
        figure.savefig(scratch, format="png", dpi=130, bbox_inches="tight")
    with written_whole(png.with_suffix(".pdf")) as scratch:
        figure.savefig(scratch, format="pdf", bbox_inches="tight", metadata={"CreationDate": None})
