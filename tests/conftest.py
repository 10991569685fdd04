import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time

import pytest
from hypothesis import settings

import absazoo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="session", autouse=True)
def workspace(tmp_path_factory):
    """One workspace and cache for all tests, apart from the user's own."""
    home = tmp_path_factory.mktemp("workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABSAZOO_HOME", str(home))
        patch.setenv("ABSAZOO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("ABSAZOO_STUDIES", raising=False)
        yield home


@pytest.fixture(scope="session")
def mirror():
    if not os.environ.get("ABSAZOO_DATA"):
        pytest.skip("needs the benchmarks: set ABSAZOO_DATA to a mirror of them")


@pytest.fixture(scope="session")
def cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return torch.device("cuda")


@pytest.fixture(scope="session")
def parser():
    from absazoo.encoders.parser import Parser

    try:
        return Parser()
    except absazoo.UserError:
        pytest.skip("needs a spaCy parser: python -m spacy download en_core_web_sm")


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """A folder with the pretrained 2-layer BERT, so that the hub is asked only once."""
    from transformers import AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("encoders") / "small-bert"
    AutoModel.from_pretrained(SMALL_BERT).save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_BERT).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def demo_run(small_bert):
    """SPA-RJ Net, trained for a few seconds on the demo's categories. Do not change its folder."""
    small = {"aspect_size": 32, "channels": 32, "hidden_size": 16, "lr": 3e-3, "batch_size": 16}
    return absazoo.run("spa_rj", "demo", encoder=small_bert, epochs=5, precision="float32", **small)


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    return find


class Finished:
    def __init__(self, status, stdout, stderr):
        self.status, self.stdout, self.stderr = status, stdout, stderr

    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run `absazoo ...` in this process, which saves importing torch again."""
    from absazoo.cli.main import main

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["absazoo", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return Finished(exit_.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def cli_process():
    """Run `absazoo ...` as a real process."""

    def call(*arguments, **options):
        command = [sys.executable, "-m", "absazoo", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        return Finished(done.returncode, done.stdout, done.stderr)

    return call


@pytest.fixture(scope="session")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class Job:
    """`absazoo ...` in a real process that a test can signal."""

    def __init__(self, arguments, folder, prelude):
        self.out, self.err = folder / "out", folder / "err"
        code = f"""
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored, if pytest is a background job
os.setsid()
os.environ.clear()
os.environ.update({dict(os.environ)!r})
for number, path in ((1, {str(self.out)!r}), (2, {str(self.err)!r})):
    os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
sys.argv = {["absazoo", *map(str, arguments)]!r}
{prelude}
from absazoo.cli.main import main
main()
"""
        self.process = multiprocessing.get_context("forkserver").Process(
            target=exec, args=(code, {})
        )
        self.process.start()

    def signal_when(self, condition, number):
        while not condition():
            assert self.process.is_alive(), self.err.read_text()
            time.sleep(0.005)
        os.kill(self.process.pid, number)
        return self.wait()

    def wait(self):
        self.process.join(300)
        return Finished(self.process.exitcode, self.out.read_text(), self.err.read_text())


@pytest.fixture
def start(tmp_path_factory):
    """Start a `Job`. It forks from a server that has done the slow imports once."""
    slow = ["absazoo.experiments.compare", "transformers.models.bert.modeling_bert"]
    multiprocessing.set_forkserver_preload([*slow, "mlflow.store.tracking.sqlalchemy_store"])
    jobs = []

    def call(*arguments, prelude=""):
        jobs.append(Job(arguments, tmp_path_factory.mktemp("job"), prelude))
        return jobs[-1]

    yield call
    for job in jobs:
        job.process.kill()
