"""Explanations for many users, in order and in threads."""

import logging
from collections.abc import Callable, Iterator, Sequence

from contrashift.api.explanation import Explanation
from contrashift.api.parallel import in_batches
from contrashift.api.question import Asked, Question
from contrashift.api.request import Request
from contrashift.errors import InputError

_log = logging.getLogger(__name__)

# Retrainings, and the solves of influence, are cheaper side by side.
_AT_ONCE = 16


def explain_each(
    question: Question,
    request_of: Callable[[str], Request],
    users: Sequence[str],
    may_skip: bool,
    threads: int,
) -> Iterator[Explanation]:
    """The answers. It fails at once if a user is refused, or with `may_skip` if every user is."""

    def ask(user: str) -> Asked | str:
        try:
            return question.ask(request_of(user))
        except InputError as refusal:
            return str(refusal)

    def answers(batch: Sequence[str]) -> list[Explanation | str]:
        asked = [*map(ask, batch)]
        found = iter(question.answers([each for each in asked if isinstance(each, Asked)]))
        return [next(found) if isinstance(each, Asked) else each for each in asked]

    def without_refusals() -> Iterator[Explanation]:
        refused, example = 0, ""
        for answer in in_batches(answers, users, _AT_ONCE, threads, "explaining"):
            if isinstance(answer, str):
                refused, example = refused + 1, example or answer
            else:
                yield answer
        if refused:
            _log.warning(f"leaving out {refused} of {len(users)} users; for example, {example}")

    if not may_skip:
        for user in users:
            question.ask(request_of(user))
    elif not any(isinstance(ask(user), Asked) for user in users):
        raise InputError(f"the question makes sense for no user; for example, {ask(users[0])}")
    return without_refusals()
