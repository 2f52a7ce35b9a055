"""`--mlflow` against a real tracking server, read back with its own client."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from mlflow import MlflowClient


@pytest.fixture
def tracker(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}"]
    command += ["--workers=1", "--backend-store-uri=sqlite:///runs.db"]
    server = subprocess.Popen(command, cwd=tmp_path, start_new_session=True)
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(300):
            assert server.poll() is None
            try:
                requests.get(url + "/health", timeout=30)
                break
            except requests.ConnectionError:
                time.sleep(1)
        yield url
    finally:
        os.killpg(server.pid, 15)
        server.wait()


def test_parameters_metrics_and_artifacts_arrive(tracker, tmp_path):
    def cider(*arguments):
        command = [os.environ["CIDER"], *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)

    cider("init")
    assert "logged to MLflow" in cider("run", "experiment.cider", "--mlflow", tracker).stderr
    assert "logged to MLflow" in cider("report", "runs/quickstart", "--mlflow", tracker).stderr

    client = MlflowClient(tracker)
    runs = client.search_runs([client.get_experiment_by_name("cider/quickstart").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 2
    run = runs[0]
    assert (run.data.params["tasks"], run.data.params["simulated"]) == ("72", "true")
    assert run.data.metrics["majority_vote/calls"] == 4
    assert 0 < run.data.metrics["cider_full/accuracy_low"] < run.data.metrics["cider_full/accuracy"]
    for name in ["predictions.jsonl", "report.pdf", "tables/claims.csv"]:
        copy = Path(client.download_artifacts(run.info.run_id, name, str(tmp_path)))
        assert copy.read_bytes() == (tmp_path / "runs/quickstart" / name).read_bytes()
