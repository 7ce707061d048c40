"""An explanation, in the user's own ids and on their scale, and its wording for a person."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from contrashift.data.ratings import Kind

Opinion = Literal["liked", "lukewarm", "disliked", "chosen"]
Basis = Literal["history", "popularity"]

RATED: dict[Kind, str] = {"ratings": "rated", "clicks": "chosen"}
NOT_RATINGS = "Scores rank the items, and are not ratings."
BY_POPULARITY = "The history gives nothing to go on, so scores count the users who like an item."
ESTIMATE = "This is an estimate: training again may give another result."

_VERBS = {
    "liked": "liked",
    "lukewarm": "were lukewarm about",
    "disliked": "disliked",
    "chosen": "chose",
}
_NOUNS: dict[Kind, str] = {"ratings": "rating", "clicks": "choice"}
# A sentence names no more reasons than this. The table has them all.
_MOST_NAMED = 20


# These four are not frozen, since that would take longer than computing a list's explanations.
@dataclass(unsafe_hash=True)
class Recommendation:
    """A recommended item. `score` is its unclipped rating, if the model predicts ratings.

    On the `basis` of popularity, it counts the users who like the item. With `estimate`, training
    on the changed ratings may give another score.
    """

    item: str
    title: str | None
    score: float
    basis: Basis = "history"
    estimate: bool = False


@dataclass(unsafe_hash=True)
class Reason:
    """One of the user's ratings. Weights compare reasons within one explanation only."""

    item: str
    title: str | None
    rating: float
    weight: float
    opinion: Opinion


@dataclass(unsafe_hash=True)
class Verification:
    """The result of training again without the reasons, with the item that then leads.

    The explained item then has this `place`, and the same score as `tied` of its rivals. Neither
    counts the removed items; `removed_ahead` has the ids of those that would be ahead of it.
    """

    changed: bool
    recommendation: Recommendation
    place: int
    tied: int = 0
    removed_ahead: tuple[str, ...] = ()


