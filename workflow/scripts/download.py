"""Download a data set's archive, and note which source served it."""

from step import Job, run_step

from contrashift import formats
from contrashift.data.files import DataFile
from reproduction.download import download
from reproduction.sources import SOURCES


def main(job: Job) -> None:
    dataset, archive = job.wildcards["dataset"], job.output("archive")
    source = download(dataset, SOURCES[dataset], archive)
    served = {"source": str(source), "sha256": DataFile(archive).sha256()}
    formats.DOWNLOAD.save_json(job.output("receipt"), served)


if __name__ == "__main__":
    run_step(main, on_screen=True, with_receipt=False)
