import json
import shutil
from pathlib import Path

import pytest

import absazoo
from absazoo.data.records import Aspect, Sentence
from absazoo.experiments import record
from absazoo.inference import saved_model

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, saved_model.FORMAT_VERSION + 1))
def test_a_run_of_every_released_format_opens_and_answers_as_it_did(version):
    folder = FORMATS / str(version)
    assert record.read_record(folder).model == "spa_rj"
    scorer = absazoo.load(folder, precision="float32").scorer
    for expected in record.read_predictions(folder, "val")[:20]:
        sentence = Sentence(expected.text, (Aspect(expected.aspect),))
        (chances,) = scorer.probabilities(*scorer.answer(scorer.batcher.prepare([sentence])))
        assert scorer.schema.labels[chances.argmax()] == expected.predicted
        assert chances.max() == pytest.approx(expected.confidence, abs=1e-4)


def edit_manifest(**changes):
    def damage(folder):
        file = folder / "manifest.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    return damage


def truncate(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:100])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (truncate("weights.safetensors"), "weights.safetensors is missing or not as it was saved"),
        (truncate("manifest.json"), "is damaged"),
        (lambda folder: (folder / "encoder/tokenizer.json").unlink(), "tokenizer.json is missing"),
        (edit_manifest(format_version=99), "Upgrade absazoo"),
        (edit_manifest(model="mine", plugin="my_models"), "from the plugin my_models"),
    ],
)
def test_a_damaged_folder_is_refused_by_cause(damage, message, tmp_path):
    folder = shutil.copytree(FORMATS / "1" / "model", tmp_path / "model")
    damage(folder)
    with pytest.raises(absazoo.UserError, match=message):
        absazoo.load(folder)
