"""Tables as training data: layouts, labels, problems and splits."""

import json
import subprocess
import sys

import pandas
import pytest

from absazoo.data.dataset import (
    DataOptions,
    checksum,
    choose_task,
    load_dataset,
    load_labelled,
    load_test,
    name_of,
    read_splits,
)
from absazoo.data.records import Aspect, Sentence

HEADER = "text,category,label\n"


def rows(count, first=0, category="food"):
    return "".join(f"Meal {i},{category},{'ab'[i % 2]}\n" for i in range(first, first + count))


def data(path, **options):
    return DataOptions(dataset=name_of(path), **options)


def test_a_long_table_gathers_the_rows_of_a_text(write):
    file = write(
        "a.csv", HEADER + "A,Food,good\nB,food,bad\nA,staff,bad\nC,,\nD, food. ,GOOD\nE,food,bad\n"
    )
    assert read_splits(data(file))["all"] == [
        Sentence("A", (Aspect("food", "good"), Aspect("staff", "bad"))),
        Sentence("B", (Aspect("food", "bad"),)),
        Sentence("C"),
        Sentence("D", (Aspect("food", "good"),)),
        Sentence("E", (Aspect("food", "bad"),)),
    ]


@pytest.mark.parametrize(("good", "bad"), [("positive", "negative"), ("5", "1")])
def test_a_wide_table_has_a_column_for_each_category(good, bad, write, labels):
    table = f"id,Review,staff,food,city,rating\n1,A,{bad},{good},Rome,1\n2,B,{good},N/A,Oslo,5\n"
    file = write("a.csv", table)
    food, staff = (
        [("A", "food", good, None)],
        [("A", "staff", bad, None), ("B", "staff", good, None)],
    )
    assert labels(file) == food + staff
    assert labels(file, category_columns="Staff") == staff


def test_a_wide_table_that_is_unclear_or_has_a_total_is_refused(write, labels, refusal):
    unclear = write("a.csv", "text,food,staff,city\nA,yum,rude,Rome\n")
    assert "--set category_columns=" in refusal(labels, unclear)
    summed = write("b.csv", "text,food,staff\nA,1,2\nB,2,1\nTotal,3,3\n")
    assert "sums up the others" in refusal(labels, summed)


def test_labels_by_category_in_one_json_field(write, labels):
    file = write("a.jsonl", '{"text": "A", "aspects": {"food": 5}}\n{"text": "B"}')
    assert labels(file) == [("A", "food", "5", None)]


def test_labels_keep_their_own_set_unless_mapped(write, labels):
    written = ["0", "1.0", "+1", "2 ", "2E+00", "Ｍｉｘｅｄ", "conflict"]
    file = write("a.csv", HEADER + "".join(f"T{i},food,{it}\n" for i, it in enumerate(written)))
    assert [it[2] for it in labels(file)] == ["0", "1", "1", "2", "2", "mixed", "conflict"]
    mapped = ["bad", "1", "1", "good", "good", "mixed"]
    for label_map in ("0:bad, 2=Good,conflict:", {0: "bad", 2: "good", "Conflict": ""}):
        assert [it[2] for it in labels(file, label_map=label_map)] == mapped


def test_options_name_other_columns(write, labels):
    file = write("a.csv", "Title\nSatz,Wort,target,von,bis\ntea tea,tea,gut,4,7\n")
    columns = {"text": "satz", "aspect": "Wort", "label": "target", "start": "von", "end": "bis"}
    options = {f"{role}_column": name for role, name in columns.items()}
    assert labels(file, **options) == [("tea tea", "tea", "gut", (4, 7))]


@pytest.mark.parametrize(
    ("table", "preferred", "task"),
    [
        ("text,aspect,label\nGood tea,drinks,a\n", "term", "category"),
        ("text,aspect,label\nGood tea,tea,a\nBad ice,ice,b\n", "category", "term"),
        ("text,aspect,label\n" + "Good food,food,a\n" * 4, "category", "category"),
        ("text,aspect,label\n" + "Good food,food,a\n" * 4, "term", "term"),
        ("text,aspect,label,from,to\nGood tea,tea,a,5,8\n", "category", "term"),
        ("text,aspect,category,label\nGood tea,tea,drinks,a\n", "category", "category"),
        ("text,aspect,category,label\nGood tea,tea,drinks,a\n", "term", "term"),
    ],
)
def test_the_task_follows_from_the_aspects(table, preferred, task, write):
    assert choose_task(data(write("a.csv", table)), [preferred]) == task


def test_all_problems_are_told_at_once_with_file_and_row(write, cli):
    header = "text,term,label,start,end\n"
    problems = {
        "tea or tea,tea,a,,": "occurs 2 times (0-3, 7-10)",
        "good tea,tea,a,4,7": "select ' te', not the term 'tea', which is at 5-8",
        "good tea,tea,,,": "has no label",
        "good tea,tea,#DIV/0!,,": "has no label",
        " ,tea,a,,": "the text is empty",
        "good service,ice,a,,": "is not in the text",
        "good tea,,a,,": "has no aspect",
        "good \u200b tea,\u200b,a,5,6": "has no aspect",
        "good \xad tea,\xad,a,5,6": "holds no word",
        "good tea,tea,a,5,": "not two whole numbers",
    }
    file = write("set/train.csv", header + "\n" + "\n".join(problems))
    write("set/test.csv", header + "tea,ice,a,,")
    result = cli("datasets", file.parent)
    first, *lines, last = result.stderr.splitlines()
    assert (result.status, first) == (2, "Error: The data has 11 problems:")
    for row, (line, message) in enumerate(zip(lines, problems.values(), strict=True), 3):
        assert f"train.csv, row {row}: " in line
        assert message in line
    assert "test.csv, row 2" in last


