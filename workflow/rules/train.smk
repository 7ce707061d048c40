rule train:
    """The base model, whose recommendations are explained."""
    input:
        ratings=RATINGS,
        choice=branch(lambda w: model_of(w).is_selected, then=MLP_CHOICE, otherwise=[]),
    output:
        model=f"{MODEL}/model.npz",
    log:
        f"{RUN}/logs/train/{{dataset}}/{{model}}.log",
    benchmark:
        f"{RUN}/usage/train/{{dataset}}/{{model}}.tsv"
    conda:
        ENVIRONMENT
    params:
        code=lambda w: code_digest("train", model_of(w).module("model")),
        name=lambda w: model_of(w).model,
        settings=lambda w: model_of(w).settings_json,
    shell:
        "python -m scripts.train --ratings {input.ratings:q} --name {params.name}"
        " --settings {params.settings:q} --choice {input.choice:q} --model {output.model:q}"
        " &> {log:q}"


rule draw_users:
    """The users that options are tuned on, and the others, who are scored."""
    input:
        ratings=RATINGS,
    output:
        users=f"{STUDY}/users.json",
    log:
        f"{RUN}/logs/draw_users/{{dataset}}/{{study}}.log",
    # A data set with too few users should stop the run before any retraining.
    priority: 10
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code_digest("draw_users"),
        min_ratings=config["protocol"]["min_ratings"],
        tuning=config["tuning_users"],
        scored=lambda w: study_of(w).users,
    shell:
        "python -m scripts.draw_users --ratings {input.ratings:q} --dataset {wildcards.dataset}"
        " --min-ratings {params.min_ratings} --tuning {params.tuning} --scored {params.scored}"
        " --users {output.users:q} &> {log:q}"
