for name, parts, tables in (
    ("collect", OUT.contra.parts, OUT.contra.tables),
    ("collect_further", OUT.further.parts, OUT.further.tables),
    ("collect_sensitivity", OUT.sensitivity.parts, OUT.sensitivity.tables),
    ("benchmarks", BENCHMARK_PARTS, [f"{TABLES}/benchmarks.csv"]),
):

    rule:
        """Stacks the rows of a target's studies into one table of each kind."""
        name:
            name
        input:
            if_stale(name),
            settings=f"{SETTINGS}/tables.json",
            parts=parts,
        output:
            tables=tables,
        log:
            f"{LOGS}/{name}.log",
        localrule: True
        resources:
            **BRIEF,
        script:
            "../scripts/collect.py"


rule leaderboard:
    """The scores pooled over replicates, the wide table for a paper, and paired tests."""
    input:
        if_stale("leaderboard"),
        settings=f"{SETTINGS}/figures.json",
        tables=OUT.contra.drawn_from,
    output:
        **OUT.leaderboard,
    log:
        f"{LOGS}/leaderboard.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/leaderboard.py"


for name, target, paper in (
    ("figures", OUT.contra, "Contra+"),
    ("further_figures", OUT.further, "Contra+"),
    ("sensitivity_figure", OUT.sensitivity, "Contra+"),
    ("completion_figures", OUT.completion, "Completion"),
):

    rule:
        """Draws all figures of a target in one job, since seaborn is slow to load."""
        name:
            name
        input:
            if_stale(name),
            settings=f"{SETTINGS}/figures.json",
            tables=target.drawn_from,
        output:
            pngs=[report(png, category=paper) for png in target.pngs],
            pdfs=target.pdfs,
        log:
            f"{LOGS}/{name}.log",
        localrule: True
        resources:
            **BRIEF,
        script:
            "../scripts/figures.py"


rule record:
    """The run's record. It is written after the tables, so a new commit alone reruns nothing."""
    input:
        if_stale("record"),
        data=expand(rules.preprocess.output.record, dataset=OUT.datasets),
        tables=OUT.reported_tables,
    output:
        record=f"{RUN}/run.json",
    log:
        f"{LOGS}/record.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/record.py"


rule report_page:
    """The verdict on each claim of both papers, and the page that shows everything."""
    input:
        if_stale("report_page"),
        settings=f"{SETTINGS}/report.json",
        tables=OUT.reported_tables,
        figures=OUT.reported_figures,
        record=rules.record.output.record,
    output:
        claims=report(f"{TABLES}/claims.csv", category="Verdicts"),
        page=report(f"{RUN}/report.html", category="Verdicts"),
        verdicts=f"{RUN}/verdicts.txt",
    log:
        f"{LOGS}/report_page.log",
    localrule: True
    resources:
        **BRIEF,
    script:
        "../scripts/report_page.py"
