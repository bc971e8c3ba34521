rule score:
    input:
        model=RESULTS / "runs" / "{run}" / "model.safetensors",
        manifest=manifest_of("{dataset}"),
        selections=lambda w: expand(SELECTION, experiment=plan.runs[w.run].experiments),
    output:
        directory(RESULTS / "runs" / "{run}" / "scores" / "{dataset}.{split}"),
    log:
        LOGS / "score.{run}.{dataset}.{split}.log",
    conda:
        ENVIRONMENT
    threads: min(4, NETWORK_THREADS)
    resources:
        mem_mb=growing(4000),
        runtime=growing(30),
        gpu=lambda w: int(plan.uses_gpu and has_network(w)),
        device=study.device,
    params:
        tta=lambda w: json.dumps(study.tta and has_network(w)),
        code=code_version("evaluation.evaluate"),
    shell:
        "fundusflow step --gpus {resources.gpu} score --model {input.model:q}"
        " --manifest {input.manifest:q} --split {wildcards.split} --selections {input.selections:q}"
        " --device {resources.device} --tta {params.tta} --out {output:q} 2>&1 | tee {log:q}"


rule score_masks:
    input:
        manifest_of("{dataset}"),
    output:
        directory(RESULTS / "runs" / f"{OTHER}{{tool}}" / "scores" / "{dataset}.test"),
    log:
        LOGS / "score.{tool}.{dataset}.log",
    wildcard_constraints:
        tool=one_of(study.other_tools),
    conda:
        ENVIRONMENT
    params:
        tool=lambda w: study.other_tools[w.tool].model_dump_json(),
        record=lambda w: plan.outside_record(w.tool).model_dump_json(),
        code=code_version("evaluation.evaluate"),
    shell:
        "fundusflow step score-masks --tool {params.tool:q} --record {params.record:q}"
        " --manifest {input:q} --out {output:q} 2>&1 | tee {log:q}"


ruleorder: score_masks > score
