"""The job behind `absazoo predict`: check the input, label it, and survive being killed."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absazoo.data.reviews import Reviews
from absazoo.experiments.destinations import (
    destination,
    is_written,
    page_destination,
    publish,
    publish_page,
)
from absazoo.experiments.draft import draft_folder
from absazoo.experiments.record import RECORD, read_record
from absazoo.experiments.shards import label_elsewhere
from absazoo.experiments.workers.schedule import Here, Workers
from absazoo.inference.answer_store import open_answers
from absazoo.inference.predictor import Predictor, output_cells, output_names
from absazoo.inference.writers import Write, Writer, writer_for
from absazoo.reports.predictions import Tally, labelling_progress, render_report
from absazoo.storage import content_key

_ANSWERS = "answers.sqlite"


@dataclass(frozen=True)
class Files:
    output: Path | None = None
    report: Path | None = None

    @classmethod
    def checked(cls, output: Path | None, report: Path | None) -> Files:
        if output:
            writer_for(output)
        return cls(output and destination(output), report and page_destination(report))

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.output, self.report) if path]


class Job:
    """Making one reads the whole input, so that nothing is refused after work has been spent."""

    def __init__(
        self,
        predictor: Predictor,
        source: str | list[str],
        aspects: Sequence[str],
        options: dict[str, Any],
        files: Files,
    ) -> None:
        self.predictor, self.aspects, self.files = predictor, aspects, files
        self.source = Path(source).name if isinstance(source, str) and source != "-" else None
        self.reviews: Reviews = predictor.open(source, options)
        self.names = output_names(self.reviews.columns)
        self.writer: Writer | None = None
        if files.output:
            typed = not (self.source or "").lower().endswith((".csv", ".tsv"))
            self.writer = writer_for(files.output)(list(self.names.values()), typed)
        self.inputs = {"model": predictor.digest, "input or aspects": self._inspect()}
        if predictor.scorer.hardware.precision == "int8":  # the others give the same labels
            self.inputs["precision"] = "int8"
        self.key = content_key(self.inputs)

    def run(self, workers: Workers, show: Write | None = None) -> Tally | None:
        """Label, and hand each chunk to `show`. None if the files were finished already."""
        written = [is_written(path, self.key) for path in self.files.paths]
        with self._work_folder() as folder:
            if written and all(written) and not show:
                return None
            tally = Tally(self.predictor.scorer.schema)
            draft = folder / f"output{self.files.paths[0].suffix}" if folder else None
            with ExitStack() as stack:
                answers = stack.enter_context(open_answers(folder and folder / _ANSWERS))
                if not isinstance(workers, Here):
                    rows = self.predictor.rows(self.reviews, self.aspects)
                    label_elsewhere(self.predictor, rows, self.reviews.total, answers, workers)
                sinks = [tally.add, *([show] if show else [])]
                if self.writer and draft:
                    sinks.append(stack.enter_context(self.writer.open(draft)))
                advance = stack.enter_context(labelling_progress(self.reviews.total))
                rows = self.predictor.rows(self.reviews, self.aspects)
                for records in self.predictor.records(rows, self.reviews.columns, answers):
                    for sink in sinks:
                        sink(records)
                    advance(records[-1]["row"] + 1)
            self._publish(draft, tally)
        return tally

    def calibration(self) -> tuple[str, float] | None:
        """A split and the run's calibration error on it, unless the model has left its run."""
        run = self.predictor.folder.parent
        if self.predictor.folder.name != "model" or not (run / RECORD).is_file():
            return None
        record = read_record(run)
        split, scores = ("test", record.test) if record.test else ("validation", record.val)
        return split, scores["calibration_error"]

    def _inspect(self) -> str:
        """Check every row, and return a digest of them all."""
        digest = hashlib.sha256()
        for review, question in self.predictor.rows(self.reviews, self.aspects):
            digest.update(ascii((question, review.cells)).encode())
            if self.writer:
                self.writer.inspect(review.row, output_cells(review, self.names))
        return digest.hexdigest()

    @contextmanager
    def _work_folder(self) -> Iterator[Path | None]:
        if not self.files.paths:
            yield None
            return
        out, finished = self.files.paths[0], f"work/{_ANSWERS}"
        with draft_folder(out, self.inputs, finished, keep_after=lambda _: True) as draft:
            (folder := draft / "work").mkdir(exist_ok=True)
            yield folder
            shutil.rmtree(folder)  # first, so that no kill leaves answers of unknown origin

    def _publish(self, draft: Path | None, tally: Tally) -> None:
        if self.files.output and draft:
            publish(draft, self.files.output, self.key)
        if self.files.report:
            page = render_report(tally, self.source, self.predictor.manifest, self.calibration())
            publish_page(page, self.files.report, self.key)
