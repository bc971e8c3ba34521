from fundusflow.inference.classical import CLASSICAL


wildcard_constraints:
    kind="|".join(CLASSICAL),


rule classical:
    output:
        RESULTS / "runs" / "{kind}" / "model.safetensors",
    log:
        LOGS / "{kind}.log",
    conda:
        ENVIRONMENT
    params:
        settings=job_settings,
        budget=plan.budget_name,
        synthetic=json.dumps(plan.synthetic),
        folder=subpath(output[0], parent=True),
        code=code_version("inference.classical"),
    shell:
        "{STEP} classical --kind {wildcards.kind} --settings {params.settings:q}"
        " --budget {params.budget} --synthetic {params.synthetic} --out {params.folder:q}"
        " 2>&1 | tee {log:q}"


rule panels:
    input:
        model=rules.classical.output[0],
        manifest=lambda w: manifest_of(plan.scorings(plan.runs[w.kind])[0][0]),
    output:
        report(RESULTS / "figures" / "steps.{kind}.jpg", category="Classical methods"),
    log:
        LOGS / "steps.{kind}.log",
    conda:
        ENVIRONMENT
    params:
        title="The steps of {kind}" + SYNTHETIC_NOTE,
        code=code_version("reporting.sheets"),
    shell:
        "{STEP} panels --model {input.model:q} --manifest {input.manifest:q}"
        " --title {params.title:q} --out {output:q} 2>&1 | tee {log:q}"
