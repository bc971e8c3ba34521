def selection_of(wildcards):
    experiment = plan.runs[wildcards.run].experiment
    return str(SELECTION).format(experiment=experiment) if experiment else []


rule score:
    input:
        model=RESULTS / "runs" / "{run}" / "model.safetensors",
        manifest=manifest_of("{dataset}"),
        selection=selection_of,
    output:
        directory(RESULTS / "runs" / "{run}" / "scores" / "{dataset}.{split}"),
    log:
        LOGS / "score.{run}.{dataset}.{split}.log",
    conda:
        ENVIRONMENT
    threads: max(1, CORES // 4)
    resources:
        gpu=lambda w: int(plan.uses_gpu and bool(selection_of(w))),
    params:
        code=code_version("evaluation.evaluate"),
    shell:
        "{STEP} score --model {input.model:q} --manifest {input.manifest:q}"
        " --split {wildcards.split} --selection {input.selection:q} --device {study.device}"
        " --out {output:q} 2>&1 | tee {log:q}"
