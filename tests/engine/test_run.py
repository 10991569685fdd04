import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import absazoo
from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.plan import make_plan
from absazoo.experiments.record import read_predictions

QUICK = {"limit": 32, "epochs": 2, "aspect_size": 8, "channels": 8, "hidden_size": 4}


def test_it_learns_and_records_what_it_scored(demo_run):
    folder, test = Path(demo_run["run_dir"]), demo_run["test"]
    assert test["accuracy"] > 0.45  # the majority class has 0.425
    assert test["detection_f1"] > 0.7
    predictions = read_predictions(folder, "test")
    assert test["accuracy"] == sum(p.label == p.predicted for p in predictions) / test["n"]
    best = max(epoch["val"]["accuracy"] for epoch in demo_run["history"])
    assert demo_run["val"]["accuracy"] == best


def test_mlflow_has_the_run_but_no_second_copy_of_the_weights(demo_run, workspace):
    client, _ = connect()
    run = client.get_run(demo_run["mlflow_run_id"])
    assert run.info.status == "FINISHED"
    assert run.data.params["alpha"] == "2.0"
    assert run.data.tags["device_name"] == demo_run["device_name"]
    assert run.data.metrics["test/accuracy"] == demo_run["test"]["accuracy"]
    assert run.data.metrics["peak_memory_mb"] > 100
    gammas = sorted(
        (m.step, m.value) for m in client.get_metric_history(run.info.run_id, "model/gamma")
    )
    assert gammas == [(e["number"], e["tracked"]["gamma"]) for e in demo_run["history"]]
    files = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert files >= {"confusion.svg", "config.toml", "predictions-test.jsonl"}
    assert not list((workspace / "artifacts" / run.info.run_id).rglob("*.safetensors"))


def test_evaluate_gives_the_runs_score_by_id_and_from_a_moved_model(demo_run, cli, tmp_path):
    moved = shutil.copytree(Path(demo_run["run_dir"]) / "model", tmp_path / "moved")
    for run in (demo_run["mlflow_run_id"], moved):
        scores = cli(
            "evaluate", run, "--dataset", "demo", "--precision", "float32", "--json"
        ).json()
        for key in ("accuracy", "macro_f1", "n", "detection_f1"):
            assert scores[key] == demo_run["test"][key]


def test_log_adds_a_folder_from_elsewhere_once(demo_run, cli, tmp_path):
    folder = shutil.copytree(demo_run["run_dir"], tmp_path / "from-a-gpu")
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | {"uid": "0" * 32}))
    first, second = (cli("log", folder, "--json").json()[0]["mlflow_run_id"] for _ in range(2))
    assert first == second != demo_run["mlflow_run_id"]
    client, _ = connect()
    assert len(client.get_metric_history(first, "val/accuracy")) == len(record["history"])


def test_a_runs_config_repeats_it_and_another_seed_does_not(small_bert):
    first = absazoo.run("spa_rj", "demo", encoder=small_bert, device="cpu", test=False, **QUICK)
    config = Path(first["run_dir"]) / "config.toml"
    again, other = (
        absazoo.run("spa_rj", "demo", config=config, device="cpu", test=False, seed=seed)
        for seed in (None, 1)
    )
    losses = [[epoch["loss"] for epoch in run["history"]] for run in (first, again, other)]
    assert losses[0] == losses[1] != losses[2]
    assert first["test"] is None


def test_the_final_table_on_terms_says_adapted_and_one_class(small_bert, cli):
    settings = [f"--set={key}={value}" for key, value in QUICK.items()]
    stuck = ["--set", "lr=1e-9", "--set", "encoder_lr=1e-9", "--set", "hidden_size=1"]
    done = cli(
        "run",
        "spa_rj",
        "--dataset",
        "demo",
        "--task",
        "term",
        "--encoder",
        small_bert,
        *settings,
        *stuck,
    )
    assert done.status == 0, done.stderr
    for expected in ("adapted", "Macro-F1", "Precision", "Zero weights", "only one class"):
        assert expected in done.stdout
    assert "epoch 2/2" in done.stderr


