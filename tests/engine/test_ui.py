import signal
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from absazoo.experiments.mlflow_store import connect


@pytest.fixture
def ui(demo_run):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, "-m", "absazoo", "ui", "--port", str(port)]) as server:
        try:
            for _ in range(600):
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.send_signal(signal.SIGTERM)


def test_the_ui_shows_the_run_and_its_curves(browser, ui, demo_run):
    page = browser.new_page(viewport={"width": 1400, "height": 1400})
    page.route(lambda url: not url.startswith(ui), lambda route: route.abort())
    run = f"{ui}/#/experiments/{connect()[1]}/runs/{demo_run['mlflow_run_id']}"
    page.goto(f"{run}/model-metrics", timeout=120_000)
    expect(page.get_by_text(demo_run["name"]).first).to_be_visible(timeout=120_000)
    page.get_by_placeholder("Search metric charts").fill("gamma")
    expect(page.locator(".js-plotly-plot .scatterlayer path.js-line").first).to_be_attached(
        timeout=120_000
    )
    page.close()


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("ui", "--port", taken.getsockname()[1])
    assert done.status == 2
    assert "--port" in done.stderr
