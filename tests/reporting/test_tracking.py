from mlflow import MlflowClient

from fundusflow.reporting.tracking import Publisher
from fundusflow.runs import RunRecord, begin_run
from fundusflow.store import tracking_uri


def test_curves_grow_and_a_resumed_run_stays_one_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "demo" / "runs" / "net"
    record = RunRecord(
        method="net", budget="demo", synthetic=True, version="a", code_version="c", parameters={}
    )

    def publish(steps, running):
        rows = "".join(f"{step},train_loss,0.5\n" for step in steps)
        (folder / "curves.csv").write_text(f"step,metric,value\n{rows}")
        Publisher(tmp_path / "demo").publish(running)
        client = MlflowClient(tracking_uri())
        return {
            run.data.tags["version"]: (
                run.info.status,
                [
                    point.step
                    for point in client.get_metric_history(run.info.run_id, "curves/train_loss")
                ],
            )
            for run in client.search_runs(["1"], "run_name = 'net (synthetic data)'")
        }

    begin_run(folder, record)
    assert publish([1], running=True) == {"a": ("RUNNING", [1])}
    assert publish([1, 2], running=False) == {"a": ("KILLED", [1, 2])}
    assert publish([1, 2, 3], running=True) == {"a": ("RUNNING", [1, 2, 3])}
    begin_run(folder, record.model_copy(update={"version": "b"}))
    assert publish([1], running=True)["b"] == ("RUNNING", [1])
