"""Real servers, on loopback alone."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

LOOPBACK = "127.0.0.1"


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Server:
    def __init__(self, command, **options):
        self.process = psutil.Popen(list(map(str, command)), **options)

    def wait_until(self, condition):
        until(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, "the server ended; see its output"

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def kill(self):
        if self.process.poll() is None:
            for process in self.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()


@contextmanager
def short_folder():
    """pytest's paths are too long for a socket, and closed to other users."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


# `ray start --address` would swap 127.0.0.1 for the machine's outward address.
RAY_NODE = """
import json, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams

options = json.loads(sys.argv[1])
node = Node(RayParams(**options), head="gcs_address" not in options)
open(sys.argv[2], "x").close()
signal.pause()
"""


class RayCluster:
    """A head that takes no task, and workers of one core that cannot see `private`."""

    def __init__(self, folder, private, port):
        self.folder, self.private, self.address = folder, private, f"{LOOPBACK}:{port}"
        # Without this file the head asks cloud metadata addresses where it is, statistics or not.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
        bare = {"include_dashboard": False, "no_monitor": True, "temp_dir": str(folder)}
        self.head = self._node(gcs_server_port=port, num_cpus=0, _system_config=quick, **bare)
        self.workers = []

    def _node(self, prefix=(), **options):
        options |= {"node_ip_address": LOOPBACK, "object_store_memory": 300 << 20}
        options |= {"dashboard_agent_listen_port": 0, "include_log_monitor": False}
        own = {"HOME": str(self.folder), "ABSAZOO_DATA": "nowhere", "HF_HUB_OFFLINE": "1"}
        own["RAY_USAGE_STATS_REPORT_URL"] = ""  # else the head reports that statistics are off
        command = [*prefix, sys.executable, "-c", RAY_NODE, json.dumps(options), self.folder / "up"]
        (self.folder / "up").unlink(missing_ok=True)
        return Server(command, env=os.environ | own)

    def is_up(self):
        """Whether the latest node is. Two that start at once would take the same socket names."""
        return (self.folder / "up").exists()

    def add_worker(self):
        cover = 'mount -t tmpfs none "$0" && exec "$@"'
        hiding = ["unshare", "-rm", "sh", "-c", cover, self.private]
        can_hide = shutil.which("unshare") and subprocess.call([*hiding, "true"]) == 0
        self.workers.append(
            self._node(hiding if can_hide else (), gcs_address=self.address, num_cpus=1, num_gpus=1)
        )
        self.workers[-1].wait_until(self.is_up)

    def kill_node_of(self, pid):
        (node,) = [it for it in self.workers if pid in {process.pid for process in it.family()}]
        self.workers.remove(node)
        node.kill()


@pytest.fixture(scope="session")
def private(tmp_path_factory):
    """The driver's own disk."""
    return tmp_path_factory.mktemp("private")


@pytest.fixture(scope="module")
def cluster(private, free_port):
    with pytest.MonkeyPatch.context() as patch, short_folder() as folder:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # everything binds to loopback
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        pytest.importorskip("ray", reason="needs Ray: install the extra `ray`")
        started = RayCluster(folder, private, free_port())
        try:
            started.head.wait_until(started.is_up)
            started.add_worker()
            started.add_worker()
            yield started
        finally:
            for node in (*started.workers, started.head):
                node.kill()


@pytest.fixture(scope="session")
def postgres(free_port):
    """Gives the address of a new database."""
    psycopg = pytest.importorskip("psycopg", reason="needs a driver: install the extra `postgres`")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := debian[-1] if debian else shutil.which("initdb")):
        pytest.skip("needs PostgreSQL's server")
    with short_folder() as folder:
        user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # it refuses root
        if user:
            shutil.chown(folder, user)
        data, as_user = folder / "data", {"user": user, "cwd": folder}
        create = [initdb, "-D", data, "-U", "zoo", "-A", "trust", "--no-sync", "-E", "UTF8"]
        subprocess.run(create, check=True, capture_output=True, **as_user)
        where = ["-D", data, "-h", LOOPBACK, "-p", port, "-k", folder, "-F"]
        server = Server([Path(initdb).with_name("postgres"), *where], **as_user)
        address = f"postgresql://zoo:hunter2@{LOOPBACK}:{port}"

        def database(name):
            with psycopg.connect(f"{address}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"{address}/{name}"

        ready = [Path(initdb).with_name("pg_isready"), "-q", "-h", LOOPBACK, "-p", str(port)]
        try:
            server.wait_until(lambda: subprocess.call(ready) == 0)
            yield database
        finally:
            server.process.send_signal(3)  # its quickest stop that frees its shared memory
            server.process.wait()


@pytest.fixture
def mlflow_server(postgres, free_port, tmp_path):
    port = free_port()
    where = ["--host", LOOPBACK, "--port", port, "--artifacts-destination", tmp_path / "served"]
    settings = {"MLFLOW_BACKEND_STORE_URI": postgres("served")}
    settings |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": ""}  # so it finds no Docker
    command = [sys.executable, "-m", "mlflow", "server", "--workers", 1, *where]
    server = Server(command, env=os.environ | settings)
    try:
        server.wait_until(lambda: listens(port))
        server.address = f"http://{LOOPBACK}:{port}"
        yield server
    finally:
        server.kill()


PLUGIN = """
import os
import time
from pathlib import Path

from torch import nn

from absazoo.plugin import Model, ModelConfig, Output, Paper, register

TRAP = Path({trap!r})


class BagConfig(ModelConfig):
    broken: bool = False


@register("bag", BagConfig)
class Bag(Model):
    paper = Paper("a test", ("category",), "ours")

    def __init__(self, config, encoder, schema):
        super().__init__(config, encoder, schema)
        self.classify = nn.Linear(encoder.width, len(schema.labels))
        self.validations = 0

    def forward(self, batch):
        assert not self.config.broken, "broken on purpose"
        return Output(self.classify(self.encoder(batch.sentence).summary[batch.sentence_of]))

    def after_validation(self, scores):
        self.validations += 1
        if self.validations == 2:
            try:
                TRAP.rename(TRAP.with_name(f"caught-{{os.getpid()}}"))
            except FileNotFoundError:
                return
            time.sleep(300)
"""


class Plugin:
    """The model `bag`. Once its trap is set, the next process to reach epoch 2 hangs there."""

    def __init__(self, file, traps):
        self.file, self._traps = file, traps
        file.write_text(PLUGIN.format(trap=str(traps / "set")))

    def set_trap(self):
        (self._traps / "set").touch()

    def caught(self, job):
        until(lambda: any(self._traps.glob("caught-*")) or not job.process.is_alive())
        assert job.process.is_alive(), job.err.read_text()
        (file,) = self._traps.glob("caught-*")
        file.unlink()
        return int(file.name.removeprefix("caught-"))


@pytest.fixture(scope="session")
def plugin(private, tmp_path_factory):
    return Plugin(private / "bag.py", tmp_path_factory.mktemp("traps"))
