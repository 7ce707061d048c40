"""Checks that a study can be trusted: its methods run, and its training is not mostly noise."""

from contrashift.errors import InputError
from contrashift.evaluation.design import Design
from contrashift.evaluation.judges import lists_of
from contrashift.evaluation.removals import SINGLE_CONTROLS, Group, Sampler
from contrashift.evaluation.store import Store
from contrashift.models.own import OwnSettings
from contrashift.models.registry import probe_model

_TRIALS = 40
# The share of recommendations that the placebo must change for training to count as noisy.
_NOISY_PLACEBO = 0.25


def check_study(design: Design, store: Store) -> None:
    """The quick checks, which come before the many retrainings."""
    check_methods(design, store)
    # With a seed for each retraining, noise is what was asked for.
    if not (design.allow_noise or design.fresh_seeds or design.masking_only):
        check_noise(design, store)


def check_methods(design: Design, store: Store) -> None:
    """Try own models and explainers on one user, so that a mistake in them shows at once."""
    model, probe, methods = store.model, probe_model(store.model), design.find_methods()
    reasons = [method.why_not(model, probe) for method in methods]
    if all(reasons):
        raise InputError(f"no method is left: {'; '.join(map(str, reasons))}")
    user = design.draw_users(model.ratings)[0]
    for method, reason in zip(methods, reasons, strict=True):
        if not reason and (method.origin == "own" or isinstance(model.settings, OwnSettings)):
            method.rank(model, probe, user, lists=lists_of(store.judge, [user]))


def placebo_is_too_noisy(placebo: float, own: float) -> bool:
    """Whether other users' removals change nearly as large a share as the user's own do."""
    return placebo >= _NOISY_PLACEBO and placebo >= 2 / 3 * own


def check_noise(design: Design, store: Store) -> None:
    """Refuse a model whose training is mostly noise. A stable one costs only 20 retrainings."""
    ratings = store.model.ratings
    users = design.draw_users(ratings)
    sampler = Sampler(ratings, design.dataset, design.removed_fraction, fresh_seeds=False)
    trials = [(users[n % len(users)], n) for n in range(_TRIALS)]

    def changed(groups: list[Group]) -> float:
        retrained = store.any_removals(store.folder / "pilot", groups, True, "check on noise")
        return sum(outcome.changed() for (outcome,) in retrained) / len(groups)

    placebos = [sampler.controls([user], len(SINGLE_CONTROLS) + n) for user, n in trials]
    if changed(placebos[: _TRIALS // 2]) < _NOISY_PLACEBO / 2:
        return
    placebo, own = changed(placebos), changed([[sampler.subset(*each)] for each in trials])
    if placebo_is_too_noisy(placebo, own):
        raise InputError(
            f"the training of {store.model.name} is too noisy to judge explanations: in "
            f"{_TRIALS} trials each, removing another user's {ratings.kind} changed {placebo:.0%} "
            f"of the recommendations, and removing the user's own changed {own:.0%}. Draw the "
            f"start, the order and any negatives for all {ratings.kind}, and then skip the removed "
            "ones, as svd, mlp-smooth and bpr do; see docs/models.md. To go on all the same, set "
            "`allow_noise`."
        )
