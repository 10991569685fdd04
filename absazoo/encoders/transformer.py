"""A Hugging Face transformer as an encoder, fine-tuned or frozen."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from absazoo.encoders import packing
from absazoo.encoders.base import Encoded, Encoder, pool_words
from absazoo.encoders.linear import HAS_ONEDNN, Int8Linear, Linear
from absazoo.encoders.tokenising import PieceTokenizer
from absazoo.encoders.view import Passage, Pieces, View
from absazoo.nn import Dropout

_LONGEST_WINDOW = 512
_RESERVED_POSITIONS = 2  # RoBERTa's positions start at 2
_MOST_REMEMBERED = 1 << 29  # numbers: 2 GB
_REMEMBERED_AT_ONCE = 32  # rows
_SAMPLE = (  # any text shows which channels are large; a fixed one keeps answers repeatable
    "We waited 40 minutes for a table, but the grilled fish was excellent and not too expensive. "
    "The battery of my new laptop barely lasts an hour, though I love its screen!"
)


class TransformerEncoder(Encoder):
    kind = "transformer"
    contextual = True

    def __init__(self, model: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        config = model.config
        positions = getattr(config, "max_position_embeddings", _LONGEST_WINDOW)
        window = min(positions - _RESERVED_POSITIONS, _LONGEST_WINDOW)
        self.tokenizer = PieceTokenizer(tokenizer, window)
        self.width = config.hidden_size
        self.packs = config.model_type in packing.PACKABLE and not getattr(
            config, "is_decoder", False
        )
        # In a list, so that it is no part of this module: most models never use it.
        self._pretrained_pooler = [getattr(getattr(model, "pooler", None), "dense", None)]
        if self._pretrained_pooler[0] is not None:
            model.pooler = None
        self.model = model.train()
        self._remembered: dict[Pieces, Tensor] = {}
        _replace(model, nn.Dropout, lambda layer: Dropout(layer.p))
        if HAS_ONEDNN:
            _replace(model, nn.Linear, Linear.sharing)
        if self.packs:
            _use_packed_attention(model)

    def tokenise(self, passages: Sequence[Passage]) -> list[Pieces]:
        return self.tokenizer(passages)

    def pooler(self) -> nn.Linear:
        return copy.deepcopy(self._pretrained_pooler[0]) or super().pooler()

    def sparse_table(self) -> Tensor | None:
        if not self.packs:  # another architecture may use the weights elsewhere
            return None
        embedding: nn.Embedding = self.model.get_input_embeddings()
        embedding.sparse = True
        return embedding.weight

    def remember(self, rows: Sequence[Pieces]) -> None:
        self._remembered, rows = {}, list(dict.fromkeys(rows))
        if self._is_frozen and self.width * sum(len(it.ids) for it in rows) <= _MOST_REMEMBERED:
            self.model.eval()
            for start in range(0, len(rows), _REMEMBERED_AT_ONCE):
                some = rows[start : start + _REMEMBERED_AT_ONCE]
                states, layout = self._states(some)
                each = states[layout.slots].split([len(row.ids) for row in some])
                self._remembered.update(zip(some, each, strict=True))

    @torch.no_grad()
    def quantise(self) -> None:
        quantised: dict[nn.Module, nn.Module] = {}
        for layer in self.model.eval().modules():
            if type(layer) is Linear:
                layer.register_forward_pre_hook(
                    lambda it, inputs: quantised.update({it: Int8Linear(it, inputs[0])})
                )
        self._states(self.tokenise([Passage(_SAMPLE, [])]))
        _replace(self.model, Linear, lambda layer: quantised.get(layer, layer))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self._is_frozen:
            self.model.eval()  # it gives fixed features
        return self

    @property
    def _is_frozen(self) -> bool:
        return not any(parameter.requires_grad for parameter in self.parameters())

    def encode_together(self, *views: View) -> list[Encoded]:
        rows = [pieces for view in views for pieces in view.pieces]
        states, layout = self._states(rows)
        slots = iter(packing.split_like(layout.slots, [len(row.ids) for row in rows]))
        windows = torch.as_tensor([len(row.window_lengths) for row in rows], device=states.device)
        first_tokens = torch.as_tensor(layout.starts, device=states.device)
        summaries = nn.functional.embedding_bag(
            first_tokens, states, windows.cumsum(0) - windows, mode="mean"
        )
        encoded = []
        for view, summary in zip(
            views, summaries.split([len(view.pieces) for view in views]), strict=True
        ):
            word_slots = np.concatenate([next(slots)[row.word_pieces] for row in view.pieces])
            encoded.append(Encoded(pool_words(states, word_slots, view), summary))
        return encoded

    def _states(self, rows: list[Pieces]) -> tuple[Tensor, packing.Layout]:
        lengths = np.array([length for row in rows for length in row.window_lengths])
        if all(row in self._remembered for row in rows):
            end_to_end = packing.Layout((1, sum(lengths)), lengths, lengths.cumsum() - lengths)
            return torch.cat([self._remembered[row] for row in rows]), end_to_end
        layout = packing.packed_layout(lengths) if self.packs else packing.padded_layout(lengths)
        return self._token_states(rows, layout), layout

    def _token_states(self, rows: list[Pieces], layout: packing.Layout) -> Tensor:
        config, device = self.model.config, self.model.device
        ids = np.concatenate([row.ids for row in rows])
        inputs = {"input_ids": layout.fill(ids, getattr(config, "pad_token_id", 0) or 0, device)}
        if getattr(config, "type_vocab_size", 0) > 0:
            types = np.concatenate([row.types for row in rows])
            inputs["token_type_ids"] = layout.fill(
                types.clip(0, config.type_vocab_size - 1), 0, device
            )
        if self.packs:
            inputs |= packing.packed_inputs(layout, config, device)
        else:
            inputs["attention_mask"] = layout.fill(np.ones_like(ids), 0, device)
        states: Tensor = self.model(**inputs).last_hidden_state
        return states.flatten(0, 1).float()

    def save(self, folder: Path) -> None:
        self.model.config.to_json_file(folder / "config.json", use_diff=False)
        self.tokenizer.save(folder)

    @classmethod
    def restore(cls, folder: Path) -> Self:
        from transformers import AutoConfig, AutoModel
        from transformers.initialization import no_init_weights

        config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        with no_init_weights():
            model = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
        return cls(model, Tokenizer.from_file(str(folder / "tokenizer.json")))


def _replace(model: nn.Module, kind: type[nn.Module], make: Callable[[Any], nn.Module]) -> None:
    for name in [name for name, module in model.named_modules() if type(module) is kind]:
        model.set_submodule(name, make(model.get_submodule(name)))


def _use_packed_attention(model: Any) -> None:
    from transformers import AttentionInterface

    AttentionInterface.register("absazoo_packed", packing.packed_attention)
    model.set_attn_implementation("absazoo_packed")