@dataclass(unsafe_hash=True)
class Explanation:
    """Why `recommendation` is the user's best unrated item; `str` gives a sentence and a table.

    For an item that was asked about, it is why the item keeps its `place`, counted from 1. With
    `instead_of`, it is why the item is ahead of that one. No removal of fewer than `at_least`
    ratings lets a rival pass, and where it `is_impossible` none does. With `estimate`, training on
    the changed ratings may give another result. A visitor's `user` is None.
    """

    user: str | None
    method: str
    recommendation: Recommendation
    reasons: tuple[Reason, ...]
    verified: Verification | None = None
    place: int | None = None
    instead_of: Recommendation | None = None
    at_least: int | None = None
    is_impossible: bool = False
    kind: Kind = "ratings"
    scores_are_ratings: bool = True
    estimate: bool = False

    def __str__(self) -> str:
        notes = [self._verdict, self._proof, note_on(self.recommendation, self.scores_are_ratings)]
        return "\n\n".join(
            filter(None, [self.sentence, self._table, "\n".join(filter(None, notes))])
        )

    @property
    def proved(self) -> bool | None:
        """Whether the reasons are as few as can be; None where no bound is known."""
        return None if self.at_least is None else len(self.reasons) == self.at_least

    @property
    def sentence(self) -> str:
        if not self.reasons:
            text = f"We {self._claim}. {self._why_none}"
        else:
            text = f"{self._because}, we {self._claim}.{self._without_them}"
        return f"{text} {ESTIMATE}" if self.estimate else text

    @property
    def short_sentence(self) -> str:
        """A line to show a customer beside the item, with no score and no place."""
        if self.recommendation.basis == "popularity":
            return "Popular with other people."
        return f"{self._because}." if self.reasons else "Recommended for you."

    @property
    def _because(self) -> str:
        shown, others = self.reasons[:_MOST_NAMED], len(self.reasons[_MOST_NAMED:])
        named = {o: [_name(r) for r in shown if r.opinion == o] for o in _VERBS}
        clauses = [f"{_VERBS[o]} {_listed(names)}" for o, names in named.items() if names]
        if others:
            clauses.append(f"have {RATED[self.kind]} {others} more")
        last = ", and " if len(clauses) < len(self.reasons) else " and "
        return f"Because you {_listed(clauses, last)}"

    def to_dict(self) -> dict[str, Any]:
        """What `contrashift explain --json` prints."""
        record: dict[str, Any] = {
            "user": self.user,
            "method": self.method,
            "recommendation": asdict(self.recommendation),
            **({"place": self.place} if self.place else {}),
            **({"instead_of": asdict(self.instead_of)} if self.instead_of else {}),
            "explanation": [asdict(reason) for reason in self.reasons],
            "short_sentence": self.short_sentence,
            "estimate": self.estimate,
        }
        if self.verified:
            after = asdict(self.verified) | {"removed_ahead": list(self.verified.removed_ahead)}
            record["verified"] = {key: v for key, v in after.items() if v or key == "changed"}
        if self.at_least is not None:
            record |= {"at_least": self.at_least, "proved": self.proved}
        return record

    @property
    def _claim(self) -> str:
        item = self._with_score(self.recommendation)
        if self.instead_of:
            return f"recommend {item} rather than {self._with_score(self.instead_of)}"
        return f"rank {item} at number {self.place:,}" if self.place else f"recommend {item}"

    @property
    def _why_none(self) -> str:
        if self.recommendation.basis == "popularity":
            return "That goes by what other people like."
        if self.method != "smallest":
            return f"None of your {self.kind} was found to count toward it."
        if self.is_impossible:
            rival = _name(self.instead_of) if self.instead_of else "another item"
            return f"No removal of {self.kind} lets {rival} pass it."
        return f"No removal of {self.kind} was found that changes this."

    @property
    def _without_them(self) -> str:
        """What would happen without the reasons, if a retraining has shown it."""
        if (after := self.verified) is None:
            return ""
        them, place = "them" if len(self.reasons) > 1 else self._removed, _ordinal(after.place)
        if after.recommendation.basis == "popularity":
            return f" Without {them} we would have nothing to go on."
        if self.instead_of:
            rival = _name(self.instead_of)
            if after.changed or after.tied:
                return f" Without {them}, {rival} would {'tie with' if after.tied else 'pass'} it."
            return f" Even without {them}, it would stay ahead of {rival}."
        outcome = f"tie for {place}" if after.tied else f"be {place}"
        ahead = [_name(each) for each in self.reasons if each.item in after.removed_ahead]
        ahead[_MOST_NAMED:] = ["others"] if ahead[_MOST_NAMED:] else []
        end = f", not counting {_listed(ahead)}, which would be ahead of it." if ahead else "."
        if after.changed and self.place:
            passing = _name(after.recommendation)
            return f" Without {them}, {passing} would pass it, and it would {outcome}{end}"
        if after.changed or after.tied or after.place != (self.place or 1):
            return f" Without {them} it would {outcome}{end}"
        return f" Even without {them} it would stay {place}{end}"

    @property
    def _verdict(self) -> str:
        if self.verified is None or not self.reasons:
            return ""
        changed, now = self.verified.changed, self._with_score(self.verified.recommendation)
        if self.verified.recommendation.basis == "popularity":
            outcome = "the most liked items are listed"
        elif not changed and (self.place or self.instead_of or self.verified.tied):
            outcome = f"{now} is not overtaken"
        elif self.place or self.instead_of:
            outcome = f"{_name(self.recommendation)} falls behind {now}"
        else:
            outcome = f"the recommendation {'changes to' if changed else 'is still'} {now}"
        aside = (
            ", removed items aside" if self.verified.removed_ahead and not self.instead_of else ""
        )
        return f"Retrained without {self._removed}, {outcome}{aside}."

    @property
    def _proof(self) -> str:
        if self.at_least is None or self.is_impossible:
            return ""
        if self.proved:
            return "It is proved that no smaller set does this."
        if not self.reasons:
            return f"It is proved that any such removal has a size of at least {self.at_least}."
        sizes = f"{self.at_least} to {len(self.reasons)}"
        return f"The smallest set that does this has {sizes} {self.kind}."

    @property
    def _removed(self) -> str:
        noun, count = _NOUNS[self.kind], len(self.reasons)
        return f"this {noun}" if count == 1 else f"these {count} {noun}s"

    @property
    def _table(self) -> str:
        if not self.reasons:
            return ""
        rows = [["item", "rating", "weight", "title" if any(r.title for r in self.reasons) else ""]]
        rows += [[r.item, f"{r.rating:g}", f"{r.weight:.3g}", r.title or ""] for r in self.reasons]
        if self.kind == "clicks":
            return aligned([[item, *others] for item, _, *others in rows], "<><")
        return aligned(rows, "<>><")

    def _with_score(self, item: Recommendation) -> str:
        return f"{_name(item)} (score {score_text(item, self.scores_are_ratings)})"


def score_text(item: Recommendation, is_rating: bool) -> str:
    """A rating to two decimals, a count whole, and any other score to three digits."""
    form = ".0f" if item.basis == "popularity" else ".2f" if is_rating else "#.3g"
    return format(item.score, form)


def note_on(item: Recommendation, is_rating: bool) -> str:
    """What the item's score is, unless it is a rating."""
    return BY_POPULARITY if item.basis == "popularity" else "" if is_rating else NOT_RATINGS


def aligned(rows: Sequence[Sequence[str]], sides: str) -> str:
    """A table for a terminal. `sides` has `<` or `>` for each column."""
    shown = [[printable(cell) for cell in row] for row in rows]
    specs = [f"{side}{max(len(row[n]) for row in shown)}" for n, side in enumerate(sides)]
    return "\n".join(f"  {'  '.join(map(format, row, specs))}".rstrip() for row in shown)


def printable(text: str) -> str:
    """Escape control characters, which must not reach a terminal from users' text."""
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def _name(item: Reason | Recommendation) -> str:
    return printable(f'"{item.title}"' if item.title else f"item {item.item}")


def _ordinal(place: int) -> str:
    ending = (
        "th" if place % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    )
    return "first" if place == 1 else f"{place:,}{ending}"


def _listed(parts: Sequence[str], last: str = " and ") -> str:
    return last.join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else parts[0]
