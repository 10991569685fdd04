import pytest
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer

from absazoo.errors import UserError
from absazoo.experiments.execute import build_scorer
from absazoo.experiments.plan import make_plan
from tests.models.tiny import batch_of


def test_it_classifies_berts_own_pooled_output_for_the_pair(small_bert):
    plan = make_plan("bert_spc", "demo", task="term", encoder=small_bert, device="cpu")
    model = build_scorer(plan).model.eval()
    logits = model(batch_of(model, "Awful [fish stew], kind [host].")).logits

    tokenizer, bert = (it.from_pretrained(small_bert) for it in (AutoTokenizer, AutoModel))
    texts, terms = ["Awful fish stew, kind host."] * 2, ["fish stew", "host"]
    pooled = bert(**tokenizer(texts, terms, padding=True, return_tensors="pt")).pooler_output
    assert_close(logits, model.classify(pooled))


def test_word_vectors_are_refused(small_bert):
    with pytest.raises(UserError, match="needs a contextual encoder"):
        make_plan("bert_spc", "demo", encoder=f"static:{small_bert}")
