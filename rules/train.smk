rule train:
    """One model of any family, into model.safetensors beside the receipt.

    It resumes from its checkpoint. A finished model that it replaces moves to replaced/.
    """
    input:
        selection=RESULTS / "experiments/{experiment}.csv",
        prepared=RESULTS / "prepared/{experiment}.json",
        start=lambda w: start_input(this_run(w)),
        encoder=encoder_weights,
    output:
        RESULTS / "runs/{method}.{experiment}.seed{seed}/.done",
    log:
        RESULTS / "logs/{method}.{experiment}.seed{seed}.log",
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    threads: network_threads(8, study.gpus_per_job)
    resources:
        **on_gpus(study.gpus_per_job),
        mem_mb=growing(12000 * study.gpus_per_job if plan.uses_gpu else 3000),
        runtime=growing(240),
    params:
        job=lambda w: this_run(w).job.model_dump_json(),
        start=lambda w: str(this_run(w).start) if this_run(w).start else [],
        folder=subpath(output[0], parent=True),
        content=lambda w: start_content(this_run(w)),
        code=training_code,
    shell:
        "fundusflow step --gpus {resources.gpu} train --job {params.job:q}"
        " --selection {input.selection:q} --prepared {input.prepared:q} --start {params.start:q}"
        " --encoder {input.encoder:q} --device {resources.device} --out {params.folder:q}"
        " 2>&1 | tee {log:q}"


use rule train as fit_grader with:
    input:
        selection=RESULTS / "experiments/{experiment}-grading.csv",
        prepared=RESULTS / "prepared/{experiment}-grading.json",
        start=lambda w: start_input(this_run(w)),
        encoder=[],
    wildcard_constraints:
        method="compact-graded",
    threads: network_threads(8)
    resources:
        **on_gpus(1),
        mem_mb=growing(3000),
        runtime=growing(30),


ruleorder: fit_grader > train
