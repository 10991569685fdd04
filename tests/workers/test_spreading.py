import json
import os
import shutil
import signal
import socket
import uuid
from pathlib import Path

import psutil
import pytest

from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.workers.processes import devices_for

EXAMPLES = Path(__file__).parents[2] / "examples"
SPA_RJ = "spa_rj:aspect_size=8,channels=8,hidden_size=4"


@pytest.fixture(scope="module")
def given(private, plugin, small_bert):
    """The data, the plugin and the encoder are all on the driver's own disk."""
    encoder = shutil.copytree(small_bert, private / "encoder")
    data = shutil.copy(EXAMPLES / "labelled.csv", private)
    return [
        "--dataset",
        data,
        "--encoder",
        encoder,
        "--plugin",
        plugin.file,
        "--limit",
        64,
        "--json",
    ]


@pytest.fixture
def fresh(start, private, monkeypatch, workspace):
    """Start a command in a workspace of its own."""

    def call(*arguments):
        (home := private / uuid.uuid4().hex).mkdir()
        monkeypatch.setenv("ABSAZOO_HOME", str(home))
        return start(*arguments)

    return call


def comparison(given, *spread):
    models = ["bag", SPA_RJ, "svm", "bag:broken=true"]
    return ["compare", *models, *given, "--epochs", 3, "--seeds", 2, "--test-on", "demo", *spread]


def numbers(result):
    """Every weight and prediction of every run, and the report's scores."""
    runs = [Path(run["run_dir"]) for row in result["tables"][0]["rows"] for run in row["runs"]]
    kept = ("model/weights.safetensors", "predictions-test.jsonl")
    files = {(run.name, name): hash((run / name).read_bytes()) for run in runs for name in kept}
    return files, [(row["model"], row["accuracy"], row["macro_f1"]) for row in result["rows"]]


_serial = []


@pytest.fixture
def serial(given, fresh):
    if not _serial:
        _serial.append(numbers(fresh(*comparison(given, "--threads", 1)).wait().json()))
    assert len(_serial[0][0]) == 12
    return _serial[0]


def check_mlflow():
    client, experiment = connect()
    runs = client.search_runs([experiment], "tags.model = 'bag'")
    assert sorted(run.info.status for run in runs) == ["FAILED"] * 2 + ["FINISHED"] * 2
    for run in runs:
        steps = [it.step for it in client.get_metric_history(run.info.run_id, "val/accuracy")]
        assert sorted(steps) == ([1, 2, 3] if run.info.status == "FINISHED" else [])


def test_two_jobs_give_the_serial_scores_though_one_is_killed(serial, given, fresh, plugin):
    plugin.set_trap()
    job = fresh(*comparison(given, "--jobs", 2, "--threads", 1))
    os.kill(plugin.caught(job), signal.SIGKILL)
    done = job.wait()
    assert numbers(done.json()) == serial
    assert "broken on purpose" in done.stderr
    check_mlflow()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_workers_end_with_their_command(number, given, fresh, plugin):
    plugin.set_trap()
    job = fresh("compare", "bag", *given, "--seeds", 1, "--jobs", 2)
    worker = psutil.Process(plugin.caught(job))
    os.kill(job.process.pid, number)
    _, alive = psutil.wait_procs([worker], timeout=10)
    assert not alive or worker.status() == psutil.STATUS_ZOMBIE
    assert "Traceback" not in job.wait().stderr


def test_a_search_on_ray_prunes_and_brings_its_best_model_home(cluster, given, fresh, cli, plugin):
    space = ["--space", "lr=1e-7:1e-1:log", "--set", "encoder_lr=1e-9", "--epochs", 4]
    spread = ["--ray", cluster.address, "--gpus", 0.5]
    result = fresh("tune", "bag", *given, *space, "--trials", 12, *spread).wait().json()
    assert [row["number"] for row in result["history"]] == list(range(12))
    assert result["trials"] == 12
    assert (
        0
        < result["pruned"]
        == sum(row["state"] == "pruned" and row["epochs"] < 4 for row in result["history"])
    )
    record = json.loads((Path(result["best_run_dir"]) / "run.json").read_text())
    assert record["val"]["accuracy"] == result["best_value"]
    assert (Path(result["best_run_dir"]) / "model" / "weights.safetensors").is_file()


def test_shards_on_ray_give_the_serial_file(cluster, demo_run, fresh, private):
    run = shutil.copytree(demo_run["run_dir"], private / "run")
    lines = [f"Table {n}: {'rude staff' if n % 3 else 'tasty soup'}." for n in range(1300)]
    (reviews := private / "reviews.txt").write_text("\n".join(lines + lines[:50]))
    for name, spread in (("here", ["--threads", 1]), ("there", ["--ray", cluster.address])):
        done = fresh("predict", run, reviews, "--output", private / f"{name}.csv", *spread).wait()
        assert done.status == 0, done.stderr
    assert (private / "there.csv").read_bytes() == (private / "here.csv").read_bytes()


def test_a_teacher_on_the_drivers_disk_teaches_on_ray(cluster, given, fresh, private):
    task = [*given, "--task", "category"]
    assert fresh("run", "svm", *task, "--out", private / "teacher").wait().status == 0
    taught = [
        "compare",
        "bag",
        *task,
        "--epochs",
        2,
        "--seeds",
        1,
        "--teacher",
        private / "teacher",
    ]
    here = numbers(fresh(*taught, "--threads", 1).wait().json())
    assert numbers(fresh(*taught, "--ray", cluster.address).wait().json()) == here
    assert len(here[0]) == 2


def test_a_task_that_no_machine_has_room_for_is_refused(cluster, given, fresh):
    refused = fresh("compare", "bag", *given, "--ray", cluster.address, "--threads", 2).wait()
    assert refused.status == 2
    assert "Lower --threads" in refused.stderr


def test_ray_gives_the_serial_scores_though_a_node_is_killed(cluster, serial, given, fresh, plugin):
    plugin.set_trap()
    job = fresh(*comparison(given, "--ray", cluster.address))
    cluster.kill_node_of(plugin.caught(job))
    assert numbers(job.wait().json()) == serial
    check_mlflow()


def test_a_dead_address_is_refused_at_once(cli):
    pytest.importorskip("ray", reason="needs Ray: install the extra `ray`")
    with socket.socket() as refusing:  # bound, and not listening
        refusing.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{refusing.getsockname()[1]}", "local"):
            refused = cli("compare", "svm", "--dataset", "demo", "--ray", address)
            assert refused.status == 2
            assert "Could not reach Ray" in refused.stderr


@pytest.mark.parametrize("options", [["--jobs", 0], ["--threads", 0], ["--gpus", 0.5]])
def test_senseless_options_are_refused(options, cli):
    refused = cli("compare", "svm", "--dataset", "demo", *options)
    assert refused.status == 2
    assert options[0].lstrip("-") in refused.stderr


def test_jobs_take_turns_at_the_gpus():
    assert devices_for(3, "auto", gpus=2) == ["cuda:0", "cuda:1", "cuda:0"]
    assert devices_for(2, "cuda:1", gpus=2) == ["cuda:1"] * 2
    assert devices_for(2, "cpu", gpus=2) == ["cpu"] * 2
    assert devices_for(2, "auto", gpus=0) == ["auto"] * 2
