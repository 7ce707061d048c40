from planning.datasets import SOURCES, downloaded_as


rule download:
    """Downloads an archive and checks it, on the submitting host: nodes are often offline."""
    output:
        archive="downloads/{dataset}.zip",
        receipt="downloads/{dataset}.json",
    log:
        "downloads/{dataset}.log",
    wildcard_constraints:
        dataset="|".join(SOURCES),
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/download.py"


rule preprocess:
    """Reads a data set. `settings` has the checksum of a user's files, so a move reruns nothing."""
    input:
        if_stale("preprocess/{dataset}"),
        settings=f"{SETTINGS}/preprocess/{{dataset}}.json",
        download=lambda w: ancient(
            expand(rules.download.output, dataset=downloaded_as(config, w.dataset))
        ),
    output:
        prepared=RATINGS,
        record=f"{RUN}/data/{{dataset}}.json",
    log:
        f"{LOGS}/preprocess/{{dataset}}.log",
    resources:
        **REQUESTS.resources(WORK.preprocess),
    script:
        "../scripts/preprocess.py"
