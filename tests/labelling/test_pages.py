"""The prediction report and `explain`."""

import json

import pytest

MARKUP = "<img src=x onerror=alert(1)></td><script>document.title='x'</script>"


@pytest.fixture
def visit(browser):
    page = browser.new_page()

    def call(file):
        page.goto(file.as_uri())
        assert page.locator("img, script").count() == 0
        return page

    yield call
    page.close()


def test_the_report_counts_quotes_and_lists_the_doubtful(cli, keywords, visit, tmp_path):
    texts = ["Great soup"] * 3 + ["The soup that we had was awful", f"Rude waiter {MARKUP}", ""]
    (source := tmp_path / "<b>in.json").write_text(json.dumps(texts))
    assert cli("predict", keywords(), source, "--report", tmp_path / "r.html").status == 0
    page = visit(tmp_path / "r.html")
    assert page.title() == "Opinions in <b>in.json"
    assert "Rows: 6. Opinions: 5. Rows with a note: empty: 1." in page.inner_text("body")
    food = page.locator(".chart tbody tr").first
    assert food.locator(".number").all_inner_texts() == ["1", "0", "3", "4"]
    negative, positive = (bar.bounding_box()["width"] for bar in food.locator(".bar span").all())
    assert positive == pytest.approx(3 * negative, rel=0.02)
    assert page.locator(".quotes mark").all_inner_texts() == ["awful", "Great", "Rude"]
    assert page.locator("#doubtful bdi").all_inner_texts() == [texts[3], texts[0], texts[4]]


def test_runs_are_explained_side_by_side_on_the_same_aspects(cli, keywords, visit, tmp_path):
    text, runs = f"Great  soup {MARKUP}", [keywords(), keywords(finds=False)]
    done = cli("explain", *runs, "--text", text, "--output", tmp_path / "e.html")
    assert done.stdout.count("Great 1.00") == 2
    page = visit(tmp_path / "e.html")
    assert page.locator("tbody th").all_inner_texts() == ["food"]
    assert page.locator(".map div").all_text_contents() == [text, text]
    assert page.locator(".map span[title]").all_inner_texts() == ["Great", "Great"]
    assert runs[1].name in page.inner_text("thead")


def test_the_terminal_is_shaded_but_obeys_no_markup(cli, keywords, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.setenv("TERM", "xterm")
    shown = cli("explain", keywords(), "--text", "Great soup [b]x[/b]\x1b[2J").stdout
    assert "48;2;250;130;50mGreat" in shown and "[b]x[/b]" in shown and "\x1b[2J" not in shown


def test_a_real_model_shows_detection_beside_sentiment(cli, demo_run):
    text = "It rained. The café's soup was lovely."
    arguments = [demo_run["run_dir"], "--text", text, "--aspect", "food", "--json"]
    explained, predicted = (
        cli(command, *arguments).json()[-1] for command in ("explain", "predict")
    )
    assert all(text[it["start"] : it["end"]] == it["word"] for it in explained["words"])
    for name in ("detection", "sentiment"):
        assert sum(explained["attention"][name]) == pytest.approx(1, abs=1e-4)
        assert len(explained["attention"][name]) == len(explained["words"])
    assert explained["polarity"] == predicted["polarity"]


def test_what_cannot_be_explained_is_refused(cli, keywords, tmp_path):
    (page := tmp_path / "mine.html").write_text("mine")
    for arguments, message in [
        ([keywords(attends=False)], "no attention"),
        ([keywords(finds=False)], "cannot find aspects"),
        ([keywords("term"), "--aspect", "rice"], "'rice' is not in the text"),
        ([keywords("term"), keywords()], "categories and another about terms"),
        ([keywords(), "--output", page], "already exists"),
    ]:
        done = cli("explain", *arguments, "--text", "Great soup")
        assert done.status == 2 and message in done.stderr
    assert page.read_text() == "mine"
