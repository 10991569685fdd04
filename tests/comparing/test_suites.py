import pytest

from absazoo.data.catalogue import CATALOGUE
from absazoo.encoders.names import WORD_VECTORS
from absazoo.experiments.compare.suites import describe_suites, load_suite
from absazoo.registry import lookup
from absazoo.reports.models import describe_models
from absazoo.validation import validated


@pytest.mark.parametrize("name", [suite["name"] for suite in describe_suites()])
def test_a_suite_names_real_models_settings_and_data(name):
    suite = load_suite(name)
    names = [entrant.name for entrant in suite.models]
    assert suite.source and suite.published_protocol and len(set(names)) == len(names)
    assert all(task in CATALOGUE[it].files for it in suite.datasets for task in suite.tasks)
    for entrant in suite.models:
        validated(lookup(entrant.model).config, entrant.settings)
        if figures := entrant.published:
            assert {*figures.term, *figures.category} <= set(suite.datasets)
            assert figures.relative_to in (None, *names)


def test_the_leaderboard_has_every_model_and_leaves_word_vector_models_their_vectors():
    built_in = {
        it["name"]: it["encoder"]
        for it in describe_models()
        if lookup(it["name"]).model.__module__.startswith("absazoo_models.")
    }
    pinned = {it.name: it.settings.get("encoder") for it in load_suite("leaderboard").models}
    assert pinned == {
        name: encoder if encoder == WORD_VECTORS else None for name, encoder in built_in.items()
    }


def test_published_stands_beside_measured_and_options_override(ranked, cli, tmp_path):
    (suite := tmp_path / "paper.toml").write_text("""
        source = "A paper, Table 1"
        published_protocol = "Ten folds."
        datasets = ["mams"]
        tasks = ["category"]
        seeds = 5
        settings = { epochs = 2 }
        [[models]]
        model = "svm"
        published = { encoder = "n-grams", category.demo = [81.25], term.demo = [12.34] }
        [[models]]
        name = "floor"
        model = "majority"
        published = { encoder = "none", relative_to = "svm", category.demo = [-7.5, -9.5] }
        [[models]]
        model = "bert_spc"
    """)
    shown = cli("compare", "svm", "floor", "--suite", suite, "--dataset", "demo", "--seeds", 2)
    svm, _, majority = (100 * row["accuracy"] for row in ranked["rows"])
    lines = [line.split() for line in shown.stdout.splitlines()]
    [first, second] = [line for line in lines if "81.25" in line or "-7.5" in line]
    assert first[:2] == ["svm", f"{svm:.2f}"] and "n-grams" in first
    assert second[:2] == ["floor", f"{majority - svm:.1f}"]
    assert "A paper, Table 1. Ten folds." in shown.stdout
    assert "12.34" not in shown.stdout and "bert_spc" not in shown.stdout


def test_the_suites_are_listed(cli):
    assert "spa_rj_table7" in cli("suites").stdout
    suites = {suite["name"]: suite for suite in cli("suites", "--json").json()}
    assert "capsnet_bert" in suites["mams"]["models"]


def test_the_leaderboard_quotes_the_scores_of_the_mams_suite():
    def quoted(suite):
        found = {it.name: suite.published(it, "mams", "category") for it in suite.models}
        return {name: published for name, published in found.items() if published}

    assert quoted(load_suite("leaderboard")) == quoted(load_suite("mams")) != {}
