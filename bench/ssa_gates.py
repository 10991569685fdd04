"""How sparse a run's gates are on its validation split, and whether the open words matter.

python -m bench.ssa_gates RUN
"""

import json
import sys
from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from absazoo.data.dataset import DataOptions, load_dataset
from absazoo.evaluation.faithfulness import faithfulness
from absazoo.experiments.evaluate import data_options_of
from absazoo.experiments.record import read_record
from absazoo.experiments.workspace import find_run, load


def measure(run: str) -> dict[str, Any]:
    record, scorer = read_record(find_run(run)), load(run).scorer
    options = DataOptions(**data_options_of(record.settings), dataset=record.dataset)
    sentences = [sentence for sentence in load_dataset(options).val if sentence.aspects]
    answers = scorer.answer(scorer.batcher.prepare(sentences))
    queries = [(answer, gates) for answer in answers for gates in answer.attention["sentiment"]]
    opened, words = np.array([(np.count_nonzero(gates), len(gates)) for _, gates in queries]).T
    best = Counter(a.sentence.text[slice(*a.words[gates.argmax()])].lower() for a, gates in queries)
    deletion = faithfulness(scorer, sentences, share=1)
    return {
        "queries": len(queries),
        "mean_words": words.mean(),
        "mean_open": opened.mean(),
        "median_open": np.median(opened),
        "none_open": np.mean(opened == 0),
        "all_open": np.mean(opened == words),
        "commonest_best_words": dict(best.most_common(10)),
        "deletion": deletion and asdict(deletion),
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1]), indent=2))
