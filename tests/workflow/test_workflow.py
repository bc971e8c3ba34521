"""Real Snakemake runs, on phantoms in the public datasets' layouts."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from calls import planned_rules, snakemake
from layouts import pack
from loopback import serve
from mlflow import MlflowClient

from fundusflow.cli.main import main

STAGES = ["playout-likelihood", "playout-kappa", "playout-crf"]


@pytest.fixture(scope="module")
def study(public_data, tmp_path_factory):
    """DRIVE is downloaded, HRF's host fails, DIARETDB1 is a zip, and there is no e-ophtha."""
    folder = tmp_path_factory.mktemp("a lab's study")
    shutil.copytree(public_data / "idrid", folder / "data" / "idrid")
    shutil.copytree(public_data / "chase_db1", folder / "data" / "chase_db1")
    pack(
        public_data / "diaretdb1" / "diaretdb1_v_1_1", folder / "data" / "diaretdb1" / "by hand.zip"
    )
    hosted = {
        f"/drive-{part}": pack(public_data / "drive/DRIVE" / part, folder / "host.zip").read_bytes()
        for part in ("training", "test")
    }
    with serve(hosted) as (address, _):
        sources = {name: f"{address}/{name}" for name in ("drive-training", "drive-test", "hrf")}
        first = snakemake(folder, download=True, sources=sources)
        second = snakemake(folder, download=True, sources=sources)
    return folder, first, second


def trained(output):
    return set(re.findall(r"wildcards: method=([\w-]+)", output))


def test_every_method_reaches_the_tables(study):
    folder, output, _ = study
    text = (folder / "results/full/tables/metrics.csv").read_text()
    metrics = pd.read_csv(folder / "results/full/tables/metrics.csv")
    assert "tiny budget" in output
    assert set(metrics["budget"]) == {"tiny"}
    assert set(metrics["method"]) == {
        *STAGES,
        *("basu-vessels", "basu-disc", "basu-exudates", "basu-dcnn-narrowed"),
        "basu-exudates-published",
    }
    dice = metrics.query("method == 'playout-crf' and metric == 'dice'")
    assert len(dice) == 4
    assert set(zip(dice["dataset"], dice["label"], strict=True)) == {
        (dataset, label)
        for dataset in ("diaretdb1", "idrid-lesions")
        for label in ("bright", "red")
    }
    assert metrics.query("dataset == 'drive' and metric == 'dice'")["value"].item() > 0.3
    assert metrics["note"][metrics["value"].isna()].str.startswith("undefined: ").all()
    assert folder.name not in text
    for suffix in "csv", "md", "tex":
        assert "tiny" in (folder / f"results/full/tables/readable/vessels.{suffix}").read_text()


def test_the_user_is_told_what_is_missing(study):
    ending = study[1][-1500:]
    assert re.search(r"hrf is missing.*HTTP 404.*all\.zip.*data/hrf", ending)
    assert re.search(r"e-ophtha is missing.*form.*adcis.*data/e-ophtha", ending)


def test_a_second_call_only_tries_the_failed_download_again(study):
    assert set(re.findall(r"\(Rule: (\w+)\)", study[2])) <= {"download", "all"}
    assert "HTTP 404" in study[2]
    assert "Nothing to be done" in snakemake(study[0])


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ({"playout": {"crf": {"iterations": 2}}}, {"train"}),
        ({"basu": {"vessels": {"threshold": 20}}}, {"untrained", "panels"}),
        ({"tta": True}, set()),
    ],
)
def test_a_changed_setting_redoes_only_what_depends_on_it(change, redone, study):
    output = snakemake(study[0], "--dry-run", **change)
    assert planned_rules(output) == redone | {"score", "tables", "html_report", "all"}
    assert trained(output) == ({"playout-crf"} if "train" in redone else set())


def test_data_that_arrives_later_joins_in(study, public_data):
    added = shutil.copytree(public_data / "e-ophtha", study[0] / "data" / "e-ophtha")
    output = snakemake(study[0], "--dry-run")
    shutil.rmtree(added)
    assert trained(output) == set(STAGES)


