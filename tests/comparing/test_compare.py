import json
import shutil
import signal
from pathlib import Path
from statistics import mean, stdev

import pytest

import absazoo
from absazoo.experiments.compare import cells
from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.record import read_predictions, read_record
from absazoo.reports.comparison.terminal import show_comparison

ON_DEMO = ("--dataset", "demo", "--task", "category")


def rows_of(result, table=0):
    return {row["name"]: row for row in result["tables"][table]["rows"]}


def folders(row):
    return [Path(run["run_dir"]) for run in row["runs"]]


@pytest.fixture
def trained(monkeypatch):
    """The names of the runs that are really trained."""
    names, run_plan = [], cells.run_plan
    monkeypatch.setattr(
        cells, "run_plan", lambda plan, *rest: names.append(plan.name) or run_plan(plan, *rest)
    )
    return names


def test_rows_are_the_means_of_ordinary_runs(ranked):
    assert [row["model"] for row in ranked["rows"]][::2] == ["svm", "majority"]
    for flat in ranked["rows"]:
        records = [read_record(folder) for folder in folders(rows_of(ranked)[flat["name"]])]
        assert (flat["dataset"], flat["seeds"]) == ("demo", 2)
        assert [record.seed for record in records] == [0, 1]
        for metric in ("accuracy", "macro_f1"):
            scores = [record.test[metric] for record in records]
            assert flat[metric] == pytest.approx(mean(scores))
            assert flat[f"{metric}_spread"] == pytest.approx(stdev(scores))
            assert flat[f"{metric}_low"] < flat[metric] < flat[f"{metric}_high"]


def test_slices_agree_with_the_runs_own_scores(ranked):
    table, row = ranked["tables"][0], rows_of(ranked)["memnet"]
    tests = [read_record(folder).test for folder in folders(row)]
    for cut, key, metric in (("class", "classes", "f1"), ("category", "categories", "accuracy")):
        expected = {name: mean(it[key][name][metric] for it in tests) for name in tests[0][key]}
        assert row["slices"][cut] == pytest.approx(expected)
    assert row["confusion"][0][1] == sum(test["confusion"][0][1] for test in tests)
    assert {sum(sizes.values()) for sizes in table["slice_sizes"].values()} == {table["n"]}
    assert table["slice_sizes"]["sentiments"]["opposing"] > 0
    assert row["faithfulness"]["queries"] == table["n"]


def test_each_run_says_which_labels_it_got_right(ranked):
    table = ranked["tables"][0]
    for run in rows_of(ranked)["memnet"]["runs"]:
        labels = read_predictions(Path(run["run_dir"]), "test")
        assert run["right"] == "".join(str(int(it.label == it.predicted)) for it in labels)
    sentences = {(it.text, unit) for it, unit in zip(labels, table["unit_of"], strict=True)}
    assert len(sentences) == table["units"] < table["n"]


def test_a_clear_lead_is_significant_and_corrected(ranked):
    pairs = {(p["model"], p["other"], p["metric"]): p for p in ranked["tables"][0]["pairs"]}
    lead = pairs["svm", "majority", "macro_f1"]
    assert len(pairs) == 6 and lead["verdict"] == "better"
    assert lead["low"] > 0 and lead["p"] < lead["p_holm"] < 0.05


def test_one_seed_crowns_no_model(ranked, trained):
    result = absazoo.compare(["svm", "majority"], "demo", seeds=1, task="category", epochs=2)
    assert result["tables"][0]["pairs"][1]["verdict"] == "needs more seeds"
    assert result["rows"][0]["accuracy_spread"] is None
    assert not trained


