"""The work of one run: train, calibrate, test once, and fill the run folder."""

import platform
import shutil
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

from absazoo.data.words import spell_category
from absazoo.encoders.names import build_encoder, local_path, read_from
from absazoo.encoders.parser import Parser
from absazoo.errors import UserError, resource_fault
from absazoo.evaluation.calibration import calibrate
from absazoo.evaluation.exam import Exam
from absazoo.evaluation.metrics import score
from absazoo.experiments import record as run_folder
from absazoo.experiments.draft import draft_folder
from absazoo.experiments.fingerprint import fingerprint
from absazoo.experiments.plan import Plan
from absazoo.experiments.record import RunIdentity, RunRecord
from absazoo.experiments.workers.task import Site, Task
from absazoo.inference import saved_model
from absazoo.inference.hardware import Hardware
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


def build_scorer(plan: Plan, encoder_name: str | None = None) -> Scorer:
    """The plan's model, untrained. `encoder_name` says where its encoder is on this machine."""
    torch.manual_seed(plan.options.seed)
    texts = [sentence.text for sentence in plan.data.train]
    texts += map(spell_category, plan.data.schema.categories)
    encoder = build_encoder(encoder_name or plan.config.encoder, texts, plan.config.train_vectors)
    return Scorer(plan.entry.model(plan.config, encoder, plan.data.schema), plan.hardware)


def training_task(
    plan: Plan, uid: str, out: Path, observers: Sequence[Observer], resumable: bool
) -> Task:
    """Its result is the run's record. `out` appears, whole, only if the run finishes."""
    files = local_path(plan.config.encoder)
    work = partial(_execute_at, plan, uid, fingerprint(plan), files, out, resumable)
    return Task(work, plan.entry, [files] if files else [], out, observers)


def _execute_at(
    plan: Plan,
    uid: str,
    made_with: dict[str, str | None],
    encoder_files: Path | None,
    out: Path,
    resumable: bool,
    site: Site,
) -> RunRecord:
    if (site.path(out) / run_folder.RECORD).is_file():  # an earlier attempt died at its very end
        return run_folder.read_record(site.path(out))
    if made_with["parser"] and made_with["parser"] != (own := Parser().name):
        raise UserError(f"A worker parses with {own}. Install {made_with['parser']} there.")
    if site.device:
        plan = replace(plan, hardware=Hardware.choose(site.device, plan.hardware.precision))
    encoder = read_from(plan.config.encoder, site.path(encoder_files)) if encoder_files else None
    identity = identify(plan).model_copy(update={"uid": uid})
    return _execute(plan, identity, made_with, encoder, site.path(out), site.observers, resumable)


def _execute(
    plan: Plan,
    identity: RunIdentity,
    made_with: dict[str, str | None],
    encoder_name: str | None,
    out: Path,
    observers: Sequence[Observer],
    resumable: bool,
) -> RunRecord:
    inputs = {"model": identity.model} | made_with | identity.settings
    inputs |= {f"{split} data": plan.checksums[split] for split in ("train", "val")}

    def can_carry_on(error: BaseException) -> bool:
        return resumable and (not isinstance(error, Exception) or bool(resource_fault(error)))

    with draft_folder(out, inputs, "*.safetensors", can_carry_on) as draft:
        scorer = build_scorer(plan, encoder_name)
        exams = {split: Exam(scorer, it) for split, it in plan.splits.items() if split != "train"}
        checkpoints = Checkpoints(draft, resumable)
        history = train(
            plan.data.train, exams["val"], plan.options.seed, checkpoints, observers, plan.lessons
        )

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
