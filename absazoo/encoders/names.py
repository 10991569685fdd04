"""What an `--encoder` name means."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from absazoo.encoders.base import Encoder
from absazoo.encoders.pretrained import load_pretrained, pretrained_config
from absazoo.encoders.transformer import TransformerEncoder
from absazoo.encoders.vectors import StaticEncoder, VocabularyEncoder

BERT_BASE = "google-bert/bert-base-uncased"
WORD_VECTORS = "static:sentence-transformers/all-MiniLM-L6-v2"
NO_ENCODER = "none"

Family = Literal["none", "vectors", "frozen", "tiny", "small", "base"]  # the last three fine-tune

_CLASSES = (Encoder, TransformerEncoder, StaticEncoder, VocabularyEncoder)


def family_of(name: str) -> Family:
    """Which training recipe suits the encoder."""
    if name == NO_ENCODER:
        return "none"
    if name.startswith("static:") or _is_vector_file(name):
        return "vectors"
    if name.startswith("frozen:"):
        return "frozen"
    width = pretrained_config(name).hidden_size
    return "tiny" if width <= 256 else "small" if width < 768 else "base"


def build_encoder(name: str, training_texts: Iterable[str], train_vectors: bool = False) -> Encoder:
    if name == NO_ENCODER:
        return Encoder()
    if name.startswith("static:"):
        static = StaticEncoder.from_pretrained(name.removeprefix("static:"))
        return static.requires_grad_(train_vectors)
    if _is_vector_file(name):
        from absazoo.encoders.vector_files import read_vectors

        return VocabularyEncoder(*read_vectors(name, training_texts)).requires_grad_(train_vectors)
    transformer = TransformerEncoder(*load_pretrained(name.removeprefix("frozen:")))
    return transformer.requires_grad_(not name.startswith("frozen:")).train()


def local_path(name: str) -> Path | None:
    """The file or folder that the encoder is read from, if it is not downloaded."""
    path = Path(name.removeprefix(_prefix(name))).expanduser()
    return path if name not in (NO_ENCODER, "glove") and path.exists() else None


def read_from(name: str, path: Path) -> str:
    """The name of the same encoder, from a copy of its files."""
    return f"{_prefix(name)}{path}"


def _prefix(name: str) -> str:
    return next((it for it in ("static:", "frozen:") if name.startswith(it)), "")


def restore_encoder(kind: str, folder: Path) -> Encoder:
    return {cls.kind: cls for cls in _CLASSES}[kind].restore(folder)


def _is_vector_file(name: str) -> bool:
    return name == "glove" or Path(name).expanduser().is_file()
