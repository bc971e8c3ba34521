# Input functions and params of single rules, in the order of the rules' files.


def once_downloaded(wildcards):
    """Only an input function may wait for a download, which the rule's params need too."""
    plan.availability.local(wildcards.dataset)
    return RECHECK


def own_content(wildcards):
    """What the sheet says, however it is laid out, and the files that it names."""
    listing = study.own_datasets[wildcards.dataset].listing
    return short_digest(listing, digests.of(listing.files))


def first_run(wildcards):
    """The first run on the experiment, which speaks for all."""
    return plan.selections[wildcards.experiment]


def this_run(wildcards):
    """The run that the wildcards name."""
    return plan.runs[f"{wildcards.method}.{wildcards.experiment}.seed{wildcards.seed}"]


def training_code(wildcards):
    family = FAMILIES[this_run(wildcards).id.family]
    return code_version("cli.steps.train", family.module_name("learner"))


def encoder_weights(wildcards):
    name = this_run(wildcards).job.pretrained_encoder
    return RESULTS / f"encoders/{name}.safetensors" if name else []


def their_masks(run):
    with plainly():
        return digests.of(plan.runs[run].settings.pictures)


def scored_runs(wildcards):
    """The run itself or, to cross-validate a network, its copies that each left out a fold."""
    run = plan.runs[wildcards.run]
    if wildcards.split == "cv" and run.folds:
        return [fold.id.folder for fold in run.folds]
    return [run.id.folder]


def score_options(wildcards):
    run = plan.runs[wildcards.run]
    return json.dumps(
        {"tta": study.tta and run.id.family not in CLASSICAL, "network": own_network(run)}
    )


def scored_manifests(wildcards):
    runs = runs_of(TARGET_OF[wildcards.tables])
    datasets = sorted({dataset for run in runs for dataset, _ in plan.scorings(run)})
    return expand(RESULTS / "manifests/{dataset}.csv", dataset=datasets)


def run_receipts(target):
    return [RESULTS / f"runs/{run.id.folder}/.done" for run in runs_of(target)]


def panels(wildcards):
    """The pictures that the report shows step by step."""
    names = []
    for run in runs_of("all"):
        if run.part == "playout" and not run.fold:
            names.append(f"augmentations.{run.selection}")
        elif run.id.family in CLASSICAL:
            names.append(f"steps.{run.id.folder}")
    return [RESULTS / f"figures/{name}.jpg" for name in dict.fromkeys(names)]
