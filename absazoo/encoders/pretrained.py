"""Loading a Hugging Face model and its tokenizer, with errors that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from tokenizers import Tokenizer

from absazoo.errors import UserError


def pretrained_config(name: str) -> Any:
    from transformers import AutoConfig

    with _loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise UserError(f"{name} is an encoder-decoder. Name an encoder, such as BERT or RoBERTa.")
    return config


def load_pretrained(name: str) -> tuple[Any, Tokenizer]:
    from transformers import AutoModel, AutoTokenizer

    config = pretrained_config(name)
    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(
            name, config=config, dtype=torch.float32, trust_remote_code=False
        )
    # Without its files a tokenizer still loads, and reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) or not tokenizer.is_fast:
        raise UserError(f"The encoder {name} has no tokenizer.json or vocabulary beside it.")
    return model, tokenizer.backend_tokenizer


@contextmanager
def _loading(name: str) -> Iterator[None]:
    from transformers.utils import logging

    logging.set_verbosity_error()  # its report of unused pre-training heads alarms for nothing
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause: BaseException = error
        while cause.__cause__:  # the outer errors blame the connection, whatever went wrong
            cause = cause.__cause__
        reason = str(cause).strip().partition("\n")[0]
        raise UserError(
            f"Could not load the encoder {name!r}: {reason}\nGive a Hugging Face name or folder, "
            "frozen:NAME, static:NAME, glove, or a file of word vectors."
        ) from error
