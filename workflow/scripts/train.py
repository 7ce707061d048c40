"""Train a base model and any judge of it, with the settings that validation chose, if any."""

from collections.abc import Iterable
from pathlib import Path

from step import Job, step

from contrashift import formats
from contrashift.data.ratings import Ratings
from contrashift.evaluation.stored_models import MODEL_FILE, model_folders, stored_with_judge
from contrashift.models.fit_check import warn_of_poor_fit
from contrashift.models.own import OwnSettings
from contrashift.own_code import source_files


@step()
def main(job: Job) -> Iterable[Path]:
    settings, folder = job.settings["model_settings"], Path(job.params["folder"])
    for path in job.inputs["choice"]:
        settings |= formats.CHOICE.load_json(path)["settings"]
    ratings = Ratings.load(job.input("ratings"))
    model, _ = stored_with_judge(folder, job.settings["name"], ratings, settings)
    warn_of_poor_fit(model)
    own_code = source_files(model.settings.fit) if isinstance(model.settings, OwnSettings) else []
    return [*(own / MODEL_FILE for own in model_folders(folder)), *own_code]