@pytest.mark.parametrize(
    ("device", "precision"), [("cpu", "bf16"), ("cuda", "float32"), ("cuda", "bf16")]
)
def test_other_hardware_trains_to_nearly_the_same_loss(device, precision, small_bert, request):
    if device == "cuda":
        request.getfixturevalue("cuda")
    common = QUICK | {"encoder": small_bert, "epochs": 1, "test": False}
    ours = absazoo.run("spa_rj", "demo", device=device, precision=precision, **common)
    plain = absazoo.run("spa_rj", "demo", device="cpu", precision="float32", **common)
    assert ours["history"][0]["loss"] == pytest.approx(plain["history"][0]["loss"], abs=0.05)


def test_later_settings_win(small_bert, tmp_path):
    config = tmp_path / "my.toml"
    config.write_text("\ufeffalpha = 1.5\r\ngamma = 0.1\r\nseed = 3\r\n", encoding="utf-8")
    plan = make_plan("da_rj", "demo", config, encoder=small_bert, gamma=0.2)
    assert (plan.config.alpha, plan.config.gamma, plan.options.seed) == (1.5, 0.2, 3)
    assert plan.config.encoder_lr == 3e-4  # the recipe of a tiny encoder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["spa_jr", "--dataset", "demo"], "Did you mean 'spa_rj'"),
        (["spa_rj", "--dataset", "mamms"], "Did you mean 'mams'"),
        (["spa_rj", "--dataset", "demo", "--set", "alhpa=2"], "Did you mean 'alpha'"),
        (["spa_rj", "--dataset", "demo", "--set", "alpha=9"], "less than or equal to 4"),
        (["spa_rj", "--dataset", "demo", "--set", "alpha"], "KEY=VALUE"),
        (["spa_rj", "--dataset", "demo", "--epochs", "0"], "greater than 0"),
        (["spa_rj", "--dataset", "demo", "--device", "cuda:99"], "no device"),
        (["spa_rj", "--dataset", "demo", "--config", "absent.toml"], "absent.toml"),
        (["spa_rj", "--dataset", "demo", "--encoder", "./no/such/folder"], "Could not load"),
        (["spa_rj", "--dataset", "lap14", "--task", "category"], "--task term"),
        (["one_pass", "--dataset", "demo", "--encoder", "glove"], "contextual encoder"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message, cli):
    done = cli("run", *arguments)
    assert (done.status, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_finished_run_is_never_overwritten(demo_run, small_bert):
    with pytest.raises(absazoo.UserError, match="already exists"):
        absazoo.run("spa_rj", "demo", encoder=small_bert, out=demo_run["run_dir"])


def test_help_imports_no_heavy_library_and_telemetry_is_off():
    code = (
        "import os, sys, absazoo.cli.main\n"
        "assert not {'torch', 'transformers', 'mlflow', 'numpy', 'pandas'} & set(sys.modules)\n"
        "assert os.environ['MLFLOW_DISABLE_TELEMETRY'] == 'true'"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_several_threads_give_the_same_weights_each_time(small_bert):
    # Batches this large make torch spread the gradient of `table[index]` over its threads.
    settings = QUICK | {"limit": 256, "batch_size": 128, "hidden_size": 128, "test": False}
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        runs = [
            absazoo.run("spa_rj", "demo", encoder=small_bert, device="cpu", **settings)
            for _ in range(2)
        ]
    finally:
        torch.set_num_threads(threads)
    manifests = [
        json.loads(Path(run["run_dir"], "model/manifest.json").read_text()) for run in runs
    ]
    assert manifests[0]["checksums"] == manifests[1]["checksums"]
    assert not torch.are_deterministic_algorithms_enabled()
