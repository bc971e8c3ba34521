# The checkpoint in a run's folder is no declared output, so it outlives a failed job.
rule train_likelihood:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=[],
    output:
        model_of("{network}-likelihood"),
    log:
        LOGS / "{network}-likelihood.{experiment}.seed{seed}.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: NETWORK_THREADS
    resources:
        gpu=int(plan.uses_gpu),
        device=study.device,
    params:
        job=run_settings,
        folder=subpath(output[0], parent=True),
        code=code_version("training.playout"),
    shell:
        "fundusflow step train --job {params.job:q} --selection {input.selection:q}"
        " --root {input.prepared:q} --start {input.start:q} --device {resources.device}"
        " --out {params.folder:q} 2>&1 | tee {log:q}"


use rule train_likelihood as train_kappa with:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=model_of("{network}-likelihood"),
    output:
        model_of("{network}-kappa"),
    log:
        LOGS / "{network}-kappa.{experiment}.seed{seed}.log",


use rule train_likelihood as train_crf with:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=model_of("{network}-kappa"),
    output:
        model_of("{network}-crf"),
    log:
        LOGS / "{network}-crf.{experiment}.seed{seed}.log",


use rule train_likelihood as train_dcnn with:
    output:
        model_of("{network,basu-dcnn(-narrowed)?}"),
    log:
        LOGS / "{network}.{experiment}.seed{seed}.log",
    params:
        code=code_version("training.diagnosis"),


use rule train_likelihood as train_compact with:
    input:
        selection=SELECTION,
        prepared=PREPARED,
        start=lambda w: rules.encoder.output if plan.job_of(w.experiment).pretrained else [],
    output:
        model_of("compact"),
    log:
        LOGS / "compact.{experiment}.seed{seed}.log",
    params:
        code=code_version("training.compact"),


rule train_grader:
    input:
        model=model_of("compact"),
        selection=SELECTION,
        graded=SELECTION.with_stem(f"{{experiment}}{GRADING}"),
    output:
        model_of("compact-graded"),
    log:
        LOGS / "compact-graded.{experiment}.seed{seed}.log",
    conda:
        ENVIRONMENT
    threads: NETWORK_THREADS
    resources:
        gpu=int(plan.uses_gpu),
        device=study.device,
    params:
        folder=subpath(output[0], parent=True),
        code=code_version("training.grading"),
    shell:
        "fundusflow step grade --model {input.model:q} --selection {input.selection:q}"
        " --graded {input.graded:q} --device {resources.device} --out {params.folder:q}"
        " 2>&1 | tee {log:q}"
