import json
import shutil
import signal
import tomllib
from pathlib import Path

import pytest

import absazoo
from absazoo.data.dataset import DataOptions, read_splits
from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.record import read_record
from absazoo.experiments.study import Study


@pytest.fixture(scope="module")
def search(quick):
    with pytest.MonkeyPatch.context() as patch:  # left to the scores, pruning would be luck
        patch.setattr("optuna.Trial.should_prune", lambda trial: trial.number == 5)
        return absazoo.tune("spa_rj", "demo", trials=6, **quick)


def children(result):
    client, experiment = connect()
    query = f"tags.`mlflow.parentRunId` = '{result['mlflow_run_id']}'"
    return client.search_runs([experiment], query, order_by=["attributes.start_time"])


def test_the_best_config_repeats_the_best_score(search, cli):
    default, *_ = history = search["history"]
    assert default["params"] == {"alpha": 2.0, "gamma": 0.5, "gamma_schedule": "adaptive"}
    assert search["trials"] == 6
    values = [trial["value"] for trial in history]
    assert search["best_value"] == max(values) > min(values)
    settings = tomllib.loads(Path(search["best_config"]).read_text())
    assert settings.items() >= search["best_params"].items()
    same = ["--config", search["best_config"], "--device", "cpu", "--precision", "float32"]
    again = cli("run", "spa_rj", "--dataset", "demo", *same, "--json")
    assert again.json()["val"] == read_record(Path(search["best_run_dir"])).val
    assert again.json()["val"]["accuracy"] == search["best_value"]


def test_a_search_improves_on_a_default_that_cannot_learn(quick):
    stuck = {"encoder": quick["encoder"], "precision": "float32", "lr": 1e-9, "epochs": 5}
    search = absazoo.tune("gcae", "demo", trials=2, space={"lr": [0.003, 0.005]}, **stuck)
    default, tried = (trial["value"] for trial in search["history"])
    assert search["best_value"] == tried > default + 0.1
    assert tomllib.loads(Path(search["best_config"]).read_text())["lr"] >= 0.003


def test_only_the_best_trial_keeps_weights_and_none_is_tested(search):
    folder = Path(search["study_dir"])
    assert list(folder.rglob("weights.safetensors")) == [
        Path(search["best_run_dir"]) / "model" / "weights.safetensors"
    ]
    assert not [*folder.rglob("*.partial"), *folder.rglob("predictions-test*")]


def test_trials_are_nested_runs_and_a_pruned_one_is_no_failure(search):
    client, _ = connect()
    parent, runs = client.get_run(search["mlflow_run_id"]), children(search)
    assert parent.data.metrics["best/val_accuracy"] == search["best_value"]
    files = {artifact.path for artifact in client.list_artifacts(parent.info.run_id)}
    assert files >= {"best.toml", "history.png", "importance.png", "surface.png"}
    assert {run.info.status for run in (parent, *runs)} == {"FINISHED"}
    assert search["pruned"] == 1
    for run, trial in zip(runs, search["history"], strict=True):
        assert run.info.run_name == f"spa_rj-trial{trial['number']}"
        assert float(run.data.params["gamma"]) == trial["params"]["gamma"]
        assert run.data.metrics["best/val_accuracy"] == trial["value"]
        assert ("pruned" in run.data.tags) == (trial["state"] == "pruned")
        assert run.data.tags.keys() >= {"model", "dataset", "task", "encoder", "seed"}


def test_the_same_command_trains_nothing_and_prints_the_table(search, command, cli):
    done = cli(*command, "--trials", 6)
    assert "6 done already" in done.stderr
    assert "epoch" not in done.stderr
    assert f"{search['best_value']:.2%}" in done.stdout
    assert search["best_config"] in done.stdout
    assert len(children(search)) == 6


def test_signals_lose_and_repeat_no_trial(search, command, start, tmp_path):
    command += ["--out", tmp_path, "--json"]
    for trial, number in enumerate((signal.SIGKILL, signal.SIGTERM), 1):
        checkpoint = tmp_path / "trials" / f"00{trial}.partial" / "latest.safetensors"
        stopped = start(*command, "--trials", 3).signal_when(checkpoint.exists, number)
        assert stopped.status != 0
        assert "Traceback" not in stopped.stderr
    result = start(*command, "--trials", 4).wait().json()
    assert result["history"] == search["history"][:4]
    assert [(run.data.tags["trial"], run.info.status) for run in children(result)] == [
        ("0", "FINISHED"),
        ("1", "KILLED"),
        ("1", "FINISHED"),
        ("2", "KILLED"),
        ("2", "FINISHED"),
        ("3", "FINISHED"),
    ]


def test_a_trial_that_finished_just_before_the_end_is_not_trained_again(quick, tmp_path):
    def die(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Study, "tell", die)
        absazoo.tune("spa_rj", "demo", trials=1, out=tmp_path, **quick)
    trained = read_record(tmp_path / "trials" / "000")
    result = absazoo.tune("spa_rj", "demo", trials=1, out=tmp_path, **quick)
    assert read_record(Path(result["best_run_dir"])) == trained
    assert len(children(result)) == 1


