from snakemake.utils import min_version

min_version("9.0")


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/prepare.smk"
include: "rules/train.smk"
include: "rules/classical.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"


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


rule ablation:
    """Playout's network without each change to the encoder."""
    input:
        target("ablation"),


rule seeds:
    """All training again for each extra seed, with a summary over the seeds."""
    input:
        target("seeds"),


onstart:
    logger.info(f"Study {study.study}, {plan.budget_name} budget, on {'a GPU' if plan.uses_gpu else 'the CPU'}.")
    follower.start()


onsuccess:
    conclude()


onerror:
    follower.finish()
