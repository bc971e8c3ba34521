# An experiment is a choice of photographs. NAME.fold2 leaves out a fold, and NAME-grading is a
# grader's. Every run on one experiment prepares it alike.


rule select:
    """The photographs that train and validate, without any copy of a test photograph."""
    input:
        lambda w: expand(
            RESULTS / "manifests/{dataset}.csv", dataset=plan.experiment(w.experiment).datasets
        ),
    output:
        RESULTS / "experiments/{experiment}.csv",
    log:
        RESULTS / "logs/select.{experiment}.log",
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    params:
        experiment=lambda w: plan.experiment(w.experiment).model_dump_json(),
        fold=lambda w: json.dumps(first_run(w).fold) if first_run(w).fold else [],
        seed=study.split_seed,
        code=code_version("datasets.selection"),
    shell:
        "fundusflow step select --experiment {params.experiment:q} --manifests {input:q}"
        " --fold {params.fold:q} --seed {params.seed} --out {output:q} 2>&1 | tee {log:q}"


rule prepare:
    """Each photograph as the network sees it. The output is an index of prepared/arrays."""
    input:
        RESULTS / "experiments/{experiment}.csv",
    output:
        RESULTS / "prepared/{experiment}.json",
    log:
        RESULTS / "logs/prepare.{experiment}.log",
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    params:
        preparation=lambda w: first_run(w).job.preparation.model_dump_json(),
        code=code_version("cli.steps.prepare"),
    shell:
        "fundusflow step prepare --selection {input:q} --preparation {params.preparation:q}"
        " --out {output:q} 2>&1 | tee {log:q}"


rule teach:
    """The same, with pseudo-labels from the model that the experiment starts from."""
    input:
        selection=RESULTS / "experiments/{experiment}.csv",
        teacher=lambda w: start_input(first_run(w)),
    output:
        RESULTS / "prepared/{experiment}.json",
    log:
        RESULTS / "logs/prepare.{experiment}.log",
    wildcard_constraints:
        experiment=one_of(
            k for k, run in plan.selections.items() if run.job.preparation.pseudo_labels
        ),
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    threads: network_threads(4)
    resources:
        **on_gpus(1),
        mem_mb=growing(3000),
        runtime=growing(60),
    params:
        preparation=lambda w: first_run(w).job.preparation.model_dump_json(),
        teacher=lambda w: str(first_run(w).start),
        network=lambda w: own_network(first_run(w)) or [],
        content=lambda w: start_content(first_run(w)),
        code=code_version("cli.steps.teach"),
    shell:
        "fundusflow step --gpus {resources.gpu} teach --selection {input.selection:q}"
        " --preparation {params.preparation:q} --teacher {params.teacher:q}"
        " --network {params.network:q} --device {resources.device} --out {output:q}"
        " 2>&1 | tee {log:q}"


ruleorder: teach > prepare


rule augmentations:
    """A picture of the first patches that training draws."""
    input:
        selection=RESULTS / "experiments/{experiment}.csv",
        prepared=RESULTS / "prepared/{experiment}.json",
    output:
        report(RESULTS / "figures/augmentations.{experiment}.jpg", category="Data"),
    log:
        RESULTS / "logs/augmentations.{experiment}.log",
    conda:
        ENVIRONMENT
    params:
        sampling=lambda w: first_run(w).job.sampling.model_dump_json(),
        labels=lambda w: json.dumps(first_run(w).labels),
        title=titled("Augmented patches of the experiment {experiment}"),
        code=code_version("training.patches", "reporting.panels"),
    shell:
        "fundusflow step augmentations --sampling {params.sampling:q} --labels {params.labels:q}"
        " --selection {input.selection:q} --prepared {input.prepared:q} --title {params.title:q}"
        " --out {output:q} 2>&1 | tee {log:q}"
