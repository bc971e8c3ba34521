rule tables:
    input:
        lambda w: scores_of(TARGET_OF[w.tables]),
    output:
        report(RESULTS / "{tables}" / "metrics.csv", category="Tables"),
        report(RESULTS / "{tables}" / "tables.md", category="Tables"),
        RESULTS / "{tables}" / "differences.csv",
        RESULTS / "{tables}" / "per_image.csv",
        directory(RESULTS / "{tables}" / "readable"),
    log:
        LOGS / "{tables}.log",
    wildcard_constraints:
        tables="|".join(TARGET_OF),
    conda:
        ENVIRONMENT
    params:
        overview=lambda w: plan.overview(TARGET_OF[w.tables]).model_dump_json(),
        folder=subpath(output[0], parent=True),
        code=code_version("reporting.export"),
    shell:
        "fundusflow step tables --overview {params.overview:q} --scores {input:q} --out {params.folder:q}"
        " 2>&1 | tee {log:q}"


rule html_report:
    input:
        metrics=RESULTS / "tables" / "metrics.csv",
        scores=lambda w: scores_of("all"),
        manifests=all_manifests,
        duplicates=rules.duplicates.output,
        sheets=sheets,
    output:
        report(RESULTS / "report.html", category="Report"),
    log:
        LOGS / "report.log",
    conda:
        ENVIRONMENT
    params:
        overview=lambda w: plan.overview("all").model_dump_json(),
        tables=subpath(input.metrics, parent=True),
        code=code_version("reporting.report", "reporting/report.html.j2"),
    shell:
        "fundusflow step report --overview {params.overview:q} --tables {params.tables:q}"
        " --scores {input.scores:q} --manifests {input.manifests:q}"
        " --duplicates {input.duplicates:q} --sheets {input.sheets:q} --out {output:q}"
        " 2>&1 | tee {log:q}"
