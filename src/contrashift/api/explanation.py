"""An explanation, in the user's own ids and on their scale, and its wording for a person."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

Opinion = Literal["liked", "lukewarm", "disliked"]

_VERBS = {"liked": "liked", "lukewarm": "were lukewarm about", "disliked": "disliked"}


@dataclass(frozen=True)
class Recommendation:
    """`score` is the predicted rating, unclipped."""

    item: str
    title: str | None
    score: float


@dataclass(frozen=True)
class Reason:
    """One of the user's ratings. Weights compare reasons within one explanation only."""

    item: str
    title: str | None
    rating: float
    weight: float
    opinion: Opinion


@dataclass(frozen=True)
class Verification:
    """Training again without the reasons: the item that then overtakes, or else the same one."""

    changed: bool
    recommendation: Recommendation


@dataclass(frozen=True)
class Explanation:
    """Why `recommendation` is the user's best unrated item; `str` gives a sentence and a table.

    For an item that was asked about, it is why the item keeps its `place`, counted from 1. With
    `instead_of`, it is why the item is ahead of that one.
    """

    user: str
    method: str
    recommendation: Recommendation
    reasons: tuple[Reason, ...]
    verified: Verification | None = None
    place: int | None = None
    instead_of: Recommendation | None = None

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [self.sentence, _table(self.reasons), self._verdict]))

    @property
    def sentence(self) -> str:
        named = {o: [_name(r) for r in self.reasons if r.opinion == o] for o in _VERBS}
        clauses = [f"{_VERBS[o]} {_listed(names)}" for o, names in named.items() if names]
        if not clauses:
            return f"We {self._claim}. No removal of ratings was found that changes this."
        last = ", and " if len(clauses) < len(self.reasons) else " and "
        return f"Because you {_listed(clauses, last)}, we {self._claim}.{self._at_stake}"

    def to_dict(self) -> dict[str, Any]:
        """What `contrashift explain --json` prints."""
        return {
            "user": self.user,
            "method": self.method,
            "recommendation": asdict(self.recommendation),
            **({"place": self.place} if self.place else {}),
            **({"instead_of": asdict(self.instead_of)} if self.instead_of else {}),
            "explanation": [asdict(reason) for reason in self.reasons],
            **({"verified": asdict(self.verified)} if self.verified else {}),
        }

    @property
    def _claim(self) -> str:
        item = _with_score(self.recommendation)
        if self.instead_of:
            return f"recommend {item} rather than {_with_score(self.instead_of)}"
        return f"rank {item} at number {self.place}" if self.place else f"recommend {item}"

    @property
    def _at_stake(self) -> str:
        """Only retraining can say "would"."""
        if not (self.place or self.instead_of):
            return ""
        rival = _name(self.instead_of) if self.instead_of else "an item that is now behind it"
        if self.verified is None:
            return f" Removing {self._removed} is estimated to do most to let {rival} pass it."
        if self.verified.changed:
            return f" Without {self._removed}, {_name(self.verified.recommendation)} would pass it."
        rivals = rival if self.instead_of else "all that are now behind it"
        return f" Even without {self._removed}, it would stay ahead of {rivals}."

    @property
    def _verdict(self) -> str:
        if self.verified is None:
            return ""
        changed, now = self.verified.changed, _with_score(self.verified.recommendation)
        if not (self.place or self.instead_of):
            outcome = f"the recommendation {'changes to' if changed else 'is still'} {now}"
        elif changed:
            outcome = f"{_name(self.recommendation)} falls behind {now}"
        else:
            outcome = f"{now} is not overtaken"
        return f"Retrained without {self._removed}, {outcome}."

    @property
    def _removed(self) -> str:
        return "this rating" if len(self.reasons) == 1 else f"these {len(self.reasons)} ratings"


def aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """A table for a terminal. `sides` has `<` or `>` for each column."""
    shown = [[printable(cell) for cell in row] for row in rows]
    specs = [f"{side}{max(len(row[n]) for row in shown)}" for n, side in enumerate(sides)]
    return "\n".join(f"  {'  '.join(map(format, row, specs))}".rstrip() for row in shown)


def printable(text: str) -> str:
    """Control characters in users' text must not reach a terminal."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def _name(item: Reason | Recommendation) -> str:
    return printable(f'"{item.title}"' if item.title else f"item {item.item}")


def _with_score(recommendation: Recommendation) -> str:
    return f"{_name(recommendation)} (score {recommendation.score:.2f})"


def _listed(parts: Sequence[str], last: str = " and ") -> str:
    return last.join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]


def _table(reasons: Sequence[Reason]) -> str:
    if not reasons:
        return ""
    rows = [("item", "rating", "weight", "title" if any(r.title for r in reasons) else "")]
    rows += [(r.item, f"{r.rating:g}", f"{r.weight:.3g}", r.title or "") for r in reasons]
    return aligned(rows, "<>><")
