"""A table's rows as labelled sentences of one task, with every opinion unmerged."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from absazoo.data.cells import as_label, as_name, as_review, as_text, is_blank
from absazoo.data.columns import find_column, listed, usual_role
from absazoo.data.labels import CONFLICT
from absazoo.data.opinions import NO_TERM, Opinion, aspect_column, aspect_of, opinions_in
from absazoo.data.options import ReadOptions
from absazoo.data.problems import Problems, naming, quoted
from absazoo.data.readers.table import Table
from absazoo.data.records import TASKS, Aspect, Sentence, Task
from absazoo.data.terms import find_term, only_span
from absazoo.data.wide import NO_VALUE, category_columns, wide_opinions
from absazoo.data.words import split_words
from absazoo.errors import UserError

_TERMS_IN_TEXT = 0.8  # the share of aspects that stand in their text, from which they are terms
_SHEET_ERROR = re.compile(r"#(div/0!|value!|ref!|name\?|num!|null!|spill!|calc!)")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "average", "mean")


class LabelledTable:
    def __init__(self, table: Table, options: ReadOptions, problems: Problems) -> None:
        self._table, self._options, self._problems = table, options, problems
        self._text = table.text_column(options)
        self._label_map = {
            as_label(old): as_label(new) for old, new in (options.label_map or {}).items()
        }
        rows = [row for row in table.rows(problems) if not all(map(is_blank, row[1].values()))]
        if not rows:
            raise UserError(f"{table.name} has no rows of data. Add texts, aspects and labels.")
        self._rows = rows
        with naming(table.name):
            self._group = find_column(table.columns, "group", options)
            self._opinions, self._is_long = self._find_opinions([cells for _, cells in rows])

    def tasks(self) -> list[Task]:
        """Those that the aspects look meant for. A column named `aspect` may hold either kind."""
        options = self._options
        named: set[Task] = set()
        unsure: list[tuple[str, str]] = []
        for (_, cells), opinions in zip(self._rows, self._opinions, strict=True):
            for opinion in opinions:
                columns = {task: aspect_column(opinion, task, options) for task in TASKS}
                filled = {t: it for t, it in columns.items() if not is_blank(opinion.get(it or ""))}
                if columns["category"] != columns["term"]:
                    named.update(filled)
                elif filled and not is_blank(
                    opinion.get(find_column(opinion, "start", options) or "")
                ):
                    named.add("term")
                elif filled:
                    unsure.append(
                        (as_text(cells[self._text]), as_name(opinion[filled["term"] or ""]))
                    )
        return [task for task in TASKS if task in named] or _tasks_of_aspects(unsure)

    def sentences(self, task: Task) -> list[Sentence]:
        found: dict[object, Sentence] = {}
        for (place, cells), opinions in zip(self._rows, self._opinions, strict=True):
            with self._problems.noting(place):
                sentence = self._sentence(place, cells, opinions, task)
                # A long table spreads a sentence over rows, which need not be neighbours.
                key = (sentence.text, sentence.group) if self._is_long else len(found)
                first = found.setdefault(key, sentence)
                if first is not sentence:
                    aspects = first.aspects + sentence.aspects
                    conflicts = first.conflicts + sentence.conflicts
                    found[key] = replace(first, aspects=aspects, conflicts=conflicts)
        return list(found.values())

    def _find_opinions(self, rows: list[dict[str, Any]]) -> tuple[list[list[Opinion]], bool]:
        """Each row's opinions, and whether the table is long: one opinion a row."""
        options, columns = self._options, self._table.columns
        opinions = [list(opinions_in(cells, options)) for cells in rows]
        lists = [it != [cells] for it, cells in zip(opinions, rows, strict=True)]
        if any(lists):
            opinions = [it if listing else [] for it, listing in zip(opinions, lists, strict=True)]
        elif options.category_columns or not any(aspect_column(rows[0], t, options) for t in TASKS):
            others = [column for column in columns if column not in (self._text, self._group)]
            wide = category_columns(others, rows, options)
            if as_label(rows[-1][self._text]).rstrip(":") in _SUMMARY_ROWS:
                raise UserError("the last row sums up the others, and is no review. Delete it.")
            self._options = ReadOptions()  # the opinions' keys are ours
            return [wide_opinions(cells, wide, self._label_map) for cells in rows], False
        for opinion in {tuple(it): it for row in opinions for it in row}.values():
            self._check_columns(opinion)
        if not any(lists):
            self._check_one_kind_each(rows)
        return opinions, not any(lists)

    def _check_one_kind_each(self, rows: list[dict[str, Any]]) -> None:
        """`aspect` beside `category` should hold terms. If not, one may be a product's category."""
        category, term = (aspect_column(rows[0], task, self._options) for task in TASKS)
        if category and term and category != term and usual_role(term) == "aspect":
            pairs = [(as_text(row[self._text]), as_name(row[term])) for row in rows]
            pairs = [(text, name) for text, name in pairs if name not in ("", NO_TERM)]
            if pairs and "term" not in _tasks_of_aspects(pairs):
                raise UserError(
                    f"each of the columns {listed([category, term])} could hold the category. "
                    "Choose one with --set aspect_column=NAME."
                )

    def _check_columns(self, opinion: Opinion) -> None:
        """What is wrong with a column is said once, not for every row."""
        options = self._options
        for task in TASKS:
            aspect_column(opinion, task, options)
        find_column(opinion, "start", options)
        find_column(opinion, "end", options)
        if not find_column(opinion, "label", options) and self._text in opinion:
            raise UserError(
                f"no column is named polarity, sentiment or label (found: {listed(opinion)}). "
                "Name the column of labels with --set label_column=NAME."
            )

    def _sentence(
        self, place: str, cells: dict[str, Any], opinions: list[Opinion], task: Task
    ) -> Sentence:
        text = as_review(cells[self._text])
        if not split_words(text.strip()[:20]) and (opinions or not self._table.annotated):
            raise UserError("the text is empty. Write it in every row, or delete the row.")
        aspects = list(self._aspects(place, text, opinions, task))
        if not self._table.annotated:
            text, aspects = _tidied(text, aspects)
        return Sentence(
            text,
            aspects=tuple(aspect for aspect in aspects if aspect.label),
            conflicts=tuple(replace(it, label=CONFLICT) for it in aspects if not it.label),
            group=as_name(cells.get(self._group or "")) or None,
        )

    def _aspects(
        self, place: str, text: str, opinions: list[Opinion], task: Task
    ) -> Iterator[Aspect]:
        """The label is "" for an aspect that is mentioned, but has no class to learn."""
        options = self._options
        for opinion in opinions:
            label = as_label(opinion.get(find_column(opinion, "label", options) or ""))
            names = [as_name(opinion.get(aspect_column(opinion, t, options) or "")) for t in TASKS]
            missing = label not in self._label_map and (
                label in NO_VALUE or _SHEET_ERROR.fullmatch(label)
            )
            if not any(names) and not missing and self._label_map.get(label, label):
                self._problems.add(
                    f"{place}: the label {quoted(label)} has no aspect. Add one, or clear it."
                )
            if missing and (name := names[TASKS.index(task)]):
                self._problems.add(
                    f"{place}: {quoted(name)} has no label{f' ({label})' * bool(label)}. "
                    "Add one, or remove the aspect."
                )
            with self._problems.noting(place):
                if aspect := aspect_of(opinion, text, task, options):
                    if task == "term" and aspect.span is None:
                        start, end = only_span(text, aspect.name)
                        aspect = Aspect(text[start:end], span=(start, end))
                    dropped = label == CONFLICT and self._table.annotated
                    yield replace(
                        aspect, label=self._label_map.get(label, "" if dropped else label)
                    )


