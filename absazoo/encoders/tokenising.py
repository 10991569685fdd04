"""Cutting passages into a Hugging Face tokenizer's pieces, aligned to words by character."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from absazoo.data.records import Span
from absazoo.encoders.view import Passage, Pieces, concatenated_ranges
from absazoo.errors import UserError


class PieceTokenizer:
    """A text too long for one window continues in the next, each with the second segment."""

    def __init__(self, tokenizer: Tokenizer, window: int | None) -> None:
        self.tokenizer, self.window = tokenizer, window
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a review that says "[SEP]" is only text

    @classmethod
    def restore(cls, folder: Path, window: int | None) -> PieceTokenizer:
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")), window)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"))

    def __call__(self, passages: Sequence[Passage]) -> list[Pieces]:
        texts = list({text: None for p in passages for text in (p.text, p.second)})
        encodings = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        encoding_of = dict(zip(texts, encodings, strict=True))
        return [self._pieces(p, encoding_of[p.text], encoding_of[p.second]) for p in passages]

    def _pieces(self, passage: Passage, text: Encoding, appended: Encoding) -> Pieces:
        second = appended if passage.second else None
        windows = [self.tokenizer.post_process(part, second) for part in self._parts(text, second)]
        # Special tokens have no offsets, and the text's pieces come before the second segment's.
        places, start = [], 0
        for window in windows:
            plain = start + np.flatnonzero(np.logical_not(window.special_tokens_mask))
            places.append(np.split(plain, [len(plain) - len(appended)]))
            start += len(window)
        first, counts = _overlapping(passage.words, text.offsets)
        if second is not None:
            more_first, more_counts = _overlapping(passage.second_words, second.offsets)
            first = np.concatenate([first, [0], more_first + len(text)])
            counts = np.concatenate([counts, [0], more_counts])
        position = np.concatenate([*(of_text for of_text, _ in places), places[0][1]])
        return Pieces(
            ids=np.array([id_ for window in windows for id_ in window.ids], np.int64),
            types=np.array([type_ for window in windows for type_ in window.type_ids], np.int64),
            window_lengths=tuple(len(window) for window in windows),
            word_pieces=position[concatenated_ranges(first, counts)],
            pieces_per_word=counts,
        )

    def _parts(self, text: Encoding, second: Encoding | None) -> list[Encoding]:
        if self.window is None:
            return [text]
        taken = self.tokenizer.num_special_tokens_to_add(second is not None) + len(second or ())
        room = self.window - taken
        if room < self.window // 8:
            raise UserError(
                f"The aspect names take {taken} of the encoder's {self.window} tokens, which "
                "leaves too few for the text. Use fewer or shorter names."
            )
        if len(text) <= room:
            return [text]
        count = -(-len(text) // room)
        head = Encoding.merge([text], growing_offsets=False)  # a copy: `truncate` works in place
        head.truncate(-(-len(text) // count))  # equal parts, so that none is a stub
        return [head, *head.overflowing]


def _overlapping(words: Sequence[Span], pieces: Sequence[Span]) -> tuple[np.ndarray, np.ndarray]:
    """For each word, the first piece that overlaps it and how many do."""
    word_starts, word_ends = np.array(words, np.int64).reshape(-1, 2).T
    piece_starts, piece_ends = np.array(pieces, np.int64).reshape(-1, 2).T
    first = piece_ends.searchsorted(word_starts, "right")
    return first, np.maximum(piece_starts.searchsorted(word_ends) - first, 0)
