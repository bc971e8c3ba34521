NORMALISED = RESULTS / "prepared" / "normalised"
SHRUNK = RESULTS / "prepared" / "shrunk"
SELECTION = RESULTS / "experiments" / "{experiment}.csv"


rule select:
    input:
        lambda w: [manifest_of(name) for name in plan.sources(w.experiment)],
    output:
        selection=SELECTION,
        signatures=SELECTION.with_suffix(".npy"),
    log:
        LOGS / "select.{experiment}.log",
    conda:
        ENVIRONMENT
    params:
        experiment=lambda w: plan.experiment(w.experiment).model_dump_json(),
        seed=study.split_seed,
        code=code_version("datasets.selection"),
    shell:
        "{STEP} select --experiment {params.experiment:q} --manifests {input:q}"
        " --seed {params.seed} --out {output.selection:q} 2>&1 | tee {log:q}"


rule normalise:
    input:
        manifest_of("{dataset}"),
    output:
        directory(NORMALISED / "{dataset}"),
    log:
        LOGS / "normalise.{dataset}.log",
    conda:
        ENVIRONMENT
    params:
        diameter=plan.budget.playout.diameter,
        code=code_version("training.prepared"),
    shell:
        "{STEP} normalise --manifest {input:q} --diameter {params.diameter} --out {output:q}"
        " 2>&1 | tee {log:q}"


rule shrink:
    input:
        manifest_of("{dataset}"),
    output:
        directory(SHRUNK / "{dataset}"),
    log:
        LOGS / "shrink.{dataset}.log",
    conda:
        ENVIRONMENT
    params:
        side=plan.budget.dcnn.side,
        code=code_version("training.prepared"),
    shell:
        "{STEP} shrink --manifest {input:q} --side {params.side} --out {output:q}"
        " 2>&1 | tee {log:q}"


rule augmentations:
    input:
        selection=SELECTION,
        prepared=lambda w: [NORMALISED / name for name in plan.sources(w.experiment)],
    output:
        report(RESULTS / "figures" / "augmentations.{experiment}.jpg", category="Data"),
    log:
        LOGS / "augmentations.{experiment}.log",
    conda:
        ENVIRONMENT
    params:
        sampling=lambda w: plan.sampling.model_dump_json(),
        root=lambda w: NORMALISED,
        title="Augmented patches of the experiment {experiment}" + SYNTHETIC_NOTE,
        code=code_version("training.patches", "reporting.sheets"),
    shell:
        "{STEP} augmentations --sampling {params.sampling:q} --selection {input.selection:q}"
        " --root {params.root:q} --title {params.title:q} --out {output:q} 2>&1 | tee {log:q}"
