"""Twenty kills at random moments: five for each long command."""

import itertools
import json
import os
import random
import shutil
import signal
import time

import pytest

from absazoo.experiments.mlflow_store import connect

KILLS = 5
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGKILL)


@pytest.fixture
def commands(small_bert, demo_run, tmp_path):
    data = ["--dataset", "demo", "--encoder", f"static:{small_bert}", "--limit", 96, "--json"]
    small = [*data, "--set", "hidden_size=16", "--set", "patience=99"]
    lines = (
        f"Visit {n % 2900}: the {'soup was cold' if n % 3 else 'staff was kind'}."
        for n in range(3000)
    )
    (tmp_path / "reviews.txt").write_text("\n".join(lines))
    return lambda home: {
        "run": ["run", "lstm", *small, "--epochs", 30, "--out", home / "run"],
        "tune": ["tune", "lstm", *small, "--epochs", 3, "--trials", 4],
        "compare": ["compare", "lstm", "atae_lstm", *small, "--epochs", 3, "--seeds", 2],
        "predict": [
            "predict",
            demo_run["run_dir"],
            tmp_path / "reviews.txt",
            "--output",
            home / "out.csv",
        ],
    }


def records(home):
    """Each finished run, by its folder."""
    files = [*home.glob("run/run.json"), *home.glob("cells/*[0-9a-f]/run.json")]
    files += home.glob("studies/*/trials/???/run.json")
    return {str(it.parent.relative_to(home)): json.loads(it.read_text()) for it in files}


def outcome(home):
    runs = {
        name: (
            it["settings"],
            [(epoch["loss"], epoch["val"]) for epoch in it["history"]],
            it["test"],
        )
        for name, it in records(home).items()
    }
    return runs, [it.read_bytes() for it in home.glob("out.csv")]


@pytest.mark.parametrize("name", ["run", "tune", "compare", "predict"])
def test_kills_lose_and_repeat_nothing(name, commands, start, tmp_path, monkeypatch, workspace):
    connect()

    def new_home(label):
        (home := tmp_path / label).mkdir()
        shutil.copy(workspace / "mlflow.db", home)  # making one would take most of the time
        monkeypatch.setenv("ABSAZOO_HOME", str(home))
        return home

    home = new_home("unbroken")
    job, began = start(*commands(home)[name]), time.monotonic()
    assert job.wait().status == 0
    duration, expected = time.monotonic() - began, outcome(home)
    assert any(expected)

    moments, kills = random.Random(name), 0
    for round_ in itertools.count():
        home, finished = new_home(f"round{round_}"), {}
        while not (home / "run").exists():
            job = start(*commands(home)[name])
            job.process.join(moments.uniform(0.1, 0.6) * duration if kills < KILLS else 300)
            if job.process.is_alive():
                os.kill(job.process.pid, SIGNALS[kills])
                kills += 1
            done = job.wait()
            now = {folder: record["uid"] for folder, record in records(home).items()}
            assert finished.items() <= now.items()  # nothing was trained again
            finished = now
            if done.status == 0:
                break
            assert done.status in (130, -signal.SIGKILL, -signal.SIGTERM), done.stderr
        assert outcome(home) == expected
        if name in ("tune", "compare"):
            check_logged_once(finished.values())
        if kills == KILLS:
            break


def check_logged_once(uids):
    client, experiment = connect()
    runs = [run for run in client.search_runs([experiment]) if "uid" in run.data.tags]
    logged = [run.data.tags["uid"] for run in runs if run.info.status == "FINISHED"]
    assert [logged.count(uid) for uid in uids] == [1] * len(uids)
    assert "RUNNING" not in {run.info.status for run in runs}
