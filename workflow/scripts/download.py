"""Download a data set's archive, and note which source served it."""

from step import Job, step

from contrashift import formats
from contrashift.data.files import DataFile
from reproduction.download import download
from reproduction.sources import SOURCES


@step(on_screen=True, with_receipt=False)
def main(job: Job) -> None:
    dataset, archive = job.wildcards["dataset"], job.output("archive")
    source = download(dataset, SOURCES[dataset], archive)
    served = {"source": str(source), "sha256": DataFile(archive).sha256()}
    formats.DOWNLOAD.save_json(job.output("receipt"), served)
