from snakemake.utils import min_version

min_version("9.27")


include: "rules/setup.smk"
include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/prepare.smk"
include: "rules/train.smk"
include: "rules/classical.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/cohort.smk"


rule all:
    """Both papers, from download to the tables and the report."""
    default_target: True
    input:
        target("all"),
        RESULTS / "report.html",


rule playout:
    """Playout's network and its two baselines."""
    input:
        target("playout"),


rule basu:
    """Basu's vessels, disc, exudates and diagnosis."""
    input:
        target("basu"),


rule compact:
    """The modern networks, and the weights that ship with fundusflow."""
    input:
        target("compact"),


rule ablation:
    """Playout's network without each change to the encoder."""
    input:
        target("ablation"),


rule seeds:
    """All training again for each extra seed, with a summary over the seeds."""
    input:
        target("seeds"),


rule cohort:
    """The photographs under cohort.inputs, analysed in shards."""
    input:
        rules.cohort_merge.output,


onstart:
    session.start(stale_summaries())


onsuccess:
    session.succeed()


onerror:
    session.fail(stale_summaries())
