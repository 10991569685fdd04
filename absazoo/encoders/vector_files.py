"""Word vectors from GloVe's download, or from a text file in the format of GloVe or fastText."""

import gzip
import json
import logging
import unicodedata
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import regex
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor

from absazoo.data.download import download
from absazoo.data.words import split_words
from absazoo.encoders.vectors import spellings
from absazoo.errors import UserError
from absazoo.storage import atomic, cache_folder, write_text

Vectors = NDArray[np.float32]

GLOVE_URL = "https://nlp.stanford.edu/data/glove.840B.300d.zip"
GLOVE_SHA256 = "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f"
COMMONEST = 100_000  # the first so many words: these files are sorted by frequency

_FORMAT = (
    "Vectors must be UTF-8 text: on each line a word, then its numbers, with spaces between "
    "(fastText's .vec, not its .bin)."
)
_DECIMAL = regex.compile(rb"[-+]?\d+\.\d+(e[-+]?\d+)?")

_log = logging.getLogger(__name__)


def read_vectors(name: str, training_texts: Iterable[str]) -> tuple[Tensor, list[str]]:
    """The table and its words: the commonest, and any other that the training texts use."""
    words = {text[start:end] for text in training_texts for start, end in split_words(text)}
    wanted = {part for word in words for parts in spellings(word) for part in parts}
    found = _glove(wanted) if name == "glove" else dict(_entries(Path(name).expanduser(), wanted))
    if wanted.isdisjoint(found):
        raise UserError(f"{name} has a vector for no word of the training texts. {_FORMAT}")
    return torch.from_numpy(np.stack(list(found.values()))), list(found)


def _glove(wanted: Container[str]) -> dict[str, Vectors]:
    folder = cache_folder() / "vectors" / "glove.840B.300d"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "glove.lock"):  # parallel runs wait for one download
            if not folder.exists():
                _fetch_glove(folder)
        vocabulary, width = json.loads((folder / "words.json").read_bytes())
        table = np.memmap(folder / "table.f32", np.float32, "r", shape=(len(vocabulary), width))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Could not use the GloVe table in {folder}: {error}\nIf that folder exists, delete "
            "it to download GloVe again. ABSAZOO_CACHE must name a place with 5 GB free."
        ) from error
    rows = np.asarray(table)
    return {word: rows[i] for i, word in enumerate(vocabulary) if i < COMMONEST or word in wanted}


def _fetch_glove(folder: Path) -> None:
    _log.warning("Downloading GloVe (2 GB) and converting it. This happens once.")
    remedy = "Or get the file another way, and give its path as the encoder."
    archive = download(GLOVE_URL, GLOVE_SHA256, folder.parent / f"{folder.name}.zip", remedy)
    with atomic(folder) as draft:
        draft.mkdir()
        vocabulary, width = [], 0
        with (draft / "table.f32").open("wb") as table:
            for word, vector in _entries(archive):
                table.write(vector.tobytes())
                vocabulary.append(word)
                width = len(vector)
        write_text(draft / "words.json", json.dumps([vocabulary, width]))
    archive.unlink()


def _entries(path: Path, wanted: Container[str] | None = None) -> Iterator[tuple[str, Vectors]]:
    """Each word's first vector. Given `wanted`, other rare words are skipped unparsed."""
    seen: set[str] = set()
    width = 0
    with _opened(path) as lines:
        for number, marked in enumerate(lines, 1):
            line = marked.removeprefix(BOM_UTF8) if number == 1 else marked
            if not (head := line.split(maxsplit=1)):
                continue
            if not width:
                first = line.split()
                if len(first) == 2 and all(field.isdigit() for field in first):
                    width = int(first[1])  # fastText's header: the count of words, and the width
                    continue
                width = max(len(first) - 1, 1)
            is_rare = len(seen) >= COMMONEST
            if is_rare and wanted is not None and _word(head[0], "replace") not in wanted:
                continue
            try:
                word, vector = _entry(line, width)
            except ValueError as error:
                raise UserError(f"{path}, line {number}: {error}. {_FORMAT}") from error
            if word not in seen:
                seen.add(word)
                yield word, vector


def _entry(line: bytes, width: int) -> tuple[str, Vectors]:
    # From the right, and as bytes: some of GloVe's words hold spaces, or no-break spaces.
    spelling, *numbers = line.strip().rsplit(maxsplit=width)
    if len(numbers) < width or any(map(_DECIMAL.fullmatch, spelling.split()[1:])):
        raise ValueError(f"expected a word and {width} numbers, not {len(line.split()) - 1}")
    with np.errstate(over="ignore"):
        vector = np.array(numbers, np.float32)
    if not np.isfinite(vector).all():
        raise ValueError("a number is NaN or infinite")
    return _word(spelling), vector


def _word(spelling: bytes, errors: str = "strict") -> str:
    return unicodedata.normalize("NFC", spelling.decode(errors=errors))


@contextmanager
def _opened(path: Path) -> Iterator[Iterable[bytes]]:
    """The lines of a file, or of the .gz or .zip that it is published in."""
    try:
        if path.suffix.lower() != ".zip":
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                yield file
            return
        with zipfile.ZipFile(path) as archive:
            if len(names := archive.namelist()) != 1:
                raise UserError(f"{path} holds {len(names)} files. Unpack it, and name one.")
            with archive.open(names[0]) as member:
                yield member
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"Could not read the vectors in {path}: {error}") from error
