import os
import re
import time

import pandas as pd
from calls import snakemake
from layouts import phantom, save
from stand_ins import PROFILES, QSTAT, QSUB, install

from fundusflow.analysis.cohort import Cohort


def test_a_cohort_runs_in_shards_on_a_cluster_and_grows(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, qsub=QSUB, qstat=QSTAT)
    monkeypatch.setenv("KILL", "cohort_shard")
    cohort = {"inputs": ["eyes"], "shard_size": 4, "method": "classical"}
    folder = tmp_path / "results/full/cohort"
    for n in range(6):
        save(tmp_path / f"eyes/{n}.png", phantom(n).rgb)
    (tmp_path / "eyes/empty.jpg").touch()

    polling = "--seconds-between-status-checks", "1"
    snakemake(tmp_path, "cohort", "--profile", PROFILES / "cluster", *polling, cohort=cohort)
    submitted = (tmp_path / "submitted").read_text()
    asked = re.findall(r"cohort_shard .*ncpus=(\d+):mem=(\d+)mb:ngpus=0", submitted)
    # The shard that the scheduler killed is submitted again, with twice the memory.
    assert asked == [("2", "3900"), ("2", "3900"), ("2", "7800")]
    assert not re.search(" -[Aq] ", submitted)
    assert pd.read_csv(folder / "summary.csv")["status"].tolist() == ["ok"] * 6 + ["rejected"]

    finished = {path: path.stat().st_mtime_ns for path in folder.glob("findings/*/disc.png")}
    save(tmp_path / "eyes/6.png", phantom(6).rgb)
    output = snakemake(tmp_path, "cohort", cohort=cohort)
    assert output.count("(Rule: cohort_shard)") == 1
    assert "See summary.csv" in output
    assert "is missing" not in output
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert "eyes/6.png" in (folder / "index.html").read_text()

    # The folder is renamed and the summary annotated.
    annotated = (folder / "summary.csv").read_text() + "seen by us"
    (folder / "summary.csv").write_text(annotated)
    (tmp_path / "eyes").rename(tmp_path / "moved")
    snakemake(tmp_path, "cohort", cohort=cohort | {"inputs": ["moved"], "shard_size": 8})
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert len(list(folder.glob("findings/*/disc.png"))) == 7
    assert pd.read_csv(folder / "summary.csv")["image"][0] == "moved/0.png"
    assert (folder / "set-aside/summary.csv").read_text() == annotated
    assert [path.name for path in folder.glob("shards/*")] == ["1-of-1.json"]


def test_a_shard_runs_again_for_an_edit_that_keeps_size_and_time(tmp_path):
    settings = {"tasks": None, "method": "classical", "models": [], "probabilities": False}
    cohort = Cohort(inputs=[tmp_path], shard_size=4, **settings)
    (file := tmp_path / "a.bmp").write_bytes(b"one")
    status, version = file.stat(), cohort.version("1-of-1")
    time.sleep(0.05)  # a tick of the file system's clock
    file.write_bytes(b"two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cohort.version("1-of-1") != version