def test_a_narrow_terminal_keeps_each_row_on_a_line(ranked, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    show_comparison(ranked)
    shown = capsys.readouterr().out
    assert len(next(line for line in shown.splitlines() if "± 0.00" in line)) <= 80
    assert "Encoder: none (svm, majority); static:small-bert (memnet*)" in shown


def test_mlflow_has_the_report_and_the_nested_runs(ranked):
    client, experiment = connect()
    parent = ranked["mlflow_run_id"]
    assert client.get_run(parent).info.status == "FINISHED"
    assert "report.html" in {file.path for file in client.list_artifacts(parent)}
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{parent}'")
    assert "memnet-demo-category-seed1" in {run.info.run_name for run in children}


def test_only_what_is_missing_or_changed_is_trained(cli, plugin, trained, tmp_path):
    def compare(file, *more):
        trained.clear()
        arguments = ("compare", "mine", *ON_DEMO, "--plugin", file, "--json")
        return cli(*arguments, *more).json(), len(trained)

    out = ("--out", tmp_path / "report")
    assert compare(plugin("self.counts += 1"), "--seeds", 1, *out)[1] == 1
    extended, count = compare(plugin("self.counts += 1  # a comment"), "--seeds", 2, *out)
    assert (count, extended["rows"][0]["seeds"]) == (1, 2)
    assert compare(plugin("self.counts += 20"), "--seeds", 1)[1] == 1
    assert compare(plugin("self.counts += 20"), "--seeds", 1, "--limit", 50)[1] == 1

    before = (tmp_path / "report" / "report.html").read_bytes()
    refused = cli("compare", "svm", *ON_DEMO, *out)
    assert refused.status == 2 and "another comparison" in refused.stderr
    assert (tmp_path / "report" / "report.html").read_bytes() == before


def test_changed_data_is_not_reused(demo, write_reviews, trained, tmp_path):
    for sentences in (demo["train"], demo["train"], demo["train"][1:]):
        absazoo.compare("majority", write_reviews(tmp_path / "own.csv", sentences), seeds=1)
    assert len(trained) == 2


def test_a_failed_cell_is_shown_and_the_rest_go_on(ranked, cli, plugin):
    file = plugin("assert torch.initial_seed() == 1, 'unlucky'")
    options = (*ON_DEMO, "--epochs", 2, "--plugin", file)
    shown = cli("compare", "mine", "svm", *options, "--seeds", 2)
    assert "1 of 2" in shown.stdout and "mine failed with seed 0" in shown.stdout
    result = cli("compare", "mine", "svm", *options, "--seeds", 1, "--json").json()
    assert [(row["seeds"], row["accuracy"] is None) for row in result["rows"]] == [(1, 0), (0, 1)]
    assert "unlucky" in Path(result["report"]).read_text()
    alone = cli("compare", "mine", *options, "--seeds", 1)
    assert alone.status == 2 and "unlucky" in alone.stderr


def test_a_killed_comparison_carries_on(start, cli, trained, workspace):
    arguments = ("compare", "majority", *ON_DEMO, "--limit", 77, "--seeds", 3, "--json")
    job = start(*arguments)
    job.signal_when(lambda: job.err.exists() and "[2/3]" in job.err.read_text(), signal.SIGKILL)
    assert cli(*arguments).json()["rows"][0]["seeds"] == 3
    assert "majority-demo-category-seed0" not in trained and trained


def test_finished_runs_are_ranked_only_with_those_on_their_data(ranked, trained, tmp_path):
    rows = rows_of(ranked)
    other = absazoo.run("majority", "demo", task="term")
    copy = shutil.copytree(folders(rows["svm"])[0], tmp_path / "copy")
    runs = [*folders(rows["svm"]), *folders(rows["majority"]), copy, other["mlflow_run_id"]]
    result = absazoo.compare(runs)
    assert [(row["name"], row["task"], row["seeds"]) for row in result["rows"]] == [
        ("svm", "category", 2),
        ("majority", "category", 2),
        ("majority", "term", 1),
    ]
    assert result["rows"][0] == ranked["rows"][0] and not trained

    predictions = copy / "predictions-test.jsonl"
    predictions.write_text(predictions.read_text().partition("\n")[2])
    with pytest.raises(absazoo.UserError, match="missing or damaged"):
        absazoo.compare([copy])


def test_variants_tuning_and_one_task_for_all(cli, vectors):
    models = ("memnet:hops=1,dropout=0.1", "lstm", "majority")
    options = ("--encoder", vectors, "--epochs", 1, "--limit", 40, "--set", "hidden_size=8")
    more = ("--seeds", 1, "--tune", 2, "--no-test", "--json")
    result = cli("compare", *models, "--dataset", "demo", *options, *more).json()
    [table] = result["tables"]
    assert (table["task"], table["split"]) == ("term", "val")  # memnet's own
    memnet, lstm = (rows_of(result)[name] for name in models[:2])
    assert (memnet["settings"]["hops"], lstm["settings"]["hidden_size"]) == (1, 8)
    record = read_record(folders(lstm)[0])
    assert lstm["tuned"] and lstm["tuned"].items() <= record.settings.items()
    assert record.test is None


def test_a_joint_model_is_also_scored_end_to_end(demo_run):
    result = absazoo.compare(demo_run["run_dir"])
    scores = rows_of(result)["spa_rj"]["other_scores"]
    assert scores["end_to_end_f1"] == demo_run["test"]["end_to_end_f1"]
    assert scores["sentiment_attention_zeros"] > 0
    assert "Finding the aspects too" in Path(result["report"]).read_text("utf-8")


def test_cross_domain_scores_leave_out_what_was_trained_on(ranked, demo, write_reviews, tmp_path):
    seen = [s for s in demo["train"] if s.aspects][:30] + [s for s in demo["val"] if s.aspects][:5]
    mixed = write_reviews(tmp_path / "mixed.csv", seen + demo["test"])
    run = folders(rows_of(ranked)["svm"])[0]
    own = absazoo.evaluate(run, "demo")
    assert own["accuracy"] == read_record(run).test["accuracy"]
    for scores in (absazoo.evaluate(run, mixed), absazoo.evaluate(run / "model", mixed)):
        assert scores["trained_on_removed"] == 35
        assert (scores["n"], scores["accuracy"]) == (own["n"], own["accuracy"])
    only_seen = write_reviews(tmp_path / "seen.csv", seen)
    result = absazoo.compare([run], test_on=[only_seen, mixed])
    assert [table["trained_on_removed"] for table in result["tables"]] == [None, None, 35]
    assert "every labelled sentence" in rows_of(result, 1)["svm"]["failed"]["0"]
    assert result["rows"][2]["accuracy"] == pytest.approx(own["accuracy"])


def test_arts_counts_an_original_only_if_all_its_variants_are_right(mirror):
    from absazoo.data.catalogue import sources
    from absazoo.data.download import fetch

    result = absazoo.compare("majority", "demo", seeds=1, test_on="arts-lap14")
    run = folders(rows_of(result)["majority"])[0]
    confusion = read_record(run).test["confusion"]
    said = read_record(run).labels[[*map(any, zip(*confusion, strict=True))].index(True)]
    records = json.loads(fetch(sources()["arts/laptop_test_enriched.json"]).read_bytes()).values()
    spoilt = {record["id"] for record in records if record["polarity"] != said}
    expected = 1 - len(spoilt) / len({record["id"] for record in records})
    assert result["rows"][1]["aspect_robustness"] == pytest.approx(expected)
    assert absazoo.evaluate(run, "arts-lap14")["aspect_robustness"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name the models"),
        (("svm",), "--dataset"),
        (("svm", "majorty", *ON_DEMO), "Did you mean 'majority'"),
        (("svm", "runs/gone", *ON_DEMO), "neither a run folder"),
        (("svm", *ON_DEMO, "--seeds", 0), "seeds = 0"),
        (("svm", *ON_DEMO, "--tune", 0), "tune = 0"),
        (("svm", *ON_DEMO, "--set", "epocs=1"), "Did you mean 'epochs'"),
        (("majority", "svm:alpha=1", *ON_DEMO), "Unknown setting 'alpha'"),
        (("svm:seed=1", *ON_DEMO), "seed of its own"),
        (("svm", *ON_DEMO, "--test-on", "twitter"), "no category labels"),
        (("svm", *ON_DEMO, "--test-on", "demo", "--no-test"), "--no-test"),
        (("svm", *ON_DEMO, "--out", Path(__file__).parent), "already holds other files"),
        (("svm", *ON_DEMO, "--out", Path(__file__)), "Could not use"),
        (("--suite", "mam"), "Did you mean 'mams'"),
    ],
)
def test_mistakes_are_refused_before_any_training(cli, trained, arguments, message):
    refused = cli("compare", *arguments)
    assert refused.status == 2 and message in refused.stderr
    assert not trained


def test_options_cannot_pretend_to_change_finished_runs(ranked, cli):
    run = folders(rows_of(ranked)["svm"])[0]
    assert "--test-on" in cli("compare", run, "--dataset", "mams").stderr
    assert "cannot change a finished run" in cli("compare", run, "--epochs", 9).stderr


def test_runs_that_left_the_test_unread_can_be_tested_together_at_the_end():
    untested = absazoo.run("svm", "demo", test=False)
    tables = absazoo.compare([untested["run_dir"]], test_on="demo")["tables"]
    tested = absazoo.run("svm", "demo")["test"]
    assert [table["split"] for table in tables] == ["val", "test"]
    assert (tables[1]["n"], tables[1]["trained_on_removed"]) == (tested["n"], None)
    assert tables[1]["rows"][0]["estimates"]["accuracy"]["mean"] == pytest.approx(
        tested["accuracy"]
    )