def test_a_flood_of_problems_is_cut_short(write, labels, refusal):
    lines = refusal(labels, write("a.csv", HEADER + "A,food,\n" * 150)).splitlines()
    assert (len(lines), lines[-1]) == (102, "  and 50 more.")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (rows(40).replace(",b", ",a"), "every label for training is 'a'"),
        (rows(4), "too small to split"),
        (rows(2) * 30, "its 2 different labelled texts"),
        ("".join(f"Meal {i},food,0.{i}1\n" for i in range(101)), "the limit is 100"),
    ],
    ids=["one class", "few rows", "few texts", "scores"],
)
def test_data_that_cannot_be_learnt_from_is_refused(table, message, write, refusal):
    assert message in refusal(load_dataset, data(write("a.csv", HEADER + table)))


def test_a_lone_file_is_split_for_training_and_whole_for_scoring(write):
    options = data(write("a.csv", HEADER + rows(100)))
    loaded, test = load_dataset(options), load_test(options)
    assert (len(loaded.train), len(loaded.val), len(test)) == (81, 9, 10)
    assert set(loaded.train + loaded.val + test) == set(load_labelled(options))
    assert {s.aspects[0].name for s in load_labelled(options, ["FOOD"])} == {"FOOD"}


def test_a_review_stays_in_one_split(write):
    table = "".join(f"{i // 5},Meal {i},food,{i % 2}\n" for i in range(100))
    options = data(write("a.csv", "Review ID," + HEADER + table))
    loaded = load_dataset(options)
    groups = [{s.group for s in it} for it in (loaded.train, loaded.val, load_test(options))]
    assert list(map(len, groups)) == [16, 2, 2]


def test_a_folder_of_splits(write, refusal):
    folder = write("set/Reviews_Train_v2.csv", HEADER + rows(20, category="Food")).parent
    write("set/~$train.xlsx", "")
    write("set/latest notes.txt", "")
    assert len(load_dataset(data(folder)).val) == 2
    assert "--no-test" in refusal(load_test, data(folder))
    write("set/dev.tsv", HEADER + rows(3, 20))
    write("set/test.csv", "damaged")
    loaded = load_dataset(data(folder))
    assert (len(loaded.train), len(loaded.val)) == (20, 3)
    write("set/test.csv", HEADER + rows(1, 30, "FOOD"))
    assert load_labelled(data(folder)) == [Sentence("Meal 30", (Aspect("Food", "a"),))]
    write("set/old_train.csv", "")
    assert "several train files" in refusal(load_dataset, data(folder))


def test_lists_and_data_frames_are_datasets_named_by_their_content(write, monkeypatch):
    file = write("a.csv", HEADER + rows(30))
    frame = pandas.read_csv(file)
    records = frame.to_dict("records")
    assert name_of(frame) == name_of(records) != name_of(records[1:])
    assert checksum(load_dataset(data(frame)).train) == checksum(load_dataset(data(file)).train)
    assert len(load_test(data({"train": frame[:25], "test": records[25:]}))) == 5
    monkeypatch.chdir(file.parent)
    assert name_of("./a.csv") == name_of(file)


def test_datasets_shows_imbalance_duplicates_and_overlap(write, cli):
    extra = "Meal 0,food,a\nMEAL 2!,food,a\nMeal 4,food,b\nMeal 50,food,ab\n"
    folder = write("set/train.csv", HEADER + rows(30) + extra).parent
    write("set/test.csv", HEADER + rows(5, 28))
    summary = cli("datasets", folder, "--json").json()
    train = summary["splits"]["train"]
    assert train["labels"] == {"a": 17, "ab": 1, "b": 16}
    keys = ("imbalance", "duplicates", "conflicts_dropped", "labels_used")
    assert [train[key] for key in keys] == [17, 1, 1, 31]
    assert summary["overlap"] == [{"split": "test", "also_in": "train", "sentences": 2}]
    shown = cli("datasets", folder).stdout
    assert all(
        it in shown for it in ("17.0:1", "2 test sentences are also in", "label 'ab' occurs")
    )


def test_datasets_takes_options_and_imports_nothing_heavy(write):
    file = write("a.csv", "2024,category,label\n" + rows(20))
    script = (
        "import atexit, sys; from absazoo.cli.main import main\n"
        "atexit.register(lambda: print({'torch', 'pandas'} & set(sys.modules), file=sys.stderr))\n"
        "main()"
    )
    options = ["--set", "text_column=2024", "--set", "label_map=a:good,b:bad", "--json"]
    command = [sys.executable, "-c", script, "datasets", file, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["splits"]["all"]["labels"] == {"bad": 10, "good": 10}
    assert done.stderr == "set()\n"
