"""The one tokenisation: words with character offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

import regex

from absazoo.data.records import Span

# Scripts written without spaces give one word per character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[\w--[{_UNSPACED}]]+"
_WORD = regex.compile(rf"{_LETTERS}(?:['\u2019]{_LETTERS})*|(?=[^\s\p{{Cf}}])\X", regex.V1)


def split_words(text: str, terms: Iterable[Span] = ()) -> list[Span]:
    """The words and punctuation marks of `text`. A word is cut where a term starts or ends."""
    words = [match.span() for match in _WORD.finditer(text)]
    for edge in {edge for term in terms for edge in term}:
        at = bisect_left(words, (edge, 0)) - 1
        if at >= 0 and edge < words[at][1]:
            words[at : at + 1] = pairwise((words[at][0], edge, words[at][1]))
    return words


def word_range(words: Sequence[Span], span: Span) -> tuple[int, int]:
    """The words that `span` overlaps: the first, and one past the last."""
    first = bisect_right(words, span[0], key=lambda word: word[1])
    return first, bisect_left(words, span[1], key=lambda word: word[0])


def spell_category(name: str) -> str:
    """`FOOD#STYLE_OPTIONS` as an encoder should read it: `food style options`."""
    return " ".join(regex.sub(r"[#/_]", " ", name).lower().split()) or name