def test_mlflow_has_each_run_once(study, monkeypatch):
    monkeypatch.chdir(study[0])
    assert main(["publish", "results/full"]) == 0
    client = MlflowClient(f"sqlite:///{study[0] / 'mlflow.db'}")
    experiment = client.get_experiment_by_name("fundusflow full").experiment_id
    runs = client.search_runs([experiment], "tags.state LIKE '%'")
    assert [run.info.status for run in runs] == ["FINISHED"] * 8
    (run,) = (run for run in runs if run.info.run_name == "playout-kappa on diaretdb1, seed 0")
    run_id = run.info.run_id
    assert run.data.params["adadelta.rho"] == "0.95"
    assert len(run.data.tags["code_version"]) == len(run.data.tags["data_version"]) == 12
    assert [point.step for point in client.get_metric_history(run_id, "train_loss")] == [
        3,
        6,
    ]
    assert len(client.get_metric_history(run_id, "red_dice diaretdb1")) == 1
    uses = {(each.dataset.name, each.tags[0].value) for each in run.inputs.dataset_inputs}
    assert uses >= {("diaretdb1", context) for context in ("training", "validation", "eval")}
    assert run.info.end_time > run.info.start_time
    assert "diaretdb1.test/red-worst.jpg" in [
        f.path for f in client.list_artifacts(run_id, "diaretdb1.test")
    ]

    photograph = next(Path("data/chase_db1").glob("*.jpg"))
    assert main(["analyze", str(photograph), "--out", "out", "--models", run_id]) == 0
    assert {path.name for path in Path("out").rglob("*.png")} == {"bright.png", "red.png"}


def test_the_report_stands_alone(study):
    page = (study[0] / "results/full/report.html").read_text()
    assert not re.search(r"""(src|href)=["'](?!data:|#)""", page)
    assert "train_IDRiD_002" in page  # the planted copy
    assert "Run without these datasets: e-ophtha, hrf" in page
    snakemake(study[0], "--report", "snakemake.html")
    assert "metrics.csv" in (study[0] / "snakemake.html").read_text()


def test_a_run_that_fails_leaves_no_stale_tables(public_data, tmp_path):
    data = shutil.copytree(public_data / "hrf", tmp_path / "data" / "hrf")
    snakemake(tmp_path, "basu", datasets=["hrf"])
    (data / "manual1" / "15_h.tif").write_text("cut")
    assert "15_h.tif cannot be read" in snakemake(
        tmp_path, "basu", succeeds=False, datasets=["hrf"]
    )
    assert not list(tmp_path.glob("results/full/tables*/**/*.*"))


def test_without_data_one_message_points_to_the_demo(tmp_path):
    with serve({}) as (address, _):
        source = {"sources": {"hrf": address}, "datasets": ["hrf"], "download": True}
        outputs = [snakemake(tmp_path, succeeds=False, **config) for config in (source, {})]
    for output in outputs:
        assert output.count("There is no data") == 1
        assert "study=demo" in output
        assert "Traceback" not in output


@pytest.mark.parametrize("target", ["datasets", "results/full/manifests/chase_db1.csv"])
def test_a_dataset_is_downloaded_without_training(target, public_data, tmp_path):
    hosted = {"/chase": pack(public_data / "chase_db1", tmp_path / "host.zip").read_bytes()}
    with serve(hosted) as (address, _):
        sources = {"chase_db1": f"{address}/chase"}
        snakemake(tmp_path, target, download=True, datasets=["chase_db1"], sources=sources)
    manifest = pd.read_csv(tmp_path / "results/full/manifests/chase_db1.csv")
    assert set(manifest["id"]) == {path.stem for path in public_data.glob("chase_db1/**/*.jpg")}
    assert not (tmp_path / "results/full/runs").exists()


def test_the_demo_and_the_side_targets_plan_without_data(tmp_path):
    output = snakemake(tmp_path, "--dry-run", "all", "ablation", "seeds", study="demo")
    assert {"phantoms", "train", "fit_grader"} <= planned_rules(output)
    assert "playout-no-mixed_pooling-kappa.phantoms.seed0" in output
