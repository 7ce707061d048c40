"""Train one cell of a family's grid, and keep its validation RMSE."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from contrashift.data.ratings import Ratings
from contrashift.evaluation.store import stored_curve
from contrashift.models.registry import family_of
from reproduction.selection import selection_of


@step()
def main(job: Job) -> Iterable[Path]:
    model, options = job.wildcards["model"], job.settings["options"]
    factors, rate = int(job.wildcards["factors"]), float(job.wildcards["learning_rate"])
    selection = selection_of(model)
    data = family_of(model).training_data(Ratings.load(job.input("ratings")), {})
    asked = {
        "ratings": data.fingerprint,
        "cell": [model, factors, rate],
        "options": options,
        "version": job.settings["version"],
    }
    curve = Path(job.params["curve"])
    stored_curve(curve, asked, lambda: selection.validate(model, data, options, factors, rate))
    return [curve]
