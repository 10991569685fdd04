"""Cutting a review into the parts that a model reads. Every word is in some part."""

from collections.abc import Iterator, Sequence

import regex

from absazoo.data.records import Span
from absazoo.data.words import split_words, word_range

MAX_WORDS = 100  # of one part, punctuation marks included

_ABBREVIATION = r"\b(?i:mrs?|ms|dr|st|prof|vs|approx|incl|e\.g|i\.e|[ap]\.m(?=\.\s+(?-i:\p{Ll})))"
_CLOSERS = r"[\"'\p{Pe}\p{Pf}]*+"
_NO_END = rf"\.|{_ABBREVIATION}|\b[\p{{Lu}}--I]|(?m:^)\d\d?"  # or an initial, or a list's number
_END = regex.compile(
    rf"""
      (?<![.…])(?:\.\.++|…++){_CLOSERS}(?=\s*+\p{{Lu}})    # an ellipsis, before a capital
    | (?<!{_NO_END})\.{_CLOSERS}(?=\s)
    | (?<=\p{{Ll}})(?<!{_NO_END})\.(?=\p{{Lu}}\p{{Ll}})    # "Great pizza.Rude waiter"
    | [\p{{Sentence_Terminal}}--[.\uff0e]]++{_CLOSERS}     # ! and ?, and other scripts' stops
    | \n(?:[^\S\n]*+\n|(?![^\S\n]*+\p{{Ll}}))              # unless the line only wraps
    """,
    regex.V1 | regex.VERBOSE,
)
_LETTER = regex.compile(r"\p{L}")
_PAUSES = frozenset(",;:.\u2013\u2014\uff0c\uff1b\uff1a\u3001")
_JOINS = frozenset({"but", "and", "though", "although", "however"})

Part = list[Span]  # consecutive words of the text


def extent(part: Part) -> Span:
    return part[0][0], part[-1][1]


def sentences(text: str) -> list[Part]:
    """Marks and numbers with no letter among them, such as ":)" or "5/5", join a neighbour."""
    words = split_words(text)
    parts: list[Part] = []
    first, lettered = 0, False
    for stop in [*(match.end() for match in _END.finditer(text)), len(text)]:
        _, end = word_range(words, (0, stop))
        if end > first:
            has_letter = bool(_LETTER.search(text, words[first][0], stop))
            if not parts or (has_letter and lettered):
                parts.append([])
            parts[-1] += words[first:end]
            first, lettered = end, lettered or has_letter
    return parts


def short_sentences(text: str) -> list[Part]:
    """The sentences, with each run-on one cut into clauses."""
    return [clause for sentence in sentences(text) for clause in _halved(text, sentence)]


def passages(parts: Sequence[Part]) -> list[Part]:
    """Neighbouring parts, joined while they fit."""
    joined: list[Part] = []
    for part in parts:
        if not joined or len(joined[-1]) + len(part) > MAX_WORDS:
            joined.append([])
        joined[-1] += part
    return joined


def surroundings(text: str, terms: Sequence[Span]) -> list[Span]:
    """For each term, the sentence that holds it or, of a run-on one, the words around it."""
    parts = sentences(text)
    words = [word for part in parts for word in part]
    extents = [extent(part) for part in parts]
    found = []
    for term in terms:
        first, end = word_range(extents, term)
        low, high = word_range(words, (extents[first][0], extents[end - 1][1]))
        own_first, own_end = word_range(words, term)
        spare = max(MAX_WORDS - (own_end - own_first), 0)
        left = max(low, min(own_first - spare // 2, high - MAX_WORDS))
        left = min(left, own_first)
        right = min(high, max(left + MAX_WORDS, own_end))
        found.append((min(words[left][0], term[0]), max(words[right - 1][1], term[1])))
    return found


def _halved(text: str, part: Part) -> Iterator[Part]:
    """Cut near the middle: at a comma if there is one, else at a conjunction, else at any word."""
    if len(part) <= MAX_WORDS:
        yield part
        return

    def awkwardness(at: int) -> tuple[bool, bool, int]:
        before, after = (text[start:end].lower() for start, end in part[at - 1 : at + 1])
        return before not in _PAUSES, after not in _JOINS, abs(2 * at - len(part))

    middle, reach = len(part) // 2, MAX_WORDS // 4
    cut = min(range(middle - reach, middle + reach), key=awkwardness)
    yield from _halved(text, part[:cut])
    yield from _halved(text, part[cut:])
