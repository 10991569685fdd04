"""A saved model, ready to label reviews."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

from absazoo.data.cells import as_label, as_name, as_text
from absazoo.data.options import ReadOptions
from absazoo.data.records import Aspect
from absazoo.data.reviews import Review, Reviews, open_reviews
from absazoo.errors import UserError, unknown
from absazoo.inference import saved_model
from absazoo.inference.answer_store import Answers, AnswerStore, open_answers
from absazoo.inference.findings import Question
from absazoo.inference.hardware import Hardware
from absazoo.inference.opinions import OPINION_KEYS, Record, label_chunk
from absazoo.inference.scorer import Scorer
from absazoo.storage import content_key
from absazoo.validation import validated

Aspects = str | Iterable[str] | Iterable[Iterable[str] | None] | None
Row = tuple[Review, Question]

_CHUNK_ROWS = 512
_CHUNK_CHARACTERS = 100_000


class Predictor:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        model, self.manifest = saved_model.load(folder)
        self.folder = folder
        self.scorer = Scorer(model, hardware, self.manifest.calibration)

    @property
    def digest(self) -> str:
        """Of the saved model: its manifest holds the checksum of every file."""
        return content_key(self.manifest.model_dump(mode="json"))

    def predict(self, texts: Any, aspects: Aspects = None, **options: Any) -> list[Record]:
        """The records of `absazoo predict`, for one text, a list, a data frame or a `Path`.

        `aspects` is one list for all the texts, or a list of lists with one for each text.
        `options` are those of `ReadOptions`, such as `text_column`.
        """
        reviews = self.open([texts] if isinstance(texts, str) else texts, options)
        rows = list(self.rows(reviews, aspects))
        with open_answers() as answers:
            chunks = self.records(rows, reviews.columns, answers)
            return [record for chunk in chunks for record in chunk]

    def open(self, source: Any, options: dict[str, Any]) -> Reviews:
        return open_reviews(source, validated(ReadOptions, options), self.scorer.schema.task)

    def rows(self, reviews: Reviews, aspects: Aspects = None) -> Iterator[Row]:
        """Each review with what to ask about it: `aspects`, else those that the review names."""
        has_text = has_aspects = False
        for review, names in zip(reviews, _per_text(aspects, reviews.total), strict=False):
            asked = self.checked(map(Aspect, names))
            try:
                asked = asked or self.checked(review.aspects)
            except UserError as error:
                raise UserError(
                    f"Data row {review.row} (from 0): {error} If the column that it comes from "
                    'holds no aspects, pass over it with --set aspect_column="".'
                ) from None
            has_text, has_aspects = has_text or bool(review.text), has_aspects or bool(asked)
            yield review, Question(review.text, asked if review.text else ())
        if has_text and not has_aspects and not self.scorer.model.finds_aspects:
            raise self.cannot_find()

    def records(
        self, rows: Iterable[Row], columns: Sequence[str], answers: AnswerStore
    ) -> Iterator[list[Record]]:
        """The rows' records, in order and a chunk at a time."""
        names = output_names(columns)
        for chunk in _chunks(rows):
            known = answers.known({question for _, question in chunk})
            if new := _unanswered(chunk, known):
                fresh = dict(zip(new, label_chunk(self.scorer, new), strict=True))
                answers.keep(fresh)
                known |= fresh
            records: list[Record] = []
            for review, question in chunk:
                cells = output_cells(review, names)
                records += ({"row": review.row, **cells, **it} for it in known[question])
            yield records

    def unanswered(
        self, rows: Iterable[Row], answers: AnswerStore
    ) -> Iterator[tuple[int, list[Question]]]:
        """What `records` would have to label, in the same chunks, each with its last row."""
        for chunk in _chunks(rows):
            if new := _unanswered(chunk, answers.known(question for _, question in chunk)):
                yield chunk[-1][0].row, new

    def cannot_find(self) -> UserError:
        schema = self.scorer.schema
        known = f" Its categories are: {', '.join(schema.categories)}." if schema.categories else ""
        return UserError(
            f"This {self.manifest.model} model cannot find aspects by itself. Give each "
            f"{schema.task} with --aspect, or in a column named aspect.{known}"
        )

    def checked(self, aspects: Iterable[Aspect]) -> tuple[Aspect, ...]:
        """Without repeats, and each category spelled as the model's."""
        distinct: dict[object, Aspect] = {}
        for aspect in aspects:
            key = aspect.name.casefold()
            if self.scorer.schema.task == "category":
                if (key := as_label(aspect.name)) not in self._categories:
                    raise unknown("category", aspect.name, self.scorer.schema.categories)
                aspect = Aspect(self._categories[key])
            distinct.setdefault((key, aspect.span), aspect)
        return tuple(distinct.values())

    @cached_property
    def _categories(self) -> dict[str, str]:
        return {as_label(name): name for name in self.scorer.schema.categories}


def output_names(columns: Sequence[str]) -> dict[str, str]:
    """An input column named like one of the output's own gets the prefix `input_`."""
    own = {"row", *OPINION_KEYS, "evidence_offsets"}
    taken = own | {column.casefold() for column in columns}
    names = {}
    for column in columns:
        name = column
        if column.casefold() in own:
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
        names[column] = name
    return names


def output_cells(review: Review, names: Mapping[str, str]) -> dict[str, Any]:
    return {name: _sound(review.cells[column]) for column, name in names.items()}


def _per_text(aspects: Aspects, count: int) -> Iterable[list[str]]:
    if aspects is None or isinstance(aspects, str):
        return repeat(_names(aspects))
    items: list[Any] = list(aspects)
    if all(isinstance(item, str) for item in items):
        return repeat(_names(items))
    if len(items) != count:
        raise UserError(
            f"There are {count} texts but {len(items)} lists of aspects. "
            "Give one list for each text, or one list of names for all."
        )
    return map(_names, items)


def _names(aspects: Any) -> list[str]:
    several = isinstance(aspects, Iterable) and not isinstance(aspects, str)
    return [name for item in (aspects if several else [aspects]) if (name := as_name(item))]


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    characters = 0
    for row in rows:
        chunk.append(row)
        characters += len(row[0].text)
        if len(chunk) == _CHUNK_ROWS or characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _unanswered(chunk: list[Row], known: Answers) -> list[Question]:
    return list(dict.fromkeys(question for _, question in chunk if question not in known))


def _sound(cell: Any) -> Any:
    """The cell without what no file can hold: half a character, or NaN for "empty"."""
    if isinstance(cell, str):
        return as_text(cell)
    if isinstance(cell, Mapping):
        return {_sound(key): _sound(value) for key, value in cell.items()}
    if isinstance(cell, list):
        return list(map(_sound, cell))
    return None if isinstance(cell, float) and cell != cell else cell
