"""`absazoo.evaluate`: score a saved model on a labelled split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absazoo.data.dataset import (
    DataOptions,
    checksum,
    load_dataset,
    load_labelled,
    load_test,
    name_of,
)
from absazoo.data.records import Sentence
from absazoo.errors import UserError, unknown
from absazoo.evaluation.exam import Exam, Prediction
from absazoo.evaluation.marks import Marks, originals_of
from absazoo.evaluation.metrics import Scores, score
from absazoo.experiments.record import MODEL, RECORD, RunRecord, read_record, unseen
from absazoo.experiments.workspace import find_run, load
from absazoo.inference.hardware import Precision
from absazoo.inference.scorer import Scorer
from absazoo.validation import validated


@dataclass(frozen=True)
class Examined:
    """One model on one split."""

    scores: Scores
    predictions: list[Prediction]


def evaluate(
    run: str | Path,
    dataset: str | Path,
    *,
    split: str = "test",
    device: str = "auto",
    precision: Precision = "auto",
    **options: Any,
) -> Scores:
    """On the dataset that the run trained on, the data options default to the run's own.

    On other data, sentences that the run was trained or validated on are counted and left out.
    """
    if split not in ("val", "test"):
        raise unknown("split", split, ("val", "test"))
    folder, name = find_run(run), name_of(dataset)
    predictor = load(folder, device, precision)
    if folder.name == MODEL and (folder.parent / RECORD).is_file():
        folder = folder.parent
    record = read_record(folder) if (folder / RECORD).is_file() else None
    task = predictor.scorer.schema.task
    defaults = data_options_of(record.settings) if record and record.dataset == name else {}
    given = {key: value for key, value in options.items() if value is not None}
    data = validated(DataOptions, defaults | {"task": task} | given | {"dataset": name})
    if data.task != task:
        raise UserError(f"This model was trained on the {task} task, not on {data.task}.")
    own = own_split(record, data, split) if record else None
    if split == "val":
        sentences = own or load_dataset(data).val
    else:
        sentences = own or load_labelled(data, predictor.scorer.schema.categories)
    learner = folder if record and not own else None
    scores = examine(predictor.scorer, name, sentences, learner).scores
    manifest = predictor.manifest
    about = {"model": manifest.model, "encoder": manifest.settings["encoder"], "split": split}
    return scores | about | {"dataset": data.dataset}


def examine(scorer: Scorer, dataset: str, sentences: list[Sentence], run: Path | None) -> Examined:
    """Score the sentences; with `run`, only those that it has not seen."""
    is_arts = dataset.startswith("arts-")
    kept = unseen(run, sentences) if run else sentences
    if is_arts:  # an original and its variants stand or fall together
        seen = {sentence.group for sentence in set(sentences) - set(kept)}
        kept = [sentence for sentence in kept if sentence.group not in seen]
    if len(kept) < len(sentences) and not any(sentence.aspects for sentence in kept):
        raise UserError(
            f"The model was trained or validated on every labelled sentence of that split of "
            f"{dataset}, so a score there would mean nothing. Choose other data."
        )
    exam = Exam(scorer, kept)
    if not any(example.sentence.aspects for example in exam.examples):
        raise UserError(
            f"{dataset} has no label that this model can answer. "
            f"Its categories are: {', '.join(scorer.schema.categories) or 'none'}."
        )
    answers = exam.answers()
    scores, predictions = score(exam, answers), list(exam.predictions(answers))
    if run:
        scores["trained_on_removed"] = len(sentences) - len(kept)
    if is_arts:
        flawless = Marks.of([predictions], scorer.schema.labels).flawless(originals_of(predictions))
        scores["aspect_robustness"] = float(flawless.mean())
    return Examined(scores, predictions)


def data_options_of(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: it for key, it in settings.items() if key in DataOptions.model_fields}


def own_split(record: RunRecord, data: DataOptions, split: str) -> list[Sentence] | None:
    """A run's own split is scored whole, as the run scored it and as benchmarks are published."""
    if record.dataset != data.dataset:
        return None
    known = split if split in record.checksums else "val"  # the run may have left its test unread
    splits = {
        it: load_test(data) if it == "test" else load_dataset(data).val for it in {split, known}
    }
    return splits[split] if checksum(splits[known]) == record.checksums[known] else None
