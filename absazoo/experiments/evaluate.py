"""`absazoo.evaluate`: score a saved model on a labelled split."""

from pathlib import Path
from typing import Any

from absazoo.data.dataset import DataOptions, load_dataset, load_test, name_of
from absazoo.errors import UserError, unknown
from absazoo.evaluation.exam import Exam
from absazoo.evaluation.metrics import Scores, score
from absazoo.experiments.record import RECORD, read_record
from absazoo.experiments.workspace import find_run, load
from absazoo.inference.hardware import Precision
from absazoo.validation import validated


def evaluate(
    run: str | Path,
    dataset: str | Path,
    *,
    split: str = "test",
    device: str = "auto",
    precision: Precision = "auto",
    **options: Any,
) -> Scores:
    """On the dataset that the run trained on, the data options default to the run's own."""
    if split not in ("val", "test"):
        raise unknown("split", split, ("val", "test"))
    folder, name = find_run(run), name_of(dataset)
    predictor = load(folder, device, precision)
    schema = predictor.scorer.schema
    given = {key: value for key, value in options.items() if value is not None}
    defaults = _data_options_of(folder, name) | {"task": schema.task}
    data = validated(DataOptions, defaults | given | {"dataset": name})
    if data.task != schema.task:
        raise UserError(f"This model was trained on the {schema.task} task, not on {data.task}.")
    sentences = load_test(data) if split == "test" else load_dataset(data).val
    exam = Exam(predictor.scorer, sentences)
    if not any(example.sentence.aspects for example in exam.examples):
        raise UserError(
            f"{name} has no label that this model can answer. "
            f"Its categories are: {', '.join(schema.categories) or 'none'}."
        )
    manifest = predictor.manifest
    about = {"model": manifest.model, "encoder": manifest.settings["encoder"], "split": split}
    return score(exam, exam.answers()) | about | {"dataset": data.dataset}


def _data_options_of(folder: Path, dataset: str) -> dict[str, Any]:
    if not (folder / RECORD).is_file() or (record := read_record(folder)).dataset != dataset:
        return {}
    return {key: it for key, it in record.settings.items() if key in DataOptions.model_fields}
