"""Which data stands in for the papers', and the notes that stand beside a verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from contrashift.report.names import dataset_label

# Of these, the first that a run has stands in.
_STAND_INS = {"netflix": ("netflix-600k", "netflix-sample"), "ml-100k": ("planted",)}
_PAPERS_DATA = ("ml-100k", "ml-1m", "ml-10m", "netflix")


class Note(NamedTuple):
    """A doubt about a verdict. `phrase` stands beside the verdict, and `text` in its details.

    A general note is about the studies as a whole. Its phrase is a sentence, which is said once.
    """

    phrase: str
    text: str
    is_general: bool = False


def nearest(dataset: str, present: Sequence[str]) -> str:
    """The data set itself, or else its stand-in if the run has one."""
    return next((n for n in (dataset, *_STAND_INS.get(dataset, ())) if n in present), dataset)


def with_stand_in(dataset: str, present: Sequence[str]) -> list[tuple[str, bool]]:
    """The data sets that get a verdict for one of the paper's, and whether each has a stand-in."""
    judged = nearest(dataset, present)
    return [(name, name != judged) for name in dict.fromkeys([dataset, judged])]


def has_verdicts(dataset: str) -> bool:
    return dataset in _PAPERS_DATA or any(dataset in each for each in _STAND_INS.values())


def substitute(datasets: Sequence[str]) -> list[Note]:
    labels = list(map(dataset_label, datasets))
    return listing("on other data than the paper's", "Substitute data", labels)


def data_scope(datasets: Sequence[str]) -> list[Note]:
    return substitute([name for name in datasets if name not in _PAPERS_DATA])


def listing(phrase: str, lead: str, cases: Sequence[str]) -> list[Note]:
    """A note that lists the cases after `lead`, or no note if there is no case."""
    return [Note(phrase, f"{lead}: {'; '.join(cases)}.")] if cases else []


def general(sentence: str, lead: str, cases: Sequence[str]) -> list[Note]:
    return [note._replace(is_general=True) for note in listing(sentence, lead, cases)]
