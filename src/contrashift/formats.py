"""Every kind of stored file. A new version of one must go on reading the released ones."""

from contrashift.storage import Format

# What a download leaves beside the archive: the source that served it, and its checksum.
DOWNLOAD = Format("download", 1)
CHECKSUMS = Format("checksums", 1)
# Version 2 may also hold times, and the ratings that count as no click.
RATINGS = Format("ratings", 2, also_reads=(1,))
DATASET = Format("dataset", 1)

VALIDATION_CURVE = Format("validation curve", 1)
CHOICE = Format("choice", 1)
# Version 2 may also hold the ratings that the model was trained on.
MODEL = Format("model", 2, also_reads=(1,))

REMOVALS = Format("removals", 1)
OUTCOMES = Format("outcomes", 1)
TUNED = Format("tuned", 1)
EXPLANATIONS = Format("explanations", 1)

# What a step of the workflow is asked for, and the files that it found or made.
SETTINGS = Format("settings", 1)
RECEIPT = Format("receipt", 1)
# The files that `benchmark` wrote into a folder, and so may replace.
WRITTEN = Format("written", 1)
MACHINE = Format("machine", 1)
RUN = Format("run", 1)
