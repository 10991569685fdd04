"""Sentences to batches: each is split, tokenised and parsed once, then collated many times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor

from absazoo.data.lessons import Lesson
from absazoo.data.records import Aspect, Sentence, Span
from absazoo.data.words import spell_category, split_words, word_range
from absazoo.encoders.parser import VIRTUAL_TAG, Parse, Parser
from absazoo.encoders.view import NO_SEGMENT, Indices, Passage, Pieces, View
from absazoo.model import (
    BEGIN,
    IGNORED,
    INSIDE,
    OUTSIDE,
    TEACHERS_SHARE,
    Batch,
    Model,
    Targets,
    ViewName,
)


@dataclass(eq=False, slots=True)
class Row:
    passage: Passage
    segment: Indices
    parse: Parse | None = None
    pieces: Pieces = field(init=False)


@dataclass(frozen=True, slots=True)
class Example:
    sentence: Sentence
    words: list[Span]
    rows: dict[ViewName, list[Row]]  # one row that all the aspects share, or one for each
    lesson: Lesson | None = None

    def asking(self, aspects: Iterable[Aspect]) -> Example:
        """The same sentence with other queries. Its views must not have a row per aspect."""
        return replace(self, sentence=replace(self.sentence, aspects=tuple(aspects)))


class Batcher:
    def __init__(self, model: Model, device: torch.device) -> None:
        self.encoder, self.schema, self.device = model.encoder, model.schema, device
        self.parser = Parser() if model.needs_parse else None
        on_terms = self.schema.task == "term"
        same_as: dict[ViewName, ViewName] = {
            "located": "sentence" if on_terms else "pair",
            "prompt": "sentence" if on_terms else "prompt",
        }
        declared = sorted(model.views - {"categories"} if on_terms else model.views)
        self._built_as = {name: same_as.get(name, name) for name in declared}
        self._built = sorted(set(self._built_as.values()))
        self._category_index = {name: i for i, name in enumerate(self.schema.categories)}
        self._label_index = {label: i for i, label in enumerate(self.schema.labels)}
        self._category_names = [spell_category(name) for name in self.schema.categories]
        self._category_rows = [_row(name, split_words(name)) for name in self._category_names]
        if "categories" in self._built:
            self._tokenise(self._category_rows)

    def prepare(self, sentences: Sequence[Sentence], keep_parses: bool = False) -> list[Example]:
        words = [split_words(s.text, (a.span for a in s.aspects if a.span)) for s in sentences]
        parses: Sequence[Parse | None] = [None] * len(sentences)
        if self.parser:
            parses = self.parser([sentence.text for sentence in sentences], words, keep_parses)
        aspect_rows: dict[str, Row] = {}
        examples = [
            Example(s, w, {name: self._rows(name, s, w, p, aspect_rows) for name in self._built})
            for s, w, p in zip(sentences, words, parses, strict=True)
        ]
        self._tokenise(row for e in examples for rows in e.rows.values() for row in rows)
        return examples

    def pieces(self, examples: Sequence[Example]) -> list[Pieces]:
        """All that the encoder reads of these examples."""
        rows = [row for example in examples for rows in example.rows.values() for row in rows]
        return [row.pieces for row in rows + self._category_rows * ("categories" in self._built)]

    def collate(self, examples: Sequence[Example]) -> Batch:
        aspects = [aspect for example in examples for aspect in example.sentence.aspects]
        counts = [len(example.sentence.aspects) for example in examples]
        built = {name: self._view(name, examples) for name in self._built}
        return Batch(
            sentences=[_unlabelled(example.sentence) for example in examples],
            words=[example.words for example in examples],
            sentence_of=self._tensor(np.repeat(np.arange(len(examples)), counts)),
            category=self._tensor([0 if a.span else self._category_index[a.name] for a in aspects]),
            views={name: built[source] for name, source in self._built_as.items()},
        )

    def targets(self, examples: Sequence[Example]) -> Targets:
        present = np.zeros((len(examples), len(self.schema.categories)), np.float32)
        tags = _padded([np.full(len(example.words), OUTSIDE) for example in examples], IGNORED)
        for index, example in enumerate(examples):
            for aspect in example.sentence.mentioned:
                if aspect.span:
                    first, end = word_range(example.words, aspect.span)
                    tags[index, first:end] = INSIDE
                    tags[index, first : min(first + 1, end)] = BEGIN
                elif aspect.name in self._category_index:
                    present[index, self._category_index[aspect.name]] = 1
            if example.lesson and example.lesson.detection is not None:
                present[index] += TEACHERS_SHARE * (example.lesson.detection - present[index])
        labels = [a.label or "" for example in examples for a in example.sentence.aspects]
        taught = [row for it in examples if it.lesson for row in it.lesson.classes]
        return Targets(
            labels=self._tensor([self._label_index.get(label, IGNORED) for label in labels]),
            present=torch.as_tensor(present, device=self.device),
            tags=self._tensor(tags),
            taught=torch.as_tensor(taught, device=self.device) if taught else None,
        )

    def _rows(
        self,
        view: ViewName,
        sentence: Sentence,
        words: list[Span],
        parse: Parse | None,
        aspect_rows: dict[str, Row],
    ) -> list[Row]:
        if view == "sentence":
            return [_row(sentence.text, words, parse)]
        if view == "prompt":
            return [_row(sentence.text, words, parse, self._category_names)]
        if view == "categories":
            return []
        names = [a.name if a.span else spell_category(a.name) for a in sentence.aspects]
        if view == "pair":
            return [_row(sentence.text, words, parse, [name]) for name in names]
        for name in names:
            if name not in aspect_rows:
                aspect_rows[name] = _row(name, split_words(name))
        return [aspect_rows[name] for name in names]

    def _tokenise(self, rows: Iterable[Row]) -> None:
        if distinct := list(dict.fromkeys(rows)):
            tokenised = self.encoder.tokenise([row.passage for row in distinct])
            for row, pieces in zip(distinct, tokenised, strict=True):
                row.pieces = pieces

    def _view(self, name: ViewName, examples: Sequence[Example]) -> View:
        rows = list(dict.fromkeys(row for example in examples for row in example.rows[name]))
        rows = self._category_rows if name == "categories" else rows
        index_of = {row: index for index, row in enumerate(rows)}
        queries = [
            self._locate(name, example, index)
            for example in examples
            for index in range(len(example.sentence.aspects))
        ]
        segment = _padded([row.segment for row in rows], NO_SEGMENT)
        position = np.arange(segment.shape[1])
        lengths = np.array([len(row.segment) for row in rows])
        first, end = np.array([span for _, span in queries], np.int64).reshape(-1, 2).T
        view = View(
            pieces=[row.pieces for row in rows],
            mask=torch.as_tensor(position < lengths[:, None], device=self.device),
            segment=self._tensor(segment),
            row_of=self._tensor([index_of[row] for row, _ in queries]),
            span=torch.as_tensor(
                (first[:, None] <= position) & (position < end[:, None]), device=self.device
            ),
        )
        if parses := [row.parse for row in rows if row.parse]:
            heads = _padded([parse.heads for parse in parses], -1, len(position))
            tags = _padded([parse.tags for parse in parses], VIRTUAL_TAG, len(position))
            heads = np.where(heads < 0, position, heads)
            return replace(view, heads=self._tensor(heads), tags=self._tensor(tags))
        return view

    def _locate(self, view: ViewName, example: Example, index: int) -> tuple[Row, Span]:
        """The row that a query reads, and the range of its own words there."""
        aspect = example.sentence.aspects[index]
        if view == "categories":
            row = self._category_rows[self._category_index[aspect.name]]
        else:
            row = example.rows[view][index if view in ("aspect", "pair") else 0]
        if view in ("aspect", "categories"):
            return row, (0, len(row.segment))
        if aspect.span:
            return row, word_range(example.words, aspect.span)
        if view == "sentence":
            return row, (0, 0)
        phrase = 1 if view == "pair" else 1 + self._category_index[aspect.name]
        own = np.flatnonzero(row.segment == phrase).tolist()
        return row, (own[0], own[-1] + 1)

    def _tensor(self, values: Indices | list[int]) -> Tensor:
        return torch.as_tensor(values, dtype=torch.int64, device=self.device)


def _row(
    text: str, words: list[Span], parse: Parse | None = None, phrases: Sequence[str] = ()
) -> Row:
    segment = [0] * len(words) + [NO_SEGMENT] * bool(phrases)
    second_words: list[Span] = []
    start = 0
    for number, phrase in enumerate(phrases, 1):
        found = [(start + left, start + right) for left, right in split_words(phrase)]
        second_words += found
        segment += [number] * len(found)
        start += len(phrase) + 1
    passage = Passage(text, words, " ".join(phrases), tuple(second_words))
    return Row(passage, np.array(segment, np.int64), parse)


def _padded(rows: Sequence[Indices], padding: int, width: int = 1) -> Indices:
    grid = np.full((len(rows), max([width, *map(len, rows)])), padding, np.int64)
    for line, row in zip(grid, rows, strict=True):
        line[: len(row)] = row
    return grid


def _unlabelled(sentence: Sentence) -> Sentence:
    return Sentence(sentence.text, tuple(Aspect(a.name, None, a.span) for a in sentence.aspects))
