"""MLflow's UI on the workspace."""

import os
import socket
import sys
from typing import NoReturn

from absazoo.errors import UserError
from absazoo.experiments import workspace
from absazoo.experiments.mlflow_store import connect
from absazoo.reports.terminal import say

_LOOPBACK = "127.0.0.1"  # the UI has no login, and its assistant can run commands


def serve_ui(port: int) -> NoReturn:
    """Become MLflow's server, so that signals reach it directly."""
    uri = workspace.tracking_uri()
    if uri.startswith("http"):
        raise UserError("MLFLOW_TRACKING_URI names a server. Open that address in a browser.")
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError as error:
        raise UserError(f"Port {port} is not free ({error}). Choose another --port.") from error
    _, experiment = connect()
    page = f"experiments/{experiment}/runs?workflowType=machine_learning"  # not the LLM menus
    say(f"Open http://{_LOOPBACK}:{port}/#/{page} (Ctrl-C stops it)", True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", _LOOPBACK, "--port", str(port)]
    # In the environment, a database's password stays out of the process list.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    artifacts = ["--artifacts-destination", (workspace.home() / "artifacts").as_uri()]
    os.execve(sys.executable, [*command, "--workers", "1", *artifacts], os.environ | settings)
