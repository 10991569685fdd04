import signal
import socket
from pathlib import Path

import pytest

from absazoo.experiments.mlflow_store import connect


@pytest.fixture
def command(small_bert):
    """A short run in which gamma changes each epoch."""
    settings = {"aspect_size": 8, "channels": 8, "hidden_size": 4, "gamma_threshold": 0}
    return [
        *("run", "spa_rj", "--dataset", "demo", "--encoder", small_bert, "--json"),
        *("--limit", 64, "--epochs", 4, "--device", "cpu", "--set", "patience=9"),
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]


def numbers(result):
    history = [(epoch["loss"], epoch["val"], epoch["tracked"]) for epoch in result["history"]]
    weights = (Path(result["run_dir"]) / "model" / "weights.safetensors").read_bytes()
    return history, result["test"], hash(weights)


def checkpoint_of(out):
    return out.with_name(f"{out.name}.partial") / "latest.safetensors"


def written_again(file):
    before = file.stat().st_mtime_ns if file.exists() else None
    return lambda: file.exists() and file.stat().st_mtime_ns != before


def statuses(name):
    client, experiment = connect()
    runs = client.search_runs([experiment], f"attributes.run_name = '{name}'")
    return sorted(run.info.status for run in runs)


def test_a_run_carries_on_after_each_signal_and_ends_on_the_same_numbers(command, start, tmp_path):
    out = tmp_path / "run"
    command += ["--seed", 71]
    unbroken = start(*command).wait().json()
    for number in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        stopped = start(*command, "--out", out).signal_when(
            written_again(checkpoint_of(out)), number
        )
        assert stopped.status != 0
        assert "Traceback" not in stopped.stderr
        assert not out.exists()

    changed = start(*command, "--out", out, "--set", "alpha=1.5").wait()
    assert changed.status == 2
    assert "differs in: alpha" in changed.stderr

    resumed = start(*command, "--out", out).wait().json()
    assert numbers(resumed) == numbers(unbroken)
    assert len({epoch["tracked"]["gamma"] for epoch in resumed["history"]}) > 1
    assert list(tmp_path.iterdir()) == [out]
    assert statuses(resumed["name"]) == ["FAILED", *["FINISHED"] * 2, *["KILLED"] * 3]


def test_a_full_disk_keeps_the_finished_epochs(command, start, tmp_path):
    out = tmp_path / "run"
    start(*command, "--out", out).signal_when(checkpoint_of(out).exists, signal.SIGKILL)
    kept = checkpoint_of(out).read_bytes()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, 10**7))"
    full = start(*command, "--out", out, prelude=limit).wait()
    assert full.status == 1
    assert full.stderr.splitlines()[-1].startswith("Error: The disk is full")
    assert checkpoint_of(out).read_bytes() == kept
    assert len(start(*command, "--out", out).wait().json()["history"]) == 4


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        (["lr=1e30", "clip_norm=0"], 2, "Training diverged"),
        ([f"channels={10**12}"], 1, "Out of memory"),
    ],
)
def test_divergence_and_lack_of_memory_get_one_message(settings, status, message, command, start):
    failed = start(*command, *(f"--set={setting}" for setting in settings)).wait()
    assert failed.status == status
    assert failed.stderr.splitlines()[-1].startswith(f"Error: {message}")
    assert "Traceback" not in failed.stderr


def test_a_run_outlives_its_tracking_server_and_is_logged_later(command, start, cli):
    with socket.socket() as refusing:  # bound, and not listening
        refusing.bind(("127.0.0.1", 0))
        uri = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        settings = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
        done = start(*command, prelude=f"os.environ.update({settings})").wait()
    result = done.json()
    assert "absazoo log" in done.stderr
    (logged,) = cli("log", result["run_dir"], "--json").json()
    metrics = connect()[0].get_run(logged["mlflow_run_id"]).data.metrics
    assert metrics["test/accuracy"] == result["test"]["accuracy"]


def test_commands_started_at_once_in_a_new_workspace_all_succeed(start, tmp_path, monkeypatch):
    monkeypatch.setenv("ABSAZOO_HOME", str(tmp_path / "new"))
    jobs = [start("run", "majority", "--dataset", "demo", "--json") for _ in range(3)]
    results = [job.wait().json() for job in jobs]
    assert len({result["run_dir"] for result in results}) == 3
    assert statuses(results[0]["name"]) == ["FINISHED"] * 3
