"""Quick checks of a trained model and its methods, made before the many retrainings start."""

from contrashift.errors import InputError
from contrashift.evaluation.design import Design
from contrashift.evaluation.removals import SINGLE_CONTROLS, Group, Sampler
from contrashift.evaluation.statistics import NOISY_PLACEBO, placebo_is_too_noisy
from contrashift.evaluation.store import Store
from contrashift.models.base import Model
from contrashift.models.own import OwnSettings
from contrashift.models.registry import probe_model

_TRIALS = 40


def check_study(design: Design, store: Store) -> None:
    check_methods(store.model, design)
    # With a seed for each retraining, noise is what was asked for.
    if not (design.allow_noise or design.fresh_seeds):
        check_noise(design, store)


def check_methods(model: Model, design: Design) -> None:
    """Try own models and explainers on one user, so that a mistake in them shows at once."""
    probe, methods = probe_model(model), design.find_methods()
    reasons = [method.why_not(model, probe) for method in methods]
    if all(reasons):
        raise InputError(f"no method is left: {'; '.join(map(str, reasons))}")
    user = design.draw_users(model.ratings)[0]
    for method, reason in zip(methods, reasons, strict=True):
        if not reason and (method.origin == "own" or isinstance(model.settings, OwnSettings)):
            method.rank(model, probe, user)


def check_noise(design: Design, store: Store) -> None:
    """Refuse a model whose training is mostly noise. A stable one costs only 20 retrainings."""
    ratings = store.model.ratings
    users = design.draw_users(ratings)
    sampler = Sampler(ratings, design.dataset, design.removed_fraction, fresh_seeds=False)
    trials = [(users[n % len(users)], n) for n in range(_TRIALS)]

    def changed(groups: list[Group]) -> float:
        retrained = store.any_removals(store.folder / "pilot", groups, compute=True)
        return sum(outcome.changed() for (outcome,) in retrained) / len(groups)

    placebos = [sampler.controls([user], len(SINGLE_CONTROLS) + n) for user, n in trials]
    if changed(placebos[: _TRIALS // 2]) < NOISY_PLACEBO / 2:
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
