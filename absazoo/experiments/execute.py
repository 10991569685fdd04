"""The work of one run: train, calibrate, test once, and fill the run folder."""

import platform
import shutil
import time
import uuid
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch

from absazoo.data.words import spell_category
from absazoo.encoders.names import build_encoder
from absazoo.errors import resource_fault
from absazoo.evaluation.calibration import calibrate
from absazoo.evaluation.exam import Exam
from absazoo.evaluation.metrics import score
from absazoo.experiments import record as run_folder
from absazoo.experiments.draft import draft_folder
from absazoo.experiments.plan import Plan
from absazoo.experiments.record import RunIdentity, RunRecord
from absazoo.inference import saved_model
from absazoo.inference.scorer import Scorer
from absazoo.storage import write_text
from absazoo.training.checkpoint import Checkpoints
from absazoo.training.history import Observer, best_epoch
from absazoo.training.loop import train

_VERSIONED = ("absazoo", "torch", "transformers", "tokenizers", "entmax", "scikit-learn", "numpy")


def identify(plan: Plan) -> RunIdentity:
    return RunIdentity(
        uid=uuid.uuid4().hex,
        name=plan.name,
        model=plan.entry.name,
        dataset=plan.options.dataset,
        task=plan.data.task,
        protocol=plan.options.protocol,
        encoder=plan.config.encoder,
        seed=plan.options.seed,
        adapted=plan.adapted,
        settings=plan.settings(),
        checksums=plan.checksums,
        device_name=plan.hardware.name,
        precision=plan.hardware.precision,
        threads=torch.get_num_threads(),
        versions={"python": platform.python_version()} | {it: version(it) for it in _VERSIONED},
        started=time.time(),
    )


def build_scorer(plan: Plan) -> Scorer:
    """The plan's model, untrained."""
    torch.manual_seed(plan.options.seed)
    texts = [sentence.text for sentence in plan.data.train]
    texts += map(spell_category, plan.data.schema.categories)
    encoder = build_encoder(plan.config.encoder, texts, plan.config.train_vectors)
    return Scorer(plan.entry.model(plan.config, encoder, plan.data.schema), plan.hardware)


def execute(
    plan: Plan,
    identity: RunIdentity,
    out: Path,
    observers: Sequence[Observer] = (),
    resumable: bool = True,
) -> RunRecord:
    """`out` appears, whole, only if the run finishes."""
    inputs = identity.model_dump(include={"model", "precision"}) | identity.settings
    inputs |= {f"{split} data": plan.checksums[split] for split in ("train", "val")}

    def can_carry_on(error: BaseException) -> bool:
        return resumable and (not isinstance(error, Exception) or bool(resource_fault(error)))

    with draft_folder(out, inputs, "*.safetensors", can_carry_on) as draft:
        scorer = build_scorer(plan)
        exams = {split: Exam(scorer, it) for split, it in plan.splits.items() if split != "train"}
        checkpoints = Checkpoints(draft, resumable)
        history = train(plan.data.train, exams["val"], plan.options.seed, checkpoints, observers)

        started = time.perf_counter()
        answers = {"val": exams["val"].answers()}
        predict_seconds = time.perf_counter() - started
        scorer.calibration = calibrate(answers["val"], scorer.schema)
        if plan.hardware.precision != "float32":  # the threshold decides what is a near tie
            answers.clear()
        answers |= {split: exam.answers() for split, exam in exams.items() if split not in answers}
        scores = {split: score(exam, answers[split]) for split, exam in exams.items()}
        record = RunRecord(
            **identity.model_dump(),
            labels=list(scorer.schema.labels),
            parameters=scorer.model.trained_size(),
            history=history,
            best_epoch=best_epoch(history, plan.config.monitor).number,
            val=scores["val"],
            test=scores.get("test"),
            train_sentences_per_second=sum(epoch.sentences for epoch in history)
            / sum(epoch.seconds for epoch in history),
            predict_sentences_per_second=len(plan.data.val) / predict_seconds,
            peak_memory_mb=plan.hardware.peak_memory_mb(),
            seconds=time.time() - identity.started,
        )

        folder = draft / "finished"
        shutil.rmtree(folder, ignore_errors=True)
        saved_model.save(folder / run_folder.MODEL, record.model, scorer.model, scorer.calibration)
        for split, exam in exams.items():
            run_folder.write_predictions(folder, split, exam.predictions(answers[split]))
        write_text(folder / run_folder.CONFIG, plan.toml())
        run_folder.write_trained_on(folder, plan.data.train + plan.data.val)
        run_folder.write_record(folder, record)
        folder.replace(out)
    return record
