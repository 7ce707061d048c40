from planning.report import content_digest, figure_files, if_all_exist, pdfs_of

CONTRA_TABLES = EXPLANATION_TABLES + MLP_TABLES if EXPERIMENTS else []
CONTRA_FIGURES = figure_files(EXPERIMENTS, CONTRA_TABLES, FIGURES)
SENSITIVITY_FIGURES = figure_files([], SENSITIVITY_TABLES, FIGURES)
REPORT_TABLES = CONTRA_TABLES + COMPLETION_TABLES
REPORT_FIGURES = CONTRA_FIGURES + COMPLETION_FIGURES
# The report shows these if an earlier command made them, and never starts their jobs.
EARLIER_TABLES = if_all_exist([f"{TABLES}/benchmarks.csv"])

if WITH_SENSITIVITY:
    REPORT_TABLES += SENSITIVITY_TABLES
    REPORT_FIGURES += SENSITIVITY_FIGURES

PUBLISHED_TABLES = [
    table
    for name in ("explanations", "protocol", "completion", "claims")
    for table in if_all_exist([ROOT / "results" / "published" / "tables" / f"{name}.csv"])
]


rule figures:
    """Every Contra+ figure in one job, since seaborn is slow to load."""
    input:
        CONTRA_TABLES,
    output:
        pngs=[report(png, category="Contra+") for png in CONTRA_FIGURES],
        pdfs=pdfs_of(CONTRA_FIGURES),
    log:
        f"{RUN}/logs/figures.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("figures"),
    shell:
        "python -m scripts.figures --tables {input:q} --figures {output.pngs:q} &> {log:q}"


use rule figures as sensitivity_figure with:
    input:
        SENSITIVITY_TABLES,
    output:
        pngs=[report(png, category="Contra+") for png in SENSITIVITY_FIGURES],
        pdfs=pdfs_of(SENSITIVITY_FIGURES),
    log:
        f"{RUN}/logs/sensitivity_figure.log",


rule report_page:
    """The verdict on each claim of both papers, and the page that shows everything."""
    input:
        tables=REPORT_TABLES,
        figures=REPORT_FIGURES,
        record=RUN_RECORD,
    output:
        claims=report(f"{TABLES}/claims.csv", category="Verdicts"),
        page=report(f"{RUN}/report.html", category="Verdicts"),
    log:
        f"{RUN}/logs/report_page.log",
    conda:
        ENVIRONMENT
    params:
        code=code_digest("report"),
        templates=content_digest(ROOT.glob("src/contrashift/report/templates/*")),
        others=content_digest(EARLIER_TABLES + PUBLISHED_TABLES),
        tables=lambda wildcards, input: EARLIER_TABLES,
        published=lambda wildcards, input: PUBLISHED_TABLES,
    shell:
        "python -m scripts.report --tables {input.tables:q} {params.tables:q}"
        " --figures {input.figures:q} --record {input.record:q}"
        " --published {params.published:q} --claims {output.claims:q} --page {output.page:q}"
        " &> {log:q}"
