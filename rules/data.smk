checkpoint download:
    """Asked for only while an archive is missing. A failure costs just what needs the archive."""
    output:
        RESULTS / "downloads/{archive}.txt",
    log:
        RESULTS / "logs/download.{archive}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        archive=lambda w: json.dumps(asdict(plan.availability.archive(w.archive))),
        folder=lambda w: plan.availability.data_dir / ARCHIVES[w.archive][0].folder,
        # A host that was down is tried again by the next call.
        call=time.time(),
    shell:
        "fundusflow step download --archive {params.archive:q} --folder {params.folder:q}"
        " --outcome {output:q} 2>&1 | tee {log:q}"


rule manifest:
    """A public dataset as one table, with a digest and a fingerprint of each photograph."""
    input:
        once_downloaded,
    output:
        RESULTS / "manifests/{dataset}.csv",
    log:
        RESULTS / "logs/manifest.{dataset}.log",
    wildcard_constraints:
        dataset=one_of(DATASETS),
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    params:
        data_dir=lambda w: plan.availability.data_dir,
        seed=study.split_seed,
        content=lambda w: digests.of(plan.availability.local(w.dataset).files),
        code=code_version("cli.steps.data"),
    shell:
        "fundusflow step manifest --dataset {wildcards.dataset} --data-dir {params.data_dir:q}"
        " --seed {params.seed} --out {output:q} 2>&1 | tee {log:q}"


rule own_manifest:
    """The same for one of the user's own datasets."""
    input:
        RECHECK,
    output:
        RESULTS / "manifests/{dataset}.csv",
    log:
        RESULTS / "logs/manifest.{dataset}.log",
    wildcard_constraints:
        dataset=one_of(study.own_datasets),
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    params:
        settings=lambda w: study.own_datasets[w.dataset].model_dump_json(),
        seed=study.split_seed,
        content=own_content,
        code=code_version("cli.steps.data"),
    shell:
        "fundusflow step own-manifest --settings {params.settings:q} --seed {params.seed}"
        " --out {output:q} 2>&1 | tee {log:q}"


rule phantoms:
    """A generated dataset, for the demo."""
    input:
        RECHECK,
    output:
        manifest=RESULTS / "manifests/{dataset}.csv",
        folder=directory(RESULTS / "synthetic-data/{dataset}"),
    log:
        RESULTS / "logs/phantoms.{dataset}.log",
    wildcard_constraints:
        dataset=one_of(study.phantoms),
    priority: TOWARDS_TRAINING
    conda:
        ENVIRONMENT
    params:
        settings=lambda w: study.phantoms[w.dataset].model_dump_json(),
        content=str(RESULTS.absolute()),  # a manifest has absolute paths
        code=code_version("cli.steps.data"),
    shell:
        "fundusflow step phantoms --settings {params.settings:q} --folder {output.folder:q}"
        " --out {output.manifest:q} 2>&1 | tee {log:q}"


rule duplicates:
    """Near-duplicate photographs, within and across the datasets."""
    input:
        all_manifests,
    output:
        report(RESULTS / "duplicates.csv", category="Data"),
    log:
        RESULTS / "logs/duplicates.log",
    conda:
        ENVIRONMENT
    params:
        code=code_version("reporting.duplicates"),
    shell:
        "fundusflow step duplicates --manifests {input:q} --out {output:q} 2>&1 | tee {log:q}"


rule encoder:
    """A timm encoder's ImageNet weights."""
    output:
        RESULTS / "encoders/{encoder}.safetensors",
    log:
        RESULTS / "logs/encoder.{encoder}.log",
    priority: TOWARDS_TRAINING
    localrule: True
    conda:
        ENVIRONMENT
    params:
        data_dir=lambda w: plan.availability.data_dir,
        download=json.dumps(study.download),
    shell:
        "fundusflow step encoder --name {wildcards.encoder:q} --data-dir {params.data_dir:q}"
        " --download {params.download} --out {output:q} 2>&1 | tee {log:q}"
