import csv
import re
import shlex
import shutil
from pathlib import Path

import openpyxl

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "README.md"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
QUICKER = ["--epochs", "3", "--set", "aspect_size=32", "--set", "channels=32", "--set", "lr=3e-3"]


def commands():
    """Those of the page's shell block that starts from the labelled example."""
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    [block] = [block for block in blocks if "examples/labelled.csv" in block]
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


def test_the_walkthrough_runs_as_written(cli, small_bert, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for program, *arguments in commands():
        assert program == "absazoo"
        if arguments[0] == "run":
            arguments[arguments.index(ENCODER)] = small_bert
            arguments += QUICKER
        done = cli(*arguments)
        assert done.status == 0, done.stderr

    with Path("examples/reviews.csv").open(encoding="utf-8") as stream:
        reviews = [(row["id"], row["review"]) for row in csv.DictReader(stream)]
    header, *rows = openpyxl.load_workbook("opinions.xlsx").active.values
    records = [dict(zip(header, row, strict=True)) for row in rows]
    assert list(dict.fromkeys((it["id"], it["review"]) for it in records)) == reviews
    opinions = [it for it in records if it["polarity"]]
    assert len(opinions) > len(reviews) and len({it["aspect"] for it in opinions}) > 2
    assert all(it["review"][it["start"] : it["end"]] == it["quote"] for it in opinions)
    assert f"Opinions: {len(opinions)}." in Path("report.html").read_text(encoding="utf-8")
