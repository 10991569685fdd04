import math
from dataclasses import replace

import pytest
from PIL import Image

import absazoo
from absazoo.evaluation.significance import Uncertain
from absazoo.experiments.compare.suites import load_suite
from absazoo.reports.comparison.results import Comparison
from bench.publish.claims import Claim, Finding, judge
from bench.publish.pages import PAGES, plots_in, with_records
from bench.publish.records import read_records, with_comparison, write_record

SVM_WINS = Claim(says="", model="r/svm", beats=["r/majority"])


def compared(models=("svm", "majority"), **options):
    return Comparison(**absazoo.compare(list(models), "demo", task="category", **options))


@pytest.fixture(scope="module")
def whole():
    return compared(seeds=2)


@pytest.fixture
def records():
    return read_records()


def test_the_pages_and_plots_agree_with_the_records(records):
    for path in PAGES:
        page = path.read_text("utf-8")
        assert page == with_records(page, records), "run `python -m bench.publish`"
        for file, plot in plots_in(page, records).items():
            with Image.open(file) as picture:
                assert picture.info["Description"] == plot.digest, file


def test_one_changed_answer_would_show(records):
    page = PAGES[0].read_text("utf-8")
    plots = plots_in(page, records)
    run = records["mams"][0].rows["spa_rj"].first
    run.right = run.right.replace("0", "1", 1)
    assert page != with_records(page, records)
    assert {it.digest for it in plots.values()} != {
        it.digest for it in plots_in(page, records).values()
    }


def test_every_record_is_shown_and_every_model_has_a_row(records):
    page = PAGES[0].read_text("utf-8")
    assert [name for name in records if f"<!-- record {name} -->" not in page] == []
    assert records["mams"][0].rows.keys() == {it.name for it in load_suite("leaderboard").models}


def test_each_runs_answers_give_its_score(records):
    for run in (run for record in records.values() for sheet in record for run in sheet.runs):
        assert run.right.count("1") / len(run.right) == pytest.approx(run.scores["accuracy"])


def test_a_record_made_seed_by_seed_gives_the_intervals_of_one_comparison(whole, tmp_path):
    record = []
    for seed in (1, 0, 1):
        record = with_comparison(record, compared(seeds=1, seed=seed), f"seed {seed}")
    write_record("r", record, tmp_path)
    stored = (tmp_path / "r.jsonl").read_text()
    assert "cells" not in stored and "positive" not in stored
    records, [table] = read_records(tmp_path), whole.tables

    svm = records["r"][0].rows["svm"]
    assert [run.command for run in svm.runs] == ["seed 0", "seed 1"]
    score = Uncertain(svm.accuracy)
    assert score.mean - score.margin() == pytest.approx(table.rows[0].estimates["accuracy"].low)
    finding, pair = judge(SVM_WINS, records), table.pair("svm", "majority", "accuracy")
    assert finding.gain - finding.margin == pytest.approx(pair.low)
    assert (finding.verdict, finding.seeds) == ("confirmed", 2)


def test_runs_with_other_settings_do_not_mix_and_failures_are_refused(whole):
    changed = compared(["svm"], seeds=1)
    changed.tables[0].rows[0].settings["epochs"] += 1
    [sheet] = with_comparison(with_comparison([], whole, ""), changed, "")
    assert {name: len(row.runs) for name, row in sheet.rows.items()} == {"svm": 1, "majority": 2}
    changed.tables[0].rows[0].failed = {1: "out of memory"}
    with pytest.raises(ValueError, match="svm failed"):
        with_comparison([], changed, "")


def test_runs_on_a_relabelled_test_split_do_not_mix(tmp_path):
    record = []
    for seed, first_label in enumerate(["positive", "positive", "negative"]):
        for split in ("train", "val", "test"):
            labels = [first_label if split == "test" else "positive", "negative"]
            rows = [f"{split} {i},food,{label}" for i, label in enumerate(labels * 4)]
            (tmp_path / f"{split}.csv").write_text("\n".join(["text,category,label", *rows]))
        result = absazoo.compare(["majority"], tmp_path, task="category", seeds=1, seed=seed)
        record = with_comparison(record, Comparison(**result), "")
    assert [[run.seed for run in sheet.runs] for sheet in record] == [[0, 1], [2]]


def test_a_gain_is_averaged_over_datasets_and_needs_the_same_labels(whole):
    [sheet] = with_comparison([], whole, "")
    second = replace(sheet, labels=sheet.labels.model_copy(update={"dataset": "second"}))
    one, two = (judge(SVM_WINS, {"r": it}) for it in ([sheet], [sheet, second]))
    assert (two.gain, two.margin) == pytest.approx((one.gain, one.margin / math.sqrt(2)))
    with pytest.raises(ValueError, match="not scored on the labels"):
        judge(Claim(says="", model="r/svm", beats=["s/majority"]), {"r": [sheet], "s": [second]})


@pytest.mark.parametrize(
    ("gain", "published", "verdict"),
    [
        (3, None, "confirmed"),
        (3, 4, "confirmed"),
        (3, 6, "confirmed, but smaller"),
        (1, 2, "within noise"),
        (-1, None, "within noise"),
        (1, 4, "contradicted in size"),
        (-3, 4, "contradicted"),
    ],
)
def test_verdicts(gain, published, verdict):
    assert Finding(SVM_WINS, [], gain, 2, published).verdict == verdict
