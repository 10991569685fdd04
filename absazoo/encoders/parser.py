"""Dependency parses from spaCy, aligned to our words by character offsets."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from absazoo.data.records import Span
from absazoo.encoders.view import Indices
from absazoo.errors import UserError
from absazoo.storage import cache_folder, content_key, write_text

DEFAULT_PARSER = "en_core_web_sm"
_UNIVERSAL_TAGS = "X ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB"
_TAG_INDEX = {tag: index for index, tag in enumerate(_UNIVERSAL_TAGS.split())}
VIRTUAL_TAG = len(_TAG_INDEX)  # of the separator and appended words
TAG_COUNT = VIRTUAL_TAG + 1

Tokens = list[list[int]]  # for each of spaCy's tokens: its start, end, head and tag


@dataclass(frozen=True, slots=True)
class Parse:
    heads: Indices  # a root is its own head
    tags: Indices


class Parser:
    def __init__(self) -> None:
        self._pipeline = _load(os.environ.get("ABSAZOO_PARSER") or DEFAULT_PARSER)
        meta = self._pipeline.meta
        self.name = f"{meta['lang']}_{meta['name']}-{meta['version']}"

    def __call__(
        self, texts: Sequence[str], words: Sequence[list[Span]], keep: bool = False
    ) -> list[Parse]:
        """With `keep`, the parses of these texts are cached on disk."""
        tidied = [_single_spaced(text, spans) for text, spans in zip(texts, words, strict=True)]
        parsed = (self._cached if keep else self._tokens)([text for text, _ in tidied])
        return [align(tokens, spans) for tokens, (_, spans) in zip(parsed, tidied, strict=True)]

    def _tokens(self, texts: Sequence[str]) -> list[Tokens]:
        return [
            [[t.idx, t.idx + len(t), t.head.i, _TAG_INDEX.get(t.pos_, 0)] for t in document]
            for document in self._pipeline.pipe(texts)
        ]

    def _cached(self, texts: Sequence[str]) -> list[Tokens]:
        # All of the meta, with its scores: pipelines that users train share one name and version.
        key = content_key([self._pipeline.meta, version("spacy"), list(texts)])
        path = cache_folder() / "parses" / f"{key}.json"
        try:
            parsed: list[Tokens] = json.loads(path.read_bytes())
        except OSError, ValueError:  # absent or damaged
            parsed = self._tokens(texts)
            with suppress(OSError):  # a cache that cannot be written costs only time
                write_text(path, json.dumps(parsed))
        return parsed


def _single_spaced(text: str, words: list[Span]) -> tuple[str, list[Span]]:
    """The text with one space in each gap between words: spaCy would parse others as words."""
    tidy, spans, previous_end = "", [], 0
    for start, end in words:
        tidy += " " * bool(tidy and start > previous_end) + text[start:end]
        spans.append((len(tidy) - (end - start), len(tidy)))
        previous_end = end
    return tidy, spans


def align(tokens: Tokens, words: list[Span]) -> Parse:
    """A word takes its highest token's head and tag; words cut from one token hang together."""
    heads, tags = np.arange(len(words)), np.zeros(len(words), np.int64)
    if not words:
        return Parse(heads, tags)
    starts, ends, token_heads, token_tags = np.array(tokens).T
    word_starts, word_ends = np.array(words).T
    firsts, lasts = ends.searchsorted(word_starts, "right"), starts.searchsorted(word_ends)
    word_of = word_ends.searchsorted(starts, "right")
    depth, above = np.zeros(len(tokens), np.int64), np.arange(len(tokens))
    while (climbing := token_heads[above] != above).any():
        depth, above = depth + climbing, token_heads[above]
    for word, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        token = first + depth[first:last].argmin()
        tags[word] = token_tags[token]
        if word_of[token] == word:  # else the token began in an earlier word, which heads this one
            token = token_heads[token]
        heads[word] = word_of[token]
    return Parse(heads, tags)


@cache
def _load(name: str) -> Any:
    import spacy

    try:
        pipeline = spacy.load(str(Path(name).expanduser()), exclude=["ner", "lemmatizer"])
    except (OSError, ValueError) as error:
        raise UserError(
            f"This model needs a dependency parser, and spaCy cannot load {name!r}. Install one "
            f"with `python -m spacy download {DEFAULT_PARSER}`, or set ABSAZOO_PARSER to the name "
            "or folder of a spaCy pipeline."
        ) from error
    if not pipeline.has_pipe("parser"):
        raise UserError(f"The spaCy pipeline {name!r} (ABSAZOO_PARSER) has no dependency parser.")
    return pipeline
