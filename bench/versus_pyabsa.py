"""Training and prediction on MAMS terms, against PyABSA."""

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

import absazoo
from absazoo.data.dataset import DataOptions, load_dataset
from absazoo.data.records import Sentence
from absazoo.data.splits import sample
from absazoo.encoders.names import BERT_BASE
from absazoo.experiments.record import read_record
from absazoo.inference.hardware import Precision
from bench.pages import table
from bench.timing import Tables, cli, process

_LABELS_PER_SENTENCE = 2.6  # absazoo counts a batch in sentences
_TRAINING = {"bert_spc": (32, 4, 360), "atae_lstm": (64, 40, 4000)}  # batch, their steps, our limit


def measure(options: Namespace, scratch: Path) -> Tables:
    if not options.pyabsa or not options.trained:
        print("versus_pyabsa is left out: it needs --pyabsa and --trained.", file=sys.stderr)
        return
    data = load_dataset(DataOptions(dataset="mams", task="term"))
    theirs = {}
    rows: list[tuple[object, ...]] = []
    for model, (batch, steps, limit) in _TRAINING.items():
        short = ["--epochs", 1, "--limit", limit, "--no-test", "--json"]
        size = f"batch_size={round(batch / _LABELS_PER_SENTENCE)}"
        run = cli("run", model, "--dataset", "mams", "--task", "term", "--set", size, *short)
        trained = sample(data.train, limit)
        ours = run.json["train_sentences_per_second"] * _labels(trained) / len(trained)
        lines = _three_line(trained)[: batch * steps]
        theirs[model] = _pyabsa(options.pyabsa, model, batch, lines, sample(data.val, 100), scratch)
        rate, peak = theirs[model]["train"], theirs[model]["peak_mb"]
        rows.append((f"`{model}`", batch, ours, rate, f"{ours / rate:.1f}x", run.peak_mb, peak))
    header = ["Model", "Labels a batch", "Labels/s", "PyABSA's", "Ratio", "Peak MB", "PyABSA's"]
    yield "training", table(header, rows)

    rate = theirs["bert_spc"]["predict"]
    rows = [("PyABSA's BERT_SPC", "float32", rate, "1.0x", None)]
    for run in options.trained:
        for precision in ("auto", "int8"):
            chosen, ours, accuracy = _prediction(run, precision, data.val)
            name = f"`{read_record(run).model}`"
            rows.append((name, chosen, ours, f"{ours / rate:.1f}x", f"{100 * accuracy:.2f}"))
    header = ["Model", "Precision", "Labels/s", "Ratio", "Validation accuracy"]
    yield "prediction", table(header, rows)


def _prediction(
    run: Path, precision: Precision, labelled: list[Sentence]
) -> tuple[str, float, float]:
    """From raw text to records, with a row for each label, as `batch_predict` is timed."""
    terms = [(it.text, term, term.span) for it in labelled for term in it.aspects if term.span]
    rows = [{"text": text, "term": it.name, "from": at[0], "to": at[1]} for text, it, at in terms]
    model = absazoo.load(run, precision=precision)
    model.predict(rows[:20])
    started = time.perf_counter()
    records = model.predict(rows)
    rate = len(rows) / (time.perf_counter() - started)
    right = [it["polarity"] == term.label for it, (_, term, _) in zip(records, terms, strict=True)]
    return model.scorer.hardware.precision, rate, sum(right) / len(right)


def _pyabsa(
    python: Path, model: str, batch: int, lines: list[str], asked: list[Sentence], scratch: Path
) -> dict[str, float]:
    (folder := scratch / f"pyabsa-{model}" / "apc").mkdir(parents=True)
    (folder / "train.apc").write_text("".join(lines), "utf-8")
    (folder / "test.apc").write_text("".join(lines[:32]), "utf-8")  # it sets the classes
    marked = (it.split("\n") for it in _three_line(asked))
    questions = (text.replace("$T$", f"[B-ASP]{term}[E-ASP]") for text, term, *_ in marked)
    folder.with_suffix(".inference").write_text("\n".join(questions), "utf-8")
    encoder = Path(str(try_to_load_from_cache(BERT_BASE, "config.json"))).parent
    parser = os.environ.get("ABSAZOO_PARSER", "en_core_web_sm")
    driver = Path(__file__).with_name("pyabsa_driver.py")
    done = process(
        python.absolute(), driver, model.upper(), batch, encoder, parser, cwd=folder.parent
    )
    return {**json.loads(folder.with_name("rates.json").read_bytes()), "peak_mb": done.peak_mb}


def _three_line(sentences: Sequence[Sentence]) -> list[str]:
    return [
        f"{it.text[: term.span[0]]}$T${it.text[term.span[1] :]}\n{term.name}\n{term.label}\n"
        for it in sentences
        for term in it.aspects
        if term.span
    ]


def _labels(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.aspects) for sentence in sentences)
