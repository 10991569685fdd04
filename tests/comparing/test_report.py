import csv
from dataclasses import replace
from pathlib import Path

import pytest

import absazoo
from absazoo.experiments.record import read_predictions

MARKUP = "</script><b>very</b> & <img src=x onerror=alert(1)>"
NAME = "=50% of $a_b$ | <i>"


@pytest.fixture
def opened(browser):
    """Open a report. It must load nothing else, and raise no error."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("request", lambda it: it.is_navigation_request() or trouble.append(it.url))

    def open_report(result):
        page.goto(Path(result["report"]).as_uri())
        return page

    yield open_report
    page.close()
    assert not trouble


def column(page, table, number):
    return page.locator(f"{table} tbody td:nth-child({number})").all_inner_texts()


@pytest.fixture(scope="module")
def awkward(demo, write_reviews, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    for split, sentences in demo.items():
        marked = [replace(s, text=f"{s.text} {MARKUP}") for s in sentences]
        write_reviews(folder / f"{split}.csv", marked)
    return absazoo.compare([{"model": "svm", "name": NAME}, "majority"], folder, seeds=1)


def test_the_report_shows_every_section(ranked, opened):
    page = opened(ranked)
    assert column(page, ".leaderboard", 1) == ["svm", "memnet*", "majority"]
    assert column(page, ".leaderboard", 4)[0].startswith(
        f"{100 * ranked['rows'][0]['accuracy']:.2f}"
    )
    assert (
        page.eval_on_selector_all("img", "all => all.map(it => it.naturalWidth > 0)") == [True] * 3
    )
    assert page.locator(".confusion").count() == 3
    assert column(page, ".attention", 1) == ["memnet*"]
    better = sum(pair["verdict"] == "better" for pair in ranked["tables"][0]["pairs"])
    assert page.locator(".significance .good").count() == better > 0
    page.get_by_text("Accuracy: every pair").click()
    assert page.locator(".differences").first.is_visible()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_any_two_models_disagreements_can_be_listed(ranked, opened):
    page = opened(ranked)
    page.get_by_label("Second model").select_option("majority")
    svm, _, majority = (
        read_predictions(Path(row["runs"][0]["run_dir"]), "test")
        for row in ranked["tables"][0]["rows"]
    )
    differing = [a for a, b in zip(svm, majority, strict=True) if a.predicted != b.predicted]
    assert column(page, ".examples", 1) == [it.text for it in differing]
    wins = sum(it.predicted == it.label for it in differing)
    assert f"svm is right on {wins} of those" in page.locator(".disagreements").inner_text()


def test_users_text_stays_text_in_the_page(awkward, opened):
    page = opened(awkward)
    assert column(page, ".leaderboard", 1)[0] == NAME
    assert column(page, ".examples", 1)[0].endswith(MARKUP)
    assert page.locator("b, i, img[src=x]").count() == 0


def test_the_table_is_written_for_papers_and_spreadsheets(awkward):
    folder, accuracy = Path(awkward["report"]).parent, awkward["rows"][0]["accuracy"]
    with (folder / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))
    assert (first["name"], float(first["accuracy"])) == (f"'{NAME}", accuracy)
    markdown, latex = ((folder / f"table.{kind}").read_text("utf-8") for kind in ("md", "tex"))
    assert rf"| =50% of \$a_b\$ \| \<i\> | none | 1 | {100 * accuracy:.2f} |" in markdown
    assert r"=50\% of \$a\_b\$ \textbar{} \textless{}i\textgreater{} & none & 1 &" in latex
    assert "very" not in (folder / "comparison.json").read_text("utf-8")
