"""The saved-model folder: safetensors and JSON, self-contained, and with no code in it."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from absazoo.data.records import Schema
from absazoo.encoders.names import restore_encoder
from absazoo.encoders.parser import Parser
from absazoo.errors import UserError
from absazoo.model import FittedModel, Model
from absazoo.registry import entries
from absazoo.storage import file_sha256, write_json
from absazoo.validation import validated

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"
_VOCABULARY = "vocabulary.json"


class Calibration(BaseModel):
    """Fitted on validation data."""

    temperature: float = 1.0
    detection_threshold: float = 0.5


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    model: str
    plugin: str
    settings: dict[str, Any]
    answers: Schema
    encoder_kind: str
    parser: str | None
    calibration: Calibration
    checksums: dict[str, str]  # of every other file of the folder


def save(folder: Path, name: str, model: Model, calibration: Calibration) -> None:
    (folder / "encoder").mkdir(parents=True, exist_ok=True)
    model.encoder.save(folder / "encoder")
    save_model(model, str(folder / WEIGHTS))
    (folder / WEIGHTS).chmod(folder.stat().st_mode & 0o666)  # safetensors ignores the umask
    if isinstance(model, FittedModel):
        write_json(folder / _VOCABULARY, model.vocabulary())
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    manifest = Manifest(
        model=name,
        plugin=type(model).__module__,
        settings=model.config.model_dump(mode="json"),
        answers=model.schema,
        encoder_kind=model.encoder.kind,
        parser=Parser().name if model.needs_parse else None,
        calibration=calibration,
        checksums={path.relative_to(folder).as_posix(): file_sha256(path) for path in files},
    )
    write_json(folder / MANIFEST, manifest.model_dump(mode="json"))


def load(folder: Path) -> tuple[Model, Manifest]:
    try:
        manifest = _verified_manifest(folder)
        model = _build(folder, manifest)
        load_model(model, folder / WEIGHTS)
    except (OSError, ValueError, SafetensorError) as error:
        raise UserError(f"The saved model in {folder} is damaged: {error}") from error
    return model.eval(), manifest


def _verified_manifest(folder: Path) -> Manifest:
    fields = dict(json.loads((folder / MANIFEST).read_bytes()))
    if fields.get("format_version", 0) > FORMAT_VERSION:
        raise UserError(
            f"The model in {folder} has format {fields['format_version']}, and this absazoo reads "
            f"up to {FORMAT_VERSION}. Upgrade absazoo."
        )
    manifest = Manifest.model_validate(fields)
    for name, checksum in manifest.checksums.items():
        if not (folder / name).is_file() or file_sha256(folder / name) != checksum:
            raise ValueError(f"{name} is missing or not as it was saved. Copy the folder again.")
    return manifest


def _build(folder: Path, manifest: Manifest) -> Model:
    entry = entries().get(manifest.model)
    if entry is None:
        raise UserError(
            f"The model in {folder} is a {manifest.model!r}, from the plugin {manifest.plugin}. "
            "Install that plugin, or pass its file with --plugin."
        )
    if manifest.parser and manifest.parser != (present := Parser().name):
        raise UserError(
            f"The model in {folder} was trained on parses by {manifest.parser}, but the parser "
            f"here is {present}. Install the former, and name it in ABSAZOO_PARSER."
        )
    encoder = restore_encoder(manifest.encoder_kind, folder / "encoder")
    model = entry.model(validated(entry.config, manifest.settings), encoder, manifest.answers)
    if isinstance(model, FittedModel):
        model.restore(json.loads((folder / _VOCABULARY).read_bytes()))
    return model
