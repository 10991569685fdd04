import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

import absazoo
from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.workspace import tracking_uri

TEXTS = ["The soup was lovely. Our waiter was rude.", "", "007"]


@contextmanager
def served(model, log):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["mlflow", "models", "serve", "--env-manager", "local", "-m", model]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with log.open("w") as stream:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | {"PATH": path, "MLFLOW_TRACKING_URI": tracking_uri()},
            cwd=log.parent,
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    session, address = requests.Session(), f"http://127.0.0.1:{port}"
    session.trust_env = False  # no proxy
    try:
        for _ in range(1500):
            assert server.poll() is None, log.read_text()
            with suppress(requests.ConnectionError):
                if session.get(f"{address}/ping").ok:
                    break
            time.sleep(0.2)
        yield lambda **body: session.post(f"{address}/invocations", json=body)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def answers(records):
    return [(it["row"], it["aspect"], it["polarity"], it["quote"]) for it in records]


def test_an_export_is_registered_and_served_over_http(cli, demo_run, tmp_path):
    exported = cli("export", demo_run["run_dir"], "--register", "reviews", "--json").json()
    assert exported["model_uri"] == "models:/reviews/1"
    assert not [it for it in Path(exported["model_dir"]).rglob("*") if it.suffix in (".pkl", ".pt")]
    shutil.rmtree(exported["model_dir"])  # the registry has a copy of its own
    version = connect()[0].get_model_version("reviews", "1")
    assert version.run_id == demo_run["mlflow_run_id"]

    predictor = absazoo.load(demo_run["run_dir"])
    with served(exported["model_uri"], tmp_path / "log") as post:
        found = post(inputs={"text": TEXTS})
        rows = [{"text": TEXTS[0], "aspect": "price"}, {"text": TEXTS[0]}]
        by_row = post(dataframe_records=rows)
        for_all = post(inputs={"text": TEXTS}, params={"aspects": ["food", "price"]})
        mistaken = post(inputs={"text": TEXTS}, params={"aspects": ["fod"]})
    for reply, expected in [
        (found, predictor.predict(TEXTS)),
        (by_row, predictor.predict(rows)),
        (for_all, predictor.predict(TEXTS, ["food", "price"])),
    ]:
        assert reply.ok, reply.text
        assert answers(reply.json()["predictions"]) == answers(expected)
    assert mistaken.status_code == 400 and "Known: ambience" in mistaken.json()["message"]


def test_an_export_carries_its_code_and_plugin(cli, keywords, plugin, tmp_path):
    copy, run = shutil.copy(plugin, tmp_path), keywords()
    assert cli("export", run, "--plugin", copy, "--out", tmp_path / "out").status == 0
    assert cli("export", run, "--plugin", copy, "--out", tmp_path / "out").status == 2
    shutil.rmtree(run)
    Path(copy).unlink()
    (tmp_path / "out").rename(moved := tmp_path / "moved")
    assert "absazoo" not in (moved / "requirements.txt").read_text()
    script = (
        "import mlflow, pandas; model = mlflow.pyfunc.load_model('moved'); import absazoo;"
        "reviews = pandas.DataFrame({'text': ['Great soup']});"
        "print(model.predict(reviews)[0]['polarity'], absazoo.__file__)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stdout.startswith("positive") and "moved/code" in done.stdout, done.stderr
