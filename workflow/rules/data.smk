from planning.datasets import SOURCES, needs_download, reading_settings


rule download:
    """Compute nodes are often offline. There is no code digest: the checksum vouches for it."""
    output:
        archive="downloads/{dataset}.zip",
        receipt="downloads/{dataset}.json",
    log:
        "downloads/{dataset}.log",
    wildcard_constraints:
        dataset="|".join(SOURCES),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **BRIEF.resources,
    script:
        "../scripts/download.py"


rule preprocess:
    """The user's files are no input: `settings` has their checksum, so a move reruns nothing."""
    input:
        download=branch(
            lambda w: needs_download(config, w.dataset), then=ancient(rules.download.output)
        ),
    output:
        prepared=RATINGS,
        record=f"{RUN}/data/{{dataset}}.json",
    log:
        f"{LOGS}/preprocess/{{dataset}}.log",
    conda:
        ENVIRONMENT
    resources:
        **GENEROUS.resources,
    params:
        code=code_digest("preprocess"),
        settings=lambda w: reading_settings(config, w.dataset),
    script:
        "../scripts/preprocess.py"
