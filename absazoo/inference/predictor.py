"""A saved model, ready to label text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absazoo.data.records import Aspect, Sentence
from absazoo.inference import saved_model
from absazoo.inference.hardware import Hardware
from absazoo.inference.scorer import Scorer


class Predictor:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        model, self.manifest = saved_model.load(folder)
        self.scorer = Scorer(model, hardware, self.manifest.calibration)

    def predict(
        self, texts: Sequence[str], aspects: Sequence[str] | None = None
    ) -> list[dict[str, Any]]:
        asked = tuple(Aspect(name) for name in aspects or ())
        examples = self.scorer.batcher.prepare([Sentence(text, asked) for text in texts])
        return [
            {
                "row": row,
                "aspect": aspect.name,
                "polarity": self.scorer.schema.labels[chances.argmax()],
                "confidence": float(chances.max()),
            }
            for row, answer in enumerate(self.scorer.answer(examples, find=aspects is None))
            for aspect, chances in zip(
                answer.sentence.aspects, self.scorer.probabilities(answer), strict=True
            )
        ]
