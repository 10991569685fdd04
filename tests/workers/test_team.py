import os
import shutil
import signal
from pathlib import Path

import pytest

from absazoo.experiments.mlflow_store import connect


@pytest.fixture
def bag(plugin, small_bert):
    data = ["--dataset", "demo", "--limit", 32, "--epochs", 3, "--encoder", f"static:{small_bert}"]
    return ["bag", "--plugin", plugin.file, *data, "--json"]


def test_colleagues_share_a_study_and_finish_what_one_of_them_left(
    postgres, bag, plugin, start, tmp_path, monkeypatch
):
    monkeypatch.setenv("ABSAZOO_STUDIES", postgres("studies"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", postgres("runs"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def join(name):
        monkeypatch.setenv("ABSAZOO_HOME", str(tmp_path / name))
        return start("tune", *bag, "--space", "lr=1e-4:1e-1:log", "--trials", 4)

    plugin.set_trap()
    first = join("first")
    plugin.caught(first)
    others = [join("second"), join("third")]

    def their_trials():
        return sorted(it.parent.name for it in tmp_path.glob("*/studies/*/trials/???/run.json"))

    first.signal_when(lambda: their_trials() == ["001", "002", "003"], signal.SIGKILL)
    second, third = (job.wait().json() for job in others)
    assert their_trials() == ["000", "001", "002", "003"]
    assert second["history"] == third["history"]
    assert [row["state"] for row in second["history"]] == ["finished"] * 4
    assert [it["best_run_dir"] is None for it in (second, third)].count(True) == 1
    assert Path(second["best_config"]).read_text() == Path(third["best_config"]).read_text()

    client, experiment = connect()
    logged = client.search_runs([experiment], "attributes.status = 'FINISHED'")
    assert sorted(run.data.tags.get("trial", "search") for run in logged) == [
        *"0123",
        *["search"] * 2,
    ]

    shutil.rmtree(tmp_path / "first")  # whose disk MLflow would put the files on
    done = start("run", *bag).wait()
    assert client.get_run(done.json()["mlflow_run_id"]).info.status == "FINISHED"
    assert not (tmp_path / "first").exists()
    assert not any(b"hunter2" in it.read_bytes() for it in tmp_path.rglob("*") if it.is_file())


def test_a_database_that_cannot_serve_is_refused_without_its_password(
    postgres, cli, monkeypatch, small_bert
):
    address = postgres("shared")
    search = ["tune", "lstm", "--dataset", "demo", "--encoder", f"static:{small_bert}"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    for studies, reason in ((address, "a database of its own"), (f"{address}_not", "not exist")):
        monkeypatch.setenv("ABSAZOO_STUDIES", studies)
        refused = cli(*search)
        assert refused.status == 2
        assert reason in refused.stderr
        assert "hunter2" not in refused.stderr


def test_a_server_gets_runs_and_files_and_may_die_half_way(
    mlflow_server, bag, start, monkeypatch, tmp_path
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.address)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    logged = start("run", *bag).wait().json()
    client, _ = connect()
    run = client.get_run(logged["mlflow_run_id"])
    assert run.info.status == "FINISHED"
    assert run.data.metrics["test/accuracy"] == logged["test"]["accuracy"]
    assert {"run.json", "confusion.svg"} <= {it.name for it in (tmp_path / "served").rglob("*")}

    out = tmp_path / "run"
    job = start("run", *bag, "--epochs", 20, "--set", "patience=20", "--out", out)
    while not (tmp_path / "run.partial" / "latest.safetensors").exists():
        assert job.process.is_alive()
    os.kill(job.process.pid, signal.SIGSTOP)
    mlflow_server.kill()
    os.kill(job.process.pid, signal.SIGCONT)
    done = job.wait()
    assert len(done.json()["history"]) == 20
    assert done.stderr.count("absazoo log") == 1
