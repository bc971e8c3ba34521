from snakemake.utils import min_version

min_version("9.27")


include: "rules/setup.smk"
include: "rules/common.smk"
include: "rules/lookups.smk"
include: "rules/data.smk"
include: "rules/prepare.smk"
include: "rules/train.smk"
include: "rules/untrained.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/cohort.smk"


rule all:
    """Both papers, from download to the tables and the report."""
    default_target: True
    input:
        lambda w: all_of("all"),
        RESULTS / "report.html",


rule datasets:
    """Only the downloads, the manifests and the leak check."""
    input:
        all_manifests,
        RESULTS / "duplicates.csv",


rule playout:
    """Playout's network and its two baselines."""
    input:
        lambda w: all_of("playout"),


rule basu:
    """Basu's vessels, disc, exudates and diagnosis."""
    input:
        lambda w: all_of("basu"),


rule compact:
    """The modern networks, and the weights that ship with fundusflow."""
    input:
        lambda w: all_of("compact"),


rule ablation:
    """Playout's network without each change to the encoder."""
    input:
        lambda w: all_of("ablation"),


rule seeds:
    """All training again for each extra seed, with a summary over the seeds."""
    input:
        lambda w: all_of("seeds"),


rule cohort:
    """The photographs under cohort.inputs, analysed in shards."""
    input:
        rules.cohort_merge.output,


onstart:
    session.start(due_tables(), will_train=bool(due_jobs("train")), is_local=workflow.local_exec)


onsuccess:
    session.succeed(targets={job.name for job in workflow.dag.targetjobs})


onerror:
    session.fail(due_tables())
