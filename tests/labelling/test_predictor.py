import math
from pathlib import Path

import pandas as pd
import pytest

import absazoo
from absazoo.experiments.record import read_predictions
from absazoo.inference import predictor as predictor_module

FILLER = "We went there on a rainy day with some friends. "


def said(records):
    return [(it["row"], it["aspect"], it["polarity"]) for it in records]


def test_a_record_has_its_answer_offsets_and_evidence(keywords):
    text = "It rained.  The waiter was rude."
    [record] = absazoo.load(keywords(temperature=2.0)).predict(text)
    logit = (1 + 4 / 3) / 2
    assert record == {
        "row": 0,
        "text": text,
        "aspect": "service",
        "polarity": "negative",
        "confidence": pytest.approx(math.exp(logit) / (math.exp(logit) + 2), abs=1e-6),
        "detection": pytest.approx(1 / (1 + math.exp(-3.05)), abs=1e-6),
        "start": 12,
        "end": 32,
        "quote": "The waiter was rude.",
        "quote_start": 12,
        "evidence": [{"word": "rude", "start": 27, "end": 31, "weight": 1.0}],
        "note": None,
    }


def test_every_row_is_answered_and_each_text_computed_once(keywords, monkeypatch):
    computed, label_chunk = [], predictor_module.label_chunk

    def spy(scorer, questions):
        computed.extend(question.text for question in questions)
        return label_chunk(scorer, questions)

    monkeypatch.setattr(predictor_module, "label_chunk", spy)
    monkeypatch.setattr(predictor_module, "_CHUNK_ROWS", 3)
    texts = ["Great soup", "", "Great soup", None, "It rained", "Great soup", "\u200b"]
    records = absazoo.load(keywords()).predict(texts)
    assert [it["row"] for it in records] == list(range(7))
    assert [it["aspect"] for it in records] == ["food", None, "food", None, None, "food", None]
    assert (records[1]["note"], records[4]["note"]) == ("empty", "no aspect found")
    assert records[4]["polarity"] is records[4]["confidence"] is None
    assert len(computed) == len(set(computed))


@pytest.mark.parametrize("aspects", [None, ["food"]])
@pytest.mark.parametrize("filler", [FILLER, FILLER.replace(".", "")])
def test_opposing_opinions_at_both_ends_of_a_long_review_are_kept(keywords, filler, aspects):
    text = f"The pizza was great {filler * 400}and the soup was awful"
    records = absazoo.load(keywords()).predict(text, aspects)
    assert said(records) == [(0, "food", "positive"), (0, "food", "negative")]
    assert records[1]["evidence"][0]["end"] == records[1]["end"] == len(text)


def test_agreeing_sentences_are_one_opinion_quoted_by_the_surest(keywords):
    [record] = absazoo.load(keywords()).predict(
        "The soup was so great. Great pizza. Soup is great."
    )
    assert record["quote"] == "Great pizza."


def test_chinese_is_split_into_sentences(keywords):
    records = absazoo.load(keywords()).predict("菜很好。服务太差了！")
    assert [(it["polarity"], it["quote"]) for it in records] == [
        ("positive", "菜很好。"),
        ("negative", "服务太差了！"),
    ]


def test_a_given_category_that_is_not_detected_is_answered_with_a_note(keywords):
    [record] = absazoo.load(keywords()).predict("Great soup. It was all so awful.", " PRICE")
    assert (record["aspect"], record["note"]) == ("price", "not detected")
    assert (record["quote"], record["polarity"]) == ("It was all so awful.", "negative")


def test_a_model_without_detection_reads_the_sentences_that_name_the_category(keywords):
    predictor = absazoo.load(keywords(finds=False))
    text = "Great food. Rude waiter. Then the food got awful."
    records = predictor.predict(text, ["food", "service"])
    assert [it["quote"] for it in records] == ["Great food.", "Then the food got awful.", text]
    long = predictor.predict(f"{FILLER * 100}The soup was awful.", "food")
    assert [it["polarity"] for it in long] == ["neutral", "negative"]


def test_a_model_that_cannot_find_aspects_asks_for_them(keywords):
    predictor = absazoo.load(keywords(finds=False))
    with pytest.raises(absazoo.UserError, match=r"cannot find.*--aspect.*food, price, service"):
        predictor.predict("Great soup")
    records = predictor.predict(["Great soup", "Rude waiter"], [["food"], []])
    assert [it["note"] for it in records] == [None, "no aspect given"]


def test_an_unknown_category_lists_the_known_ones(keywords):
    predictor = absazoo.load(keywords())
    with pytest.raises(absazoo.UserError, match=r"'fod'.*Known: food, price, service"):
        predictor.predict("Great soup", "fod")
    rows = [{"text": "Great soup", "category": "Restaurants"}]
    with pytest.raises(absazoo.UserError, match=r"row 0.*'Restaurants'.*aspect_column"):
        predictor.predict(rows)
    assert said(predictor.predict(rows, aspect_column="")) == [(0, "food", "positive")]


