"""Reviews to label, and a model so small that the rest of the pipeline shows."""

import csv
import random
from pathlib import Path

import absazoo
from absazoo.data.dataset import DataOptions, load_dataset


def tiny_run() -> str:
    encoder = "google/bert_uncased_L-2_H-128_A-2"
    run = absazoo.run("one_pass", "demo", encoder=encoder, encoder_lr=1e-3, epochs=12, test=False)
    return str(run["run_dir"])


def reviews(count: int, sentences: int) -> list[str]:
    """Of REST16 sentences, numbered so that none repeats and no answer can be reused."""
    texts = list({it.text: None for it in load_dataset(DataOptions(dataset="rest16")).train})
    chance = random.Random(0)
    return [
        " ".join(f"Visit {number}: {it}" for it in chance.sample(texts, sentences))
        for number in range(count)
    ]


def write_reviews(folder: Path, count: int, sentences: int) -> Path:
    file = folder / f"reviews-{count}-{sentences}.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("id", "review"), *enumerate(reviews(count, sentences))])
    return file
