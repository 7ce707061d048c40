"""`explain_list` on EASE, from its kernels for a whole list."""

from contrashift.api.explanation import Basis, Explanation, Reason, Recommendation, Verification
from contrashift.api.request import Request
from contrashift.explain.registry import DEFAULT_EXACT_METHOD


def checked_list(request: Request, top: int, size: int) -> list[Explanation]:
    """The explanations that `Question` gives one by one, or none where it must give them."""
    model, index, telling = request.source.model, request.index, request.telling
    if telling is None or not telling.any():
        return []
    listing = request.allowed, telling, request.likes
    found = model.checked_list(request.history, request.values, request.row, listing, top, size)
    used = [*{h for _, _, named, *_ in found for h in named if h >= 0}]
    facts = dict(zip(used, request.ratings_at(used), strict=True))
    may_return, estimate = request.may_return().tolist(), request.is_estimate
    ids, titles, estimates_scores = index.ids, index.titles, request.estimates_scores
    explanations = []
    for place, (item, score, named, weights, outcome, leading, is_ahead) in enumerate(found, 1):
        (leader, later, tied, is_spent), reasons, ahead = outcome, [], []
        for k, h in enumerate(named):
            if h >= 0:
                id_, title, rating, opinion = facts[h]
                reasons.append(Reason(id_, title, rating, weights[k], opinion))
                if is_ahead[k] and may_return[h]:
                    ahead.append(id_)
        basis: Basis = "popularity" if is_spent else "history"
        now = Recommendation(ids[leader], titles[leader], leading, basis, estimate)
        explanation = Explanation(
            request.user,
            DEFAULT_EXACT_METHOD,
            Recommendation(ids[item], titles[item], score, "history", estimates_scores),
            tuple(reasons),
            Verification(leader != item, now, later, tied, tuple(ahead)),
            place,
            kind=request.kind,
            scores_are_ratings=False,
            estimate=estimate,
        )
        explanations.append(explanation)
    return explanations
