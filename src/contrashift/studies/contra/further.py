"""The analyses of a finished study that no verdict needs."""

from collections.abc import Mapping

from contrashift.models.registry import probe_model
from contrashift.studies.contra.ceiling import ceiling
from contrashift.studies.contra.datamodel import datamodel
from contrashift.studies.contra.design import Design
from contrashift.studies.contra.smallest import smallest_by_user, smallest_summary
from contrashift.studies.contra.smallest_compared import smallest_compared
from contrashift.studies.contra.study import Rows, Study, stacked
from contrashift.studies.contra.transfer import transfer
from contrashift.studies.contra.tuning import Tuned

# They retrain users alone, so of a wide study they take no more than the paper's.
_FURTHER_USERS = 100


def further_tables(
    studies: Mapping[str, Study], design: Design, tuned: Tuned, threads: int = 1
) -> dict[str, Rows]:
    """The datamodel and the smallest explanations are of the first reading alone."""
    studies = {
        r: s.of_first(_FURTHER_USERS if design.is_wide else None) for r, s in studies.items()
    }
    reading, study = next(iter(studies.items()))
    options = tuned[reading]
    methods = [method for method in design.find_methods() if method.name in options]
    # Before the base model is probed, so that only one record of a training is held at a time.
    transfers = {
        name: transfer(each, methods, tuned[name], threads) for name, each in studies.items()
    }
    model, probe = study.model, probe_model(study.model)
    by_user = (
        None if probe.lacks(["replay"]) else smallest_by_user(model, probe, study.users, threads)
    )
    return {
        "transfer": stacked(transfers),
        "ceiling": stacked({name: ceiling(each) for name, each in studies.items()}),
        "datamodel": datamodel(study, probe, methods, options),
        "smallest": [] if by_user is None else by_user,
        "smallest_summary": [] if by_user is None else smallest_summary(by_user),
        "smallest_compared": smallest_compared(model, probe, study.users, by_user, threads),
    }