def test_another_search_or_other_files_in_the_folder_are_refused(search, command, cli, tmp_path):
    for change, named in (("--seed=1", "seed"), ("--space=alpha=1:2", "space"), ("--grid", "grid")):
        done = cli(*command, change, "--out", search["study_dir"])
        assert done.status == 2
        assert f"differs in: {named}." in done.stderr
    (tmp_path / "notes.txt").touch()
    assert "holds no search" in cli(*command, "--out", tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_study_of_an_earlier_release_opens_and_takes_no_new_trial(search, command, cli, tmp_path):
    old = shutil.copytree(search["study_dir"], tmp_path / "old")
    definition = json.loads((old / "study.json").read_text()) | {"model code": "other"}
    (old / "study.json").write_text(json.dumps(definition))
    assert "differs in: model code." in cli(*command, "--out", old, "--trials", 6).stderr
    (old / "study.json").write_text(json.dumps(definition | {"absazoo": "0.1.0"}))
    assert (
        cli(*command, "--out", old, "--trials", 6, "--json").json()["history"] == search["history"]
    )
    refused = cli(*command, "--out", old, "--trials", 7)
    assert refused.status == 2
    assert "Give --trials 6" in refused.stderr


def test_a_trial_that_diverges_or_runs_out_of_memory_fails_alone(quick):
    fixed = {"alpha": 1, "gamma": 0.5, "gamma_schedule": "fixed", "clip_norm": 0}
    space = {"lr": [quick["lr"], 1e30], "channels": [8, 10**12]}
    result = absazoo.tune("spa_rj", "demo", space=space, grid=True, **quick, **fixed)
    assert (result["trials"], result["failed"], result["best_trial"]) == (1, 3, 0)
    errors = sorted(trial["error"][:13] for trial in result["history"][1:])
    assert errors == ["Out of memory", "Out of memory", "Training dive"]
    assert [run.info.status for run in children(result)] == ["FINISHED", *["FAILED"] * 3]
    assert not list(Path(result["study_dir"]).rglob("*.partial"))
    with pytest.raises(absazoo.UserError, match=r"Every trial .* Training diverged"):
        absazoo.tune("spa_rj", "demo", **quick | fixed | {"lr": 1e30})


def test_a_full_disk_stops_the_search_and_costs_it_no_trial(search, quick, tmp_path):
    def full(*_):
        raise OSError(28, "No space left on device")

    absazoo.tune("spa_rj", "demo", trials=1, out=tmp_path, **quick)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("absazoo.inference.saved_model.save", full)
        absazoo.tune("spa_rj", "demo", trials=2, out=tmp_path, **quick)
    result = absazoo.tune("spa_rj", "demo", trials=2, out=tmp_path, **quick)
    assert result["history"] == search["history"][:2]


def test_a_model_with_nothing_to_search_has_one_trial():
    result = absazoo.tune("majority", "demo", trials=5)
    assert (result["trials"], result["best_params"]) == (1, {})


def write_dataset(folder, changed_split=None):
    """The demo's categories as a user's files, with the labels of one split rotated."""
    rotated = {"positive": "negative", "negative": "neutral", "neutral": "positive"}
    folder.mkdir(exist_ok=True)
    for split, sentences in read_splits(DataOptions(dataset="demo", task="category")).items():
        change = rotated if split == changed_split else {}
        rows = (
            {"text": s.text, "aspect": a.name, "label": change.get(a.label, a.label)}
            for s in sentences
            for a in s.aspects
        )
        (folder / f"{split}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder


def test_changing_the_test_labels_changes_no_choice(quick, tmp_path):
    def choices(changed_split):
        data = write_dataset(tmp_path / "data", changed_split)
        search = absazoo.tune("spa_rj", data, trials=2, out=tmp_path / "search", **quick)
        run = absazoo.run("spa_rj", data, config=search["best_config"], device="cpu")
        # The manifest has the temperature, the threshold, and digests of weights and vocabulary.
        manifest = (Path(run["run_dir"]) / "model" / "manifest.json").read_text()
        shutil.rmtree(tmp_path / "search")
        return (search["history"], search["best_params"], run["best_epoch"], manifest), run["test"]

    (chosen, test), (chosen_again, other_test) = choices(None), choices("test")
    assert chosen == chosen_again
    assert test["confusion"] != other_test["confusion"]
    assert choices("val")[0] != chosen


def test_a_search_reads_no_test_file_and_refuses_changed_data(quick, tmp_path):
    data = write_dataset(tmp_path / "data")
    (data / "test.jsonl").write_text("not JSON")
    assert absazoo.tune("spa_rj", data, trials=1, out=tmp_path / "out", **quick)["trials"] == 1
    write_dataset(data, "train")
    with pytest.raises(absazoo.UserError, match="differs in: train data"):
        absazoo.tune("spa_rj", data, trials=2, out=tmp_path / "out", **quick)
