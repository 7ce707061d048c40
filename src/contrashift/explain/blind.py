"""Blind, a control: the user's best-scored items, whatever is recommended.

A method that does no better has shown nothing about the recommendation. Without biases, and with
"liked" by score, this is Contra+ at γ = 0 and ε = 0.
"""

from contrashift.explain.case import Case, Ranking
from contrashift.explain.method import Method, one_by_one


def blind(case: Case) -> Ranking:
    return Ranking.by_weight(case, case.scores[case.history])


METHOD = Method("blind", one_by_one(blind), "Blind (control)", "control", "#444444", "P")
