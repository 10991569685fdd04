"""Time PyABSA 2.4.2. It runs in PyABSA's own environment, in a folder that `versus_pyabsa` fills.

python pyabsa_driver.py MODEL BATCH_SIZE ENCODER PARSER
"""

import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

WIDTH = 384  # of absazoo's default word vectors


def _refuse(*_: object, **__: object) -> NoReturn:
    raise OSError("The benchmark does not use the network.")


def main(model: str, batch_size: str, encoder: str, parser: str) -> None:
    # PyABSA goes online when it is imported, and whenever it misses a file. It has no switch.
    os.environ["HF_HUB_OFFLINE"] = "1"
    import git

    routes: list[tuple[Any, str]] = [(socket, "getaddrinfo"), (socket.socket, "connect")]
    for owner, name in [*routes, (git.Repo, "clone_from"), (os, "system")]:
        setattr(owner, name, _refuse)

    from pyabsa import AspectPolarityClassification as apc
    from torch.optim.optimizer import register_optimizer_step_post_hook

    if model == "BERT_SPC":
        config = apc.APCConfigManager.get_apc_config_english()
        config.model, config.pretrained_bert = apc.APCModelList.BERT_SPC, encoder
    else:
        config = apc.APCConfigManager.get_apc_config_glove()
        config.model, config.embed_dim = apc.GloVeAPCModelList.ATAE_LSTM, WIDTH
        Path(f"glove.0B.{WIDTH}d.txt").write_text("the" + " 0.1" * WIDTH)  # values cost no time
    config.batch_size, config.spacy_model = int(batch_size), parser
    config.num_epoch, config.log_step = 1, 1 << 30  # no evaluation between the steps

    ends: list[float] = []
    register_optimizer_step_post_hook(lambda *_: ends.append(time.perf_counter()))
    trainer = apc.APCTrainer(config, str(Path("apc").resolve()), checkpoint_save_mode=0)
    rates = {"train": config.batch_size * (len(ends) - 1) / (ends[-1] - ends[0])}
    if model == "BERT_SPC":
        classifier, questions = trainer.load_trained_model(), Path("apc.inference").resolve()
        started = time.perf_counter()
        answers = classifier.batch_predict(str(questions), print_result=False, ignore_error=False)
        rates["predict"] = sum(len(it["aspect"]) for it in answers) / (
            time.perf_counter() - started
        )
    Path("rates.json").write_text(json.dumps(rates))


if __name__ == "__main__":
    main(*sys.argv[1:])
