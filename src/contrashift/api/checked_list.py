"""`explain_list` on EASE, from one call of its kernel."""

from contrashift.api.explanation import Basis, Explanation, Reason, Recommendation, Verification
from contrashift.api.request import Request
from contrashift.explain.registry import DEFAULT_EXACT_METHOD


def checked_list(request: Request, top: int, size: int) -> list[Explanation] | None:
    """The explanations that `Question` gives one by one, or None where it must give them."""
    model, catalogue, telling = request.source.model, request.source.catalogue, request.telling
    if telling is None or not telling.any():
        return None
    listing = request.allowed, telling, catalogue.likes
    found = model.checked_list(request.history, request.values, request.row, listing, top, size)
    # Where the best score is not above 0, the list may have to rest on popularity.
    if found is None or not len(found[0]) or found[1][0, 0] <= 0:
        return None
    rows, numbers = found[0].tolist(), found[1].tolist()
    size, ids, titles = len(numbers[0]) - 2, catalogue.ids, catalogue.titles
    used = [*{h for row in rows for h in row[6 : 6 + row[5]]}]
    facts = dict(zip(used, request.ratings_at(used), strict=True))
    may_return, estimate = request.may_return().tolist(), request.is_estimate
    explanations = []
    for place, row in enumerate(rows):
        item, leader, later, tied, is_spent, count = row[:6]
        values, reasons, ahead = numbers[place], [], []
        for k in range(count):
            id_, title, rating, opinion = facts[row[6 + k]]
            reasons.append(Reason(id_, title, rating, values[2 + k], opinion))
            if row[6 + size + k] and may_return[row[6 + k]]:
                ahead.append(id_)
        basis: Basis = "popularity" if is_spent else "history"
        now = Recommendation(ids[leader], titles[leader], values[1], basis, estimate)
        explanation = Explanation(
            request.user,
            DEFAULT_EXACT_METHOD,
            Recommendation(ids[item], titles[item], values[0], "history", request.estimates_scores),
            tuple(reasons),
            Verification(leader != item, now, later, tied, tuple(ahead)),
            place + 1,
            kind=request.kind,
            scores_are_ratings=False,
            estimate=estimate,
        )
        explanations.append(explanation)
    return explanations
