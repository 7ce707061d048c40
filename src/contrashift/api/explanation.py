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
    """What the model recommends when it is trained again without the reasons."""

    changed: bool
    recommendation: Recommendation


@dataclass(frozen=True)
class Explanation:
    """Why `recommendation` is the user's best unrated item; `str` gives a sentence and a table."""

    user: str
    method: str
    recommendation: Recommendation
    reasons: tuple[Reason, ...]
    verified: Verification | None = None

    def __str__(self) -> str:
        verdict = [_verdict(self.verified, len(self.reasons))] if self.verified else []
        return "\n\n".join([self.sentence, *filter(None, [_table(self.reasons)]), *verdict])

    @property
    def sentence(self) -> str:
        named = {o: [_name(r) for r in self.reasons if r.opinion == o] for o in _VERBS}
        clauses = [f"{_VERBS[o]} {_listed(names)}" for o, names in named.items() if names]
        recommend = f"recommend {_with_score(self.recommendation)}."
        if not clauses:
            return f"We {recommend} No removal of ratings was found that changes this."
        long = len(clauses) < len(self.reasons)
        return f"Because you {_listed(clauses, ', and ' if long else ' and ')}, we {recommend}"

    def to_dict(self) -> dict[str, Any]:
        """What `contrashift explain --json` prints."""
        return {
            "user": self.user,
            "method": self.method,
            "recommendation": asdict(self.recommendation),
            "explanation": [asdict(reason) for reason in self.reasons],
            **({"verified": asdict(self.verified)} if self.verified else {}),
        }


def printable(text: str) -> str:
    """Control characters in users' text must not reach a terminal."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def _name(item: Reason | Recommendation) -> str:
    return printable(f'"{item.title}"' if item.title else f"item {item.item}")


def _with_score(recommendation: Recommendation) -> str:
    return f"{_name(recommendation)} (score {recommendation.score:.2f})"


def _listed(parts: Sequence[str], last: str = " and ") -> str:
    return last.join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]


def _verdict(verified: Verification, count: int) -> str:
    removed = "this rating" if count == 1 else f"these {count} ratings"
    outcome = "changes to" if verified.changed else "is still"
    now = _with_score(verified.recommendation)
    return f"Retrained without {removed}, the recommendation {outcome} {now}."


def _table(reasons: Sequence[Reason]) -> str:
    if not reasons:
        return ""
    rows = [("item", "rating", "weight", "title" if any(r.title for r in reasons) else "")]
    for r in reasons:
        rows.append((printable(r.item), f"{r.rating:g}", f"{r.weight:.3g}", r.title or ""))
    a, b, c = (max(len(row[column]) for row in rows) for column in range(3))
    lines = (f"  {r[0]:<{a}}  {r[1]:>{b}}  {r[2]:>{c}}  {printable(r[3])}" for r in rows)
    return "\n".join(line.rstrip() for line in lines)
