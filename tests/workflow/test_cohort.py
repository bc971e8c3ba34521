import os
import re
from pathlib import Path

import pandas as pd
from calls import snakemake
from layouts import phantom, save

PROFILE = Path(__file__).parents[2] / "workflow" / "profiles" / "cluster"
# Stands in for a scheduler: notes what was asked for, and runs the job in the background.
QSUB = """#!/bin/bash
echo "$@" >> submitted
bash "${@: -1}" > /dev/null 2>&1 &
echo $!
"""


def test_a_cohort_runs_in_shards_on_a_cluster_and_grows(tmp_path, monkeypatch):
    (tmp_path / "qsub").write_text(QSUB)
    (tmp_path / "qsub").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    cohort = {"inputs": ["eyes"], "shard_size": 4, "method": "classical"}
    folder = tmp_path / "results/full/cohort"
    for n in range(6):
        save(tmp_path / f"eyes/{n}.png", phantom(n).rgb)
    (tmp_path / "eyes/empty.jpg").touch()

    polling = "--seconds-between-status-checks", "1"
    snakemake(tmp_path, "cohort", "--profile", PROFILE, *polling, cohort=cohort)
    submitted = (tmp_path / "submitted").read_text()
    asked = re.findall(r"cohort_shard .*ncpus=(\d+):mem=(\d+)mb:ngpus=0", submitted)
    assert [int(memory) - 700 * int(cores) for cores, memory in asked] == [2500, 2500]
    assert pd.read_csv(folder / "summary.csv")["status"].tolist() == ["ok"] * 6 + ["rejected"]

    finished = {path: path.stat().st_mtime_ns for path in folder.glob("findings/*/disc.png")}
    save(tmp_path / "eyes/6.png", phantom(6).rgb)
    assert snakemake(tmp_path, "cohort", cohort=cohort).count("(Rule: cohort_shard)") == 1
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert "eyes/6.png" in (folder / "index.html").read_text()
