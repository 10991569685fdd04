"""A plugin whose answers are known in advance, so that tests can pin the rules around a model."""

import torch

from absazoo.plugin import JointModel, ModelConfig, Output, Paper, Reading, register

CUES = {"food": {"pizza", "soup", "菜"}, "price": {"bill"}, "service": {"waiter", "务"}}
FEELINGS = {"awful": 0, "rude": 0, "差": 0, "great": 2, "kind": 2, "好": 2}
NEUTRAL = 1


class KeywordConfig(ModelConfig):
    finds: bool = True
    attends: bool = True


@register("keywords", KeywordConfig)
class Keywords(JointModel):
    """An aspect takes the polarity of the feeling word nearest to it."""

    paper = Paper("None", ("category", "term"), "ours")
    views = frozenset()
    independent_aspects = True

    @property
    def finds_aspects(self):
        return self.config.finds

    def read(self, batch):
        texts = _texts(batch)
        if not self.finds_aspects:
            return Reading({})
        if self.schema.task == "category":
            cued = [[bool(cues & set(text)) for cues in CUES.values()] for text in texts]
            lengths = torch.tensor([[len(text)] for text in texts])  # longer is likelier
            return Reading({}, detection=torch.tensor(cued) * 8.0 - 5 + lengths / 100)
        tags = torch.zeros(len(texts), max(map(len, texts)), 3)
        for row, text in enumerate(texts):
            for at, word in enumerate(text):
                tags[row, at, int(any(word in cues for cues in CUES.values()))] = 1
        return Reading({}, tags=tags)

    def answer(self, reading, batch):
        texts = _texts(batch)
        asked = [(row, it) for row, s in enumerate(batch.sentences) for it in s.aspects]
        logits, weights = torch.zeros(len(asked), 3), torch.zeros(len(asked), max(map(len, texts)))
        for query, (row, aspect) in enumerate(asked):
            if aspect.span:
                own = [at for at, (_, end) in enumerate(batch.words[row]) if end > aspect.span[0]]
            else:
                own = [at for at, word in enumerate(texts[row]) if word in CUES[aspect.name]]
            here = own[0] if own else 0
            felt = [at for at, word in enumerate(texts[row]) if word in FEELINGS]
            at = min(felt, key=lambda at: abs(at - here), default=here)
            logits[query, FEELINGS.get(texts[row][at], NEUTRAL)] = 1 + 4 / (1 + abs(at - here))
            weights[query, at] = 1
        return Output(logits, {"sentiment": weights} if self.config.attends else {})


def _texts(batch):
    return [
        [sentence.text[start:end].lower() for start, end in words]
        for sentence, words in zip(batch.sentences, batch.words, strict=True)
    ]
