"""Train one cell of a family's grid, and keep its validation RMSE."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.models.registry import family_of
from contrashift.storage import skipped_if_unreadable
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
    with skipped_if_unreadable():
        if curve.exists() and formats.VALIDATION_CURVE.load_json(curve).get("asked") == asked:
            return [curve]
    selection.validate(model, data, options, factors, rate).save(curve, asked=asked)
    return [curve]
