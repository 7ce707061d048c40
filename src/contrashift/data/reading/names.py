"""The usual names of columns."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

_USER = "(user|customer|cust|reviewer|member|reader|viewer|rater|person|visitor|listener|player)"
_ITEM = "(item|movie|film|product|book|song|track|anime|game|joke|artist|article|video)"
_OTHER_ITEM = "(place|location|venue|poi|hotel|restaurant|recipe|app|course|news)"
_TITLE = "title|(item|movie|film|book|product|lineitem)(name|title)"
_EVENT = "(created|rated|rating|review|event|invoice|order|ordered|purchase|transaction|checkin)"

# For each role, patterns of names in lower case without punctuation. An earlier one is preferred.
NAMES = {
    "user": (
        f"{_USER}id|uid",
        "user",
        f"{_USER}(name)?",
        f"{_USER}(no|number|key|idx)|(client|buyer|shopper)(id)?|steamid",
        f"({_USER}|buyer|billing)?email(address)?",
        "session(id)?",
    ),
    "item": (
        f"{_ITEM}id|iid|businessid",
        "item",
        f"{_ITEM}|isbn|asin",
        f"(product|item|lineitem|variant)?sku(id)?|stockcode|parentasin|{_ITEM}(code|no|key|idx)",
        _TITLE,
        f"{_OTHER_ITEM}(id)?",
    ),
    "rating": ("(user|book|movie|my|your)?rating|ratings", "score|stars?|starrating|grade",
               "overall|ratingval(ue)?|review(score|rating)"),
    "label": ("label|target|y", "(is)?click(ed)?",
              "(is)?(liked?|recommended)|purchased?|bought|viewed|watched|played|interaction"),
    "amount": ("(lineitem|item|product|order)?(quantity|qty)(ordered|purchased)?|units",
               "(play|listen|view|click|purchase)(s|count)|counts?|numrepeat|numberoftimes",
               "(play)?(hours|minutes|seconds)(played|watched)?|duration|playtime(forever)?",
               "click(ed)?|purchased?|bought|viewed|watched|played", "amount"),
    "time": ("timestamp|ts|unix(review)?time", f"datetime|{_EVENT}(at|on|date|time|timestamp)",
             "date(added)?", "time"),
    "title": (_TITLE,),
}  # fmt: skip
# A column whose name ends in one of these words says nothing of how a user liked an item.
_NEVER_RATINGS = (
    "id|code|sku|no|number|item|order|invoice|bill|price|total|currency|name|title|description"
    "|category|brand|country|city|email|age|position|latitude|longitude|year|month|day|hour"
    "|date|time|weekday|week|rank|cost|revenue|sales|discount"
)
# What pandas calls its index when it saves it, and when it has read that again.
ROW_NUMBERS = ("", "Unnamed: 0")


def plain(name: str) -> str:
    """`User ID`, `user_id:token` and `userId` are one name, and `Rating (1-5)` is `rating`."""
    return re.sub(r":(token|float)\w*$|\(.*\)$|[\W_]", "", name.strip().casefold())


def columns_named(header: Sequence[str], role: str) -> list[int]:
    """The positions of the columns that have the best name for this role."""
    ranks = {p: _ranks(name)[role] for p, name in enumerate(header) if role in _ranks(name)}
    return [position for position, rank in ranks.items() if rank == min(ranks.values())]


def roles_named(names: Iterable[str]) -> set[str]:
    return {role for name in names for role in _ranks(name)}


def is_never_rating(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.partition(":")[0])
    return bool(words and re.fullmatch(_NEVER_RATINGS, words[-1].lower()))


@lru_cache(maxsize=1 << 16)
def _ranks(name: str) -> dict[str, int]:
    text = plain(name)
    return {
        role: rank
        for role, patterns in (NAMES.items() if text.isalpha() else ())
        for rank, pattern in reversed(list(enumerate(patterns)))
        if re.fullmatch(pattern, text)
    }
