# The checkpoint in a run's folder is no declared output, so it outlives a failed job.
rule train_likelihood:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=[],
    output:
        model_of("{method}"),
    log:
        LOGS / "{method}.{experiment}.seed{seed}.log",
    wildcard_constraints:
        method=r"[\w-]+-likelihood",
    priority: 1
    conda:
        ENVIRONMENT
    threads: NETWORK_THREADS
    resources:
        mem_mb=growing(12000 if plan.uses_gpu else 3000),
        runtime=growing(240),
        gpu=plan.uses_gpu * study.gpus_per_job,
        device=study.device,
    params:
        job=run_settings,
        folder=subpath(output[0], parent=True),
        code=code_version("training.playout"),
    shell:
        "fundusflow step --gpus {resources.gpu} train --job {params.job:q}"
        " --selection {input.selection:q} --root {input.prepared:q} --start {input.start:q}"
        " --device {resources.device} --out {params.folder:q} 2>&1 | tee {log:q}"


use rule train_likelihood as train_kappa with:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=stage_model("likelihood"),
    wildcard_constraints:
        method=r"[\w-]+-kappa",


use rule train_likelihood as train_crf with:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=stage_model("kappa"),
    wildcard_constraints:
        method=r"[\w-]+-crf",


use rule train_likelihood as train_dcnn with:
    wildcard_constraints:
        method="basu-dcnn(-narrowed)?",
    params:
        code=code_version("training.diagnosis"),


use rule train_likelihood as train_compact with:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=lambda w: start_of(w.experiment, w.seed),
    wildcard_constraints:
        method="compact",
    params:
        code=code_version("training.compact"),


rule train_grader:
    input:
        model=model_of("compact"),
        selections=lambda w: expand(
            SELECTION, experiment=plan.runs[f"compact.{w.experiment}.seed{w.seed}"].experiments
        ),
        graded=SELECTION.with_stem(f"{{experiment}}{GRADING}"),
    output:
        model_of("compact-graded"),
    log:
        LOGS / "compact-graded.{experiment}.seed{seed}.log",
    conda:
        ENVIRONMENT
    threads: NETWORK_THREADS
    resources:
        mem_mb=growing(3000),
        runtime=growing(30),
        gpu=int(plan.uses_gpu),
        device=study.device,
    params:
        folder=subpath(output[0], parent=True),
        code=code_version("training.grading"),
    shell:
        "fundusflow step --gpus {resources.gpu} grade --model {input.model:q}"
        " --selections {input.selections:q} --graded {input.graded:q}"
        " --device {resources.device} --out {params.folder:q} 2>&1 | tee {log:q}"
