"""One label per aspect: repeats that agree are merged, and the rest are conflicts."""

from dataclasses import replace

from absazoo.data.records import Aspect, Sentence, Span

CONFLICT = "conflict"


def settle(sentence: Sentence) -> Sentence:
    opinions: dict[Span | str, list[Aspect]] = {}
    for aspect in sentence.aspects:
        opinions.setdefault(aspect.span or aspect.name, []).append(aspect)
    if len(opinions) == len(sentence.aspects):
        return sentence
    kept, conflicts = [], list(sentence.conflicts)
    for first, *repeats in opinions.values():
        if all(repeat.label == first.label for repeat in repeats):
            kept.append(first)
        else:
            conflicts.append(replace(first, label=CONFLICT))
    return replace(sentence, aspects=tuple(kept), conflicts=tuple(conflicts))
