from planning.datasets import SOURCES, export_places, needs_download, reading_settings

export_places(config)


# Compute nodes are often offline. There is no code digest: the checksum vouches for the result.
rule download:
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
    shell:
        "python -m scripts.download --dataset {wildcards.dataset:q} --archive {output.archive:q}"
        " --receipt {output.receipt:q} 2>&1 | tee {log:q} >&2"


# The user's own files are no input: `settings` holds their checksum, so that new content reruns
# this rule, and a `touch` or a move does not.
rule preprocess:
    input:
        download=branch(
            lambda wildcards: needs_download(config, wildcards.dataset),
            then=ancient(rules.download.output),
        ),
    output:
        ratings=RATINGS,
        record=f"{RUN}/data/{{dataset}}.json",
    log:
        f"{RUN}/logs/preprocess/{{dataset}}.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("preprocess"),
        settings=lambda wildcards: reading_settings(config, wildcards.dataset),
    shell:
        "python -m scripts.preprocess --dataset {wildcards.dataset:q} --settings {params.settings:q}"
        " --download {input.download:q} --ratings {output.ratings:q} --record {output.record:q}"
        " &> {log:q}"
