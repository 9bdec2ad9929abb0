"""Finds the text encoder's files, and fetches them into the home the first time."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from maywant.models.core.errors import SettingsError
from maywant.models.settings import TEXT_MODEL
from maywant.models.text.encoder import TextEncoder

_REVISIONS = {TEXT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_MODELS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


class NoTextModel(Exception):
    """Training goes on without one. The message says why."""


def load_text_model(name: str, downloads: Path) -> TextEncoder:
    """Raises NoTextModel."""
    if name == "none":
        raise NoTextModel('text_model is "none".')
    folder = Path(name)
    if not folder.is_dir():
        folder = downloads / f"{name.replace('/', '--')}@{_REVISIONS.get(name, 'main')}"
        if not _files(folder):
            _fetch(name, folder)
    if not (files := _files(folder)):
        raise SettingsError(f"text_model: {name} needs {_TOKENIZER} and {' or '.join(_MODELS)}.")
    encoder = TextEncoder(*(np.fromfile(path, np.uint8) for path in files))
    try:
        encoder.encode("a trial")
    except Exception as error:  # ONNX Runtime's errors have no other common base
        raise SettingsError(f"text_model: {folder} is no usable sentence model: {error}") from None
    return encoder


def _files(folder: Path) -> tuple[Path, Path] | None:
    model = next((path for name in _MODELS if (path := folder / name).is_file()), None)
    return (model, folder / _TOKENIZER) if model and (folder / _TOKENIZER).is_file() else None


def _fetch(name: str, folder: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # which is read at the import
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HFValidationError, RemoteEntryNotFoundError

    def download(file: str) -> None:
        hf_hub_download(name, file, revision=_REVISIONS.get(name), local_dir=folder)

    try:
        download(_TOKENIZER)
        for model in _MODELS:
            with suppress(RemoteEntryNotFoundError):
                return download(model)
    except HFValidationError:
        raise SettingsError(f"text_model: {name} is neither a folder nor a model's name.") from None
    except Exception as error:  # the hub's own, its HTTP client's, or the system's
        raise NoTextModel(f"{name} could not be fetched ({type(error).__name__}).") from None
