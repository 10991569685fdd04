"""Carving a held-out split: by review, stratified, and the same for every model and seed."""

from collections import Counter
from collections.abc import Sequence

from absazoo.data.records import Sentence
from absazoo.storage import content_key

HELD_OUT_SHARE = 0.1


def text_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation."""
    return "".join(filter(str.isalnum, text.casefold())) or text


def carve(
    sentences: Sequence[Sentence], share: float = HELD_OUT_SHARE
) -> tuple[list[Sentence], list[Sentence]]:
    """The sentences kept and those held out. Row order has no effect on which are which."""
    frequency = Counter(aspect.label for sentence in sentences for aspect in sentence.aspects)

    def stratum(unit: list[int]) -> tuple[list[tuple[int, str]], str]:
        labels = {aspect.label for index in unit for aspect in sentences[index].aspects}
        rarest_first = sorted((frequency[label], str(label)) for label in labels)
        return rarest_first, content_key(min(text_key(sentences[index].text) for index in unit))

    # Taking units at even steps along this order takes each stratum in proportion.
    held: set[int] = set()
    for rank, unit in enumerate(sorted(inseparable(sentences), key=stratum)):
        if int((rank + 1) * share + 0.5) > int(rank * share + 0.5):
            held.update(unit)
    kept = [sentence for index, sentence in enumerate(sentences) if index not in held]
    return kept, [sentences[index] for index in sorted(held)]


def sample(sentences: Sequence[Sentence], count: int) -> list[Sentence]:
    """`count` sentences, labelled ones first; the same for every model and seed."""
    order = sorted(sentences, key=lambda s: (not s.aspects, content_key(s.text)))
    return order[:count]


def inseparable(sentences: Sequence[Sentence]) -> list[list[int]]:
    """The indices of sentences that are joined by sharing a review or a text."""
    from scipy.cluster.hierarchy import DisjointSet

    units = DisjointSet(range(len(sentences)))
    first_with: dict[tuple[str, str], int] = {}
    for index, sentence in enumerate(sentences):
        units.merge(index, first_with.setdefault(("text", text_key(sentence.text)), index))
        if sentence.group is not None:
            units.merge(index, first_with.setdefault(("group", sentence.group), index))
    return [sorted(unit) for unit in units.subsets()]