def test_aspects_are_one_list_for_all_or_one_for_each(keywords):
    predictor, texts = absazoo.load(keywords()), ["Great soup, rude waiter", "Awful pizza"]
    for_all = predictor.predict(texts, ["service", "food"])
    assert [it["aspect"] for it in for_all] == ["service", "food"] * 2
    assert [it["aspect"] for it in predictor.predict(texts, [["price"], None])] == ["price", "food"]
    with pytest.raises(absazoo.UserError, match="2 texts but 1 lists"):
        predictor.predict(texts, [["food"]])


@pytest.mark.parametrize("aspects", [None, ["soup"]])
def test_each_occurrence_of_a_term_is_answered(keywords, aspects):
    text = f"Great soup at first, but then the soup was awful. {FILLER * 300}Soup is great"
    records = absazoo.load(keywords("term")).predict(text, aspects)
    assert [it["polarity"] for it in records] == ["positive", "negative", "positive"]
    assert [text[it["start"] : it["end"]] for it in records] == ["soup", "soup", "Soup"]
    assert records[2]["quote"] == "Soup is great"


def test_offsets_choose_one_occurrence(keywords):
    row = {"text": "Great soup. Awful soup.", "term": "soup", "from": 18, "to": 22}
    assert said(absazoo.load(keywords("term")).predict([row])) == [(0, "soup", "negative")]


def test_a_term_that_is_not_in_the_text_gets_no_answer(keywords):
    records = absazoo.load(keywords("term")).predict(
        ["Great price", "Great soup"], ["rice", "soup"]
    )
    assert said(records) == [(0, None, None), (1, "soup", "positive")]
    assert [it["note"] for it in records] == [
        "not in the text: rice, soup",
        "not in the text: rice",
    ]


def test_a_term_is_found_in_its_plural_but_not_in_another_word(keywords):
    records = absazoo.load(keywords("term")).predict(["Great teas", "Great team"], "tea")
    assert said(records) == [(0, "tea", "positive"), (1, None, None)]


def test_a_model_without_attention_gives_no_evidence(keywords):
    [record] = absazoo.load(keywords(attends=False)).predict("Great soup")
    assert (record["polarity"], record["evidence"]) == ("positive", [])


def test_a_data_frames_columns_are_kept_and_clashing_ones_renamed(keywords):
    cells = {"Review": "Great soup", "id": "007", "Row": 5, "note": "a", "input_note": "b"}
    frame = pd.DataFrame([cells | {"stars": float("nan")}], index=[9])
    [record] = absazoo.load(keywords()).predict(frame)
    kept = {"id": "007", "input_Row": 5, "input_input_note": "a", "input_note": "b", "stars": None}
    assert record.items() >= (kept | {"row": 0, "note": None}).items()


def test_a_real_model_answers_as_in_its_test_whatever_the_company(demo_run):
    predictor = absazoo.load(demo_run["run_dir"], precision="float32")
    expected = read_predictions(Path(demo_run["run_dir"]), "test")
    records = predictor.predict([it.text for it in expected], [[it.aspect] for it in expected])
    assert [it["polarity"] for it in records] == [it.predicted for it in expected]
    confidences = [it.confidence for it in expected]
    assert [it["confidence"] for it in records] == pytest.approx(confidences, abs=1e-4)

    long = " ".join(it.text for it in expected[:20])
    [alone, company] = (predictor.predict([long, *rest]) for rest in ([], ["Fine.", FILLER * 9]))
    assert said(alone) == said(company[: len(alone)])
    words = [word for record in alone for word in record["evidence"]]
    assert words and all(long[it["start"] : it["end"]] == it["word"] for it in words)


@pytest.mark.parametrize(("independent", "passes"), [(True, 2), (False, 3)])
def test_rows_of_one_sentence_share_a_pass_and_keep_their_own_answers(
    keywords, monkeypatch, independent, passes
):
    model, read = absazoo.load(keywords("term"), precision="float32"), []
    monkeypatch.setattr(model.scorer.model, "independent_aspects", independent)
    model.scorer.model.register_forward_pre_hook(lambda _, given: read.extend(given[0].sentences))
    text = "Great soup but the waiter was rude"
    spans = [("waiter", 19, 25), ("soup", 6, 10), ("wait", 19, 23)]  # the last cuts a word
    records = model.predict([{"text": text, "term": it, "from": a, "to": b} for it, a, b in spans])
    assert len(read) == passes
    assert said(records)[:2] == [(0, "waiter", "negative"), (1, "soup", "positive")]
    assert [it["evidence"][0]["word"] for it in records[:2]] == ["rude", "Great"]
