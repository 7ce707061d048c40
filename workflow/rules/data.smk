rule preprocess:
    output:
        ratings=RATINGS,
    log:
        f"{RUN}/logs/preprocess/{{dataset}}.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("preprocess"),
    shell:
        "python -m scripts.preprocess --ratings {output.ratings:q} &> {log:q}"