def respell(sentences: Sequence[Sentence], known: Iterable[str] = ()) -> list[Sentence]:
    """`Food` and `food.` become one category: as in `known`, else as most often written."""
    written = Counter(it.name for sentence in sentences for it in sentence.mentioned if not it.span)
    spelling: dict[str, str] = {}
    for name in [*known, *(name for name, _ in written.most_common())]:
        spelling.setdefault(as_label(name), name)

    def respelt(aspects: tuple[Aspect, ...]) -> tuple[Aspect, ...]:
        return tuple(a if a.span else replace(a, name=spelling[as_label(a.name)]) for a in aspects)

    return [
        replace(s, aspects=respelt(s.aspects), conflicts=respelt(s.conflicts)) for s in sentences
    ]


def _tasks_of_aspects(aspects: list[tuple[str, str]]) -> list[Task]:
    """Terms stand in their texts. Categories may too, but they are few."""
    some = aspects[:: len(aspects) // 1000 + 1]
    if not some or sum(bool(find_term(*pair)) for pair in some) < _TERMS_IN_TEXT * len(some):
        return ["category"]
    few = len({name.casefold() for _, name in aspects}) ** 2 <= len(aspects)
    return list(TASKS) if few else ["term"]


def _tidied(text: str, aspects: list[Aspect]) -> tuple[str, list[Aspect]]:
    """The same text whether or not it was saved with CRLF, or with stray or no-break spaces."""

    def tidy(part: str) -> str:
        return part.lstrip().replace("\r\n", "\n").replace("\xa0", " ")

    def moved(aspect: Aspect) -> Aspect:
        if aspect.span is None:
            return aspect
        name, end = tidy(aspect.name).rstrip(), len(tidy(text[: aspect.span[1]]).rstrip())
        return Aspect(name, aspect.label, (end - len(name), end))

    return tidy(text).rstrip(), list(map(moved, aspects))
