def model_of(method):
    return RESULTS / "runs" / (method + ".{experiment}.seed{seed}") / "model.safetensors"


def training_inputs(root):
    return lambda w: {
        "selection": str(SELECTION).format_map(w),
        "prepared": [root / name for name in plan.sources(w.experiment)],
    }


def job_settings(wildcards, output):
    return plan.runs[Path(output[0]).parent.name].settings.model_dump_json()


# The checkpoint in a run's folder is no declared output, so it outlives a failed job.
rule train_likelihood:
    input:
        unpack(training_inputs(NORMALISED)),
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
    params:
        job=job_settings,
        root=lambda w, input: Path(input.prepared[0]).parent,
        start=lambda w, input: input.get("start", []),
        folder=subpath(output[0], parent=True),
        code=code_version("training.playout"),
    shell:
        "{STEP} train --job {params.job:q} --selection {input.selection:q} --root {params.root:q}"
        " --start {params.start:q} --device {study.device} --out {params.folder:q}"
        " 2>&1 | tee {log:q}"


use rule train_likelihood as train_kappa with:
    input:
        unpack(training_inputs(NORMALISED)),
        start=model_of("{network}-likelihood"),
    output:
        model_of("{network}-kappa"),
    log:
        LOGS / "{network}-kappa.{experiment}.seed{seed}.log",


use rule train_likelihood as train_crf with:
    input:
        unpack(training_inputs(NORMALISED)),
        start=model_of("{network}-kappa"),
    output:
        model_of("{network}-crf"),
    log:
        LOGS / "{network}-crf.{experiment}.seed{seed}.log",


use rule train_likelihood as train_dcnn with:
    input:
        unpack(training_inputs(SHRUNK)),
    output:
        model_of("{network,basu-dcnn(-narrowed)?}"),
    log:
        LOGS / "{network}.{experiment}.seed{seed}.log",
    params:
        code=code_version("training.diagnosis"),
